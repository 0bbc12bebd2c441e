//go:build integration && unix

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	bankAccounts = 16
	bankWriters  = 3
	// largeTransfer is so many pairs that they go to S3, and do not ride in etcd.
	largeTransfer = 150

	balancesSelect = "SELECT account, sum(amount) AS balance, count(*) AS legs FROM legs GROUP BY account"
	branchesSelect = `SELECT branch, sum(balance) AS balance, sum(credit) AS credit, count(*) AS accounts, min(version) AS oldest, max(version) AS newest
		FROM accounts LEFT JOIN (` + balancesSelect + `) AS b ON account = id GROUP BY branch`
	// The join pairs each debit with its credit, so a leg that is lost or doubled changes the count.
	transfersSelect = `SELECT debit.id, 2 * count(*) AS legs, sum(debit.amount + credit.amount) AS amount, max(credit.note) AS note
		FROM legs AS debit JOIN legs AS credit ON debit.id = credit.id AND debit.pair = credit.pair
		WHERE debit.amount < 0 AND credit.amount > 0 GROUP BY debit.id`
	briskly = "WITH (parallelism = 2, checkpoint_interval = '50 milliseconds')"
)

// bankSchema may be repeated. Legs has no key, which would hide a doubled row.
var bankSchema = []string{
	"CREATE TABLE IF NOT EXISTS legs (id BIGINT, pair INT, account INT, amount BIGINT, note TEXT)",
	"CREATE TABLE IF NOT EXISTS accounts (id INT PRIMARY KEY, branch INT, credit BIGINT, version BIGINT)",
	fmt.Sprintf("INSERT INTO accounts SELECT n, n %% 5, 0, 0 FROM generate_series(0, %d) AS s(n) ON CONFLICT DO NOTHING", bankAccounts-1),
	"CREATE STREAMING QUERY IF NOT EXISTS journal " + briskly + " AS SELECT * FROM legs",
	"CREATE STREAMING QUERY IF NOT EXISTS balances " + briskly + " AS " + strings.Replace(balancesSelect, "FROM legs", "FROM journal", 1),
	"CREATE STREAMING QUERY IF NOT EXISTS branches " + briskly + " AS " + branchesSelect,
	"CREATE STREAMING QUERY IF NOT EXISTS transfers " + briskly + " AS " + transfersSelect,
}

// bankSlots is what the queries of bankSchema take.
const bankSlots = 8

// transferViews list each transfer with the count and the sum of its legs.
var transferViews = map[string]string{
	"legs":      "SELECT id, count(*), sum(amount) FROM legs GROUP BY id",
	"journal":   "SELECT id, count(*), sum(amount) FROM journal GROUP BY id",
	"transfers": "SELECT id, legs, amount FROM transfers",
}

// A bank moves money, and knows what any read may show. Its methods report a wrong answer to the test,
// and return the errors of their client. A write that failed is not repeated, and may or may not appear.
type bank struct {
	t testing.TB

	mu sync.Mutex
	// legs has the size of each transfer that was sent.
	legs map[int64]int
	// due has the transfers that each of transferViews must show from now on: those it has shown, or that were acknowledged.
	due map[string]map[int64]bool

	// version is the last known update of accounts.
	version atomic.Int64
	// These count the transfers acknowledged, and the reads checked.
	transfers, reads atomic.Int64
}

func newBank(t testing.TB, client *haClient) *bank {
	for _, statement := range bankSchema {
		client.insist(t, statement)
	}
	b := &bank{t: t, legs: map[int64]int{}, due: map[string]map[int64]bool{}}
	for view := range transferViews {
		b.due[view] = map[int64]bool{}
	}
	return b
}

// transfer writes pairs of legs that sum to zero.
func (b *bank) transfer(ctx context.Context, client *haClient, rng *rand.Rand, pairs int) error {
	if err := client.connect(ctx); err != nil {
		return err
	}
	b.mu.Lock()
	id := int64(len(b.legs))
	b.legs[id] = 2 * pairs
	b.mu.Unlock()

	var rows []string
	for pair := range pairs {
		amount := 1 + rng.IntN(1000)
		for _, signed := range []int{-amount, amount} {
			rows = append(rows, fmt.Sprintf("(%d, %d, %d, %d, '%064x')", id, pair, rng.IntN(bankAccounts), signed, rng.Uint64()))
		}
	}
	if _, err := client.query(ctx, "INSERT INTO legs VALUES "+strings.Join(rows, ", ")); err != nil {
		return err
	}
	b.owe("legs", map[int64]bool{id: true})
	b.transfers.Add(1)
	return nil
}

// reorganize takes every account to the next version, and has one caller. It is safe to repeat after an error.
func (b *bank) reorganize(ctx context.Context, client *haClient) error {
	next := b.version.Load() + 1
	_, err := client.query(ctx, fmt.Sprintf(`UPDATE accounts SET version = %d, branch = (branch + id) %% 5,
		credit = credit + CASE WHEN id %% 2 = 0 THEN 1 ELSE -1 END WHERE version = %d`, next, next-1))
	if err == nil {
		b.version.Store(next)
	}
	return err
}

func (b *bank) owe(view string, ids map[int64]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.Copy(b.due[view], ids)
}

func (b *bank) owed(view string) map[int64]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.due[view])
}

// audit reads every table once.
func (b *bank) audit(ctx context.Context, client *haClient) error {
	for view := range transferViews {
		if err := b.auditTransfers(ctx, client, view); err != nil {
			return err
		}
	}
	return errors.Join(b.auditAccounts(ctx, client), b.auditSums(ctx, client))
}

func (b *bank) auditTransfers(ctx context.Context, client *haClient, view string) error {
	due := b.owed(view)
	rows, err := client.query(ctx, transferViews[view])
	if err != nil {
		return err
	}
	b.reads.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	shown := map[int64]bool{}
	for _, row := range rows {
		var id, legs, sum int64
		if _, err := fmt.Sscan(row, &id, &legs, &sum); err != nil || shown[id] || int(legs) != b.legs[id] || sum != 0 {
			b.t.Errorf("%s shows a torn or doubled transfer (id, legs, sum): %s; it was sent with %d legs", view, row, b.legs[id])
			return nil
		}
		shown[id] = true
	}
	for id := range due {
		if !shown[id] {
			b.t.Errorf("%s lacks transfer %d, which was acknowledged or read before", view, id)
			return nil
		}
	}
	// What a query has shown is in the table that it reads.
	maps.Copy(b.due[view], shown)
	maps.Copy(b.due["legs"], shown)
	return nil
}

func (b *bank) auditAccounts(ctx context.Context, client *haClient) error {
	least := b.version.Load()
	rows, err := client.query(ctx, "SELECT version, abs(credit), count(*), sum(credit) FROM accounts GROUP BY version, abs(credit)")
	if err != nil {
		return err
	}
	b.reads.Add(1)
	for version := least; version <= b.version.Load()+1; version++ {
		if len(rows) == 1 && rows[0] == fmt.Sprint(version, version, bankAccounts, 0) {
			return nil
		}
	}
	b.t.Errorf("accounts are torn, or older than version %d (version, credit, count, sum): %q", least, rows)
	return nil
}

// auditSums reads what must hold at every checkpoint of the aggregates, once there has been one.
func (b *bank) auditSums(ctx context.Context, client *haClient) error {
	for _, violation := range []string{
		"SELECT sum(balance), sum(legs) FROM balances HAVING sum(balance) <> 0 OR sum(legs) % 2 <> 0 OR count(*) <> count(DISTINCT account)",
		fmt.Sprintf(`SELECT sum(balance), sum(credit), sum(accounts), min(oldest), max(newest) FROM branches
			HAVING sum(balance) <> 0 OR sum(credit) <> 0 OR sum(accounts) <> %d OR min(oldest) <> max(newest)`, bankAccounts),
	} {
		rows, err := client.query(ctx, violation)
		if err != nil {
			return err
		}
		if b.reads.Add(1); len(rows) > 0 {
			b.t.Errorf("a read is torn: %s\nreturned %q", violation, rows)
		}
	}
	return nil
}

// flush makes every acknowledged transfer due in the sink tables.
func (b *bank) flush(client *haClient) {
	b.t.Helper()
	due := b.owed("legs")
	client.insist(b.t, "FLUSH")
	for view := range transferViews {
		b.owe(view, due)
	}
}

// close compares each sink table with its query run as a batch. The writers must have stopped.
func (b *bank) close(client *haClient) {
	b.t.Helper()
	b.flush(client)
	keepTrying(b.t, "the last audit", func() error { return b.audit(b.t.Context(), client) })
	for sink, batch := range map[string]string{
		"journal": "SELECT * FROM legs", "balances": balancesSelect, "branches": branchesSelect, "transfers": transfersSelect,
	} {
		if differs := difference(client.insist(b.t, "FLUSH; SELECT * FROM "+sink), client.insist(b.t, batch)); differs != "" {
			b.t.Errorf("%s differs from its query run as a batch: %s", sink, differs)
		}
	}
	client.expect(b.t, "SELECT count(*) FROM millrace.rejected_rows", "0")
}
