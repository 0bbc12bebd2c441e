//go:build integration

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
)

const (
	shopCustomers  = 50
	shopPartitions = 3
)

// A shop has its customers in PostgreSQL and its orders in Kafka. An order's id is its index.
type shop struct {
	*kafkaTopics
	db     *postgrestest.Database
	orders []shopOrder
}

type shopOrder struct{ customer, amount int }

// ownBroker starts a broker that no other test uses, and returns what kills and restarts it.
func ownBroker(t *testing.T) (address string, restart func()) {
	serviceAt(t, "MILLRACE_TEST_KAFKA")
	dir := t.TempDir()
	service := func(verb string) []byte {
		output, err := exec.Command("../../.ci/services/kafka", verb, dir).CombinedOutput()
		if err != nil {
			t.Fatalf("kafka %s: %v: %s", verb, err, output)
		}
		return output
	}
	t.Cleanup(func() { service("stop") })
	return string(regexp.MustCompile(`MILLRACE_TEST_KAFKA=(\S+)`).FindSubmatch(service("start"))[1]), func() { service("restart") }
}

func newShop(db *postgrestest.Database, topics *kafkaTopics) *shop {
	db.Rows(fmt.Sprintf(`
		CREATE TABLE customers (id INT PRIMARY KEY, region TEXT);
		INSERT INTO customers SELECT id, 'r' || id %% 7 FROM generate_series(0, %d) id;
		CREATE TABLE totals (region TEXT PRIMARY KEY, orders BIGINT, amount BIGINT);
		CREATE TABLE ledger (id INT)`, shopCustomers-1))
	return &shop{kafkaTopics: topics, db: db}
}

func (s *shop) column(query string) []string { return strings.Split(s.db.Rows(query), ", ") }

// trade changes customers and takes orders until it is stopped.
func (s *shop) trade(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	db := s.db.Session()
	var traders errgroup.Group
	repeat := func(stream uint64, step func(*rand.Rand) error) {
		traders.Go(func() (err error) {
			for rng, pace := rand.New(rand.NewPCG(seed, stream)), time.Tick(20*time.Millisecond); err == nil && ctx.Err() == nil; <-pace {
				err = step(rng)
			}
			return err
		})
	}
	repeat(1, func(rng *rand.Rand) error {
		_, err := db.Try(fmt.Sprintf(`DELETE FROM customers WHERE id = %d;
			INSERT INTO customers VALUES (%d, 'r%d'), (%d, 'r%d') ON CONFLICT (id) DO UPDATE SET region = excluded.region`,
			rng.IntN(shopCustomers), 2*rng.IntN(shopCustomers/2), rng.IntN(7), 2*rng.IntN(shopCustomers/2)+1, rng.IntN(7)))
		return err
	})
	repeat(2, func(rng *rand.Rand) error {
		var records []*kgo.Record
		for range 1 + rng.IntN(3) {
			order := shopOrder{rng.IntN(shopCustomers), rng.IntN(1000)}
			records = append(records, s.record("orders", rng.IntN(shopPartitions), `{"id":%d,"customer":%d,"amount":%d}`, len(s.orders), order.customer, order.amount))
			s.orders = append(s.orders, order)
		}
		return s.client.ProduceSync(s.t.Context(), records...).FirstErr()
	})
	s.t.Cleanup(func() { _ = traders.Wait() }) // A test that fails early stops them by its context.
	return func() {
		cancel()
		s.check(traders.Wait())
	}
}

// abortOrder leaves an order in the topic that must never count.
func (s *shop) abortOrder(partition int) {
	producer := s.connect(kgo.TransactionalID(s.prefix))
	s.check(producer.BeginTransaction())
	s.check(producer.ProduceSync(s.t.Context(), s.record("orders", partition, `{"id":-1,"customer":1,"amount":1}`)).FirstErr())
	s.check(producer.EndTransaction(s.t.Context(), kgo.TryAbort))
}

// awaitDelivery waits until both kinds of sink have taken more rows.
func (s *shop) awaitDelivery() {
	const ledgerRows = "SELECT count(*)::text FROM ledger"
	rows, records := s.column(ledgerRows), len(s.committed("copies"))
	keepTrying(s.t, "a delivery", func() error {
		if slices.Equal(s.column(ledgerRows), rows) || len(s.committed("copies")) == records {
			return fmt.Errorf("the sinks still have %s and %d rows", rows, records)
		}
		return nil
	})
}

// replayed applies the Debezium events of the join. An event that is repeated or lost shows as a row's wrong count.
func (s *shop) replayed() (rows []string) {
	counts := map[string]int{}
	for _, r := range s.committed("joined") {
		var event struct{ Before, After json.RawMessage }
		s.check(json.Unmarshal(r.Value, &event))
		counts[string(event.After)]++
		if before := string(event.Before); before != "null" {
			if counts[before]--; counts[before] < 0 {
				s.t.Fatalf("offset %d of partition %d deletes %s, which is not there", r.Offset, r.Partition, before)
			}
		}
	}
	delete(counts, "null")
	for row, count := range counts {
		rows = append(rows, slices.Repeat([]string{row}, count)...)
	}
	return rows
}

// audit compares each sink with what the sources hold.
func (s *shop) audit() {
	regions := map[string]string{}
	for _, row := range s.column("SELECT id || ' ' || region FROM customers") {
		id, region, _ := strings.Cut(row, " ")
		regions[id] = region
	}
	var ids, joined, totals, copies []string
	orders, amounts := map[string]int{}, map[string]int{}
	for id, order := range s.orders {
		ids = append(ids, fmt.Sprint(id))
		if region, known := regions[fmt.Sprint(order.customer)]; known {
			joined = append(joined, fmt.Sprintf(`{"id":%d,"region":%q,"amount":%d}`, id, region, order.amount))
			orders[region], amounts[region] = orders[region]+1, amounts[region]+order.amount
		}
	}
	for region := range orders {
		totals = append(totals, fmt.Sprint(region, " ", orders[region], " ", amounts[region]))
	}
	for _, r := range s.committed("copies") {
		copies = append(copies, string(r.Value))
	}
	for sink, rows := range map[string][2][]string{
		"topic joined": {s.replayed(), joined},
		"topic copies": {copies, ids},
		"table totals": {s.column("SELECT concat_ws(' ', region, orders, amount) FROM totals"), totals},
		"table ledger": {s.column("SELECT id::text FROM ledger"), ids},
	} {
		if wrong := difference(rows[0], rows[1]); wrong != "" || len(rows[1]) == 0 {
			s.t.Errorf("%s has %d rows, want %d: %s", sink, len(rows[0]), len(rows[1]), wrong)
		}
	}
	s.t.Logf("%d orders, of which %d have a customer", len(ids), len(joined))
}

func TestPostgresJoinedWithKafkaOutlastsKillsAndABrokerRestart(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	brokers, restartBroker := ownBroker(t)
	s := newShop(db, newKafkaTopics(t, brokers))
	v := newVictim(t)
	v.rows("CREATE TABLE customers (id INT PRIMARY KEY, region TEXT) WITH (connector = 'postgres-cdc', url = '%s')", db.URL)
	v.rows("CREATE TABLE orders (id INT, customer INT, amount INT) WITH (connector = 'kafka', %s)", s.create("orders", shopPartitions))
	v.rows("CREATE TABLE joined WITH (connector = 'kafka', format = 'debezium-json', %s)", s.create("joined", 2))
	v.rows("CREATE TABLE totals (region TEXT PRIMARY KEY, orders BIGINT, amount BIGINT) WITH (connector = 'postgres', url = '%s')", db.URL)
	// An upsert that is repeated does no harm. These two would show it.
	v.rows("CREATE TABLE copies WITH (connector = 'kafka', format = 'csv', %s)", s.create("copies", 1))
	v.rows("CREATE TABLE ledger (id INT) WITH (connector = 'postgres', url = '%s')", db.URL)

	stop := s.trade(*crashSeed)
	const join = "FROM orders o JOIN customers c ON c.id = o.customer"
	for _, query := range [][2]string{
		{"joined", "SELECT o.id, c.region, o.amount " + join},
		{"totals", "SELECT c.region, count(*), sum(o.amount) " + join + " GROUP BY c.region"},
		{"copies", "SELECT id FROM orders"},
		{"ledger", "SELECT id FROM orders"},
	} {
		v.rows("CREATE STREAMING QUERY fill_%s INTO %[1]s WITH (parallelism = 2, checkpoint_interval = '20ms') AS %s", query[0], query[1])
	}
	rounds := max(*crashKills/4, 2)
	for round := range rounds {
		if round%20 == min(rounds/2, 10) {
			restartBroker()
		}
		s.abortOrder(round % shopPartitions)
		s.awaitDelivery()
		<-time.After(time.Duration(v.rng.IntN(100)) * time.Millisecond)
		v.kill()
		v.recover()
	}
	s.awaitDelivery()
	stop()
	v.expect("FLUSH; SELECT DISTINCT state FROM millrace.queries", []string{"RUNNING"})
	v.expect("SELECT count(*) FROM millrace.rejected_rows", []string{"0"})
	s.audit()
	v.rows("DROP STREAMING QUERY fill_joined; DROP STREAMING QUERY fill_totals; DROP STREAMING QUERY fill_copies")
}
