package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var crashSchema = []string{
	"CREATE TABLE accounts (writer INT, id BIGINT, amount BIGINT, PRIMARY KEY (writer, id))",
	"CREATE TABLE ledger (writer INT, id BIGINT, amount BIGINT)",
	"CREATE TABLE events (writer INT, id BIGINT, amount BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2.5 seconds')",
	"CREATE STREAMING QUERY buckets WITH (parallelism = 2, checkpoint_interval = '10 milliseconds') AS " + bucketsSelect,
	"CREATE STREAMING QUERY totals WITH (parallelism = 3, checkpoint_interval = '20 milliseconds') AS " + totalsSelect + "buckets GROUP BY bucket",
	"CREATE STREAMING QUERY shares WITH (parallelism = 2, checkpoint_interval = '10 milliseconds') AS " + sharesSelect,
	"CREATE STREAMING QUERY unhurried WITH (parallelism = 1, checkpoint_interval = '1 hour') AS " + unhurriedSelect,
	`CREATE STREAMING QUERY tens WITH (parallelism = 2, checkpoint_interval = '10 milliseconds') AS
	 SELECT window_time AS at, id % 3 AS lane, min(id) AS first_id, count(*) AS n, sum(amount) AS total
	 FROM TUMBLE(events, ts, INTERVAL '10 seconds') GROUP BY window_start, window_end, window_time, id % 3`,
	`CREATE STREAMING QUERY minutes WITH (parallelism = 2, checkpoint_interval = '20 milliseconds') AS
	 SELECT window_start, min(first_id) AS first_id, sum(n) AS n, sum(total) AS total
	 FROM TUMBLE(tens, at, INTERVAL '1 minute') GROUP BY window_start, window_end`,
	// This row starts the watermark, so that even the first late event is late.
	"INSERT INTO events VALUES (-1, 0, 0, '2020-01-01')",
}

const (
	bucketsSelect = `SELECT writer, id % 7 AS bucket, count(*) AS n, sum(amount) AS total, min(amount) AS low, max(amount) AS high
		FROM accounts GROUP BY writer, id % 7`
	totalsSelect    = "SELECT bucket, sum(total) AS total, max(high) AS high, count(DISTINCT n) AS sizes FROM "
	sharesSelect    = "SELECT writer, id, 1000 / (amount % 10) AS share FROM ledger"
	unhurriedSelect = "SELECT writer, count(*) AS n, sum(amount) AS total FROM ledger GROUP BY writer"
)

// After each kill, an acknowledged write is there once, a write in flight is whole or absent,
// and every sink table and rejected row follows from what is there.
func TestKillDuringWrites(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	for _, statement := range crashSchema {
		v.rows("%s", statement)
	}
	var writers []*writer
	for i, table := range []string{"accounts", "accounts", "ledger", "ledger", "events"} {
		writers = append(writers, &writer{id: i, table: table, rng: rand.New(rand.NewPCG(v.rng.Uint64(), 0)), rows: amounts{}})
	}
	for round := 1; round <= *crashKills; round++ {
		writeUntilKilled(v, writers, 1+v.rng.Int64N(150))
		v.recover()
		for _, w := range writers {
			w.settle(v)
		}
		// Without a FLUSH, the next kill finds the queries still catching up.
		if v.rng.IntN(3) > 0 || round == *crashKills {
			checkSinks(v)
		}
	}
}

// writeUntilKilled kills the server once it has acknowledged that many statements.
func writeUntilKilled(v *victim, writers []*writer, statements int64) {
	ctx, cancel := context.WithTimeout(v.t.Context(), time.Minute)
	defer cancel()
	var acknowledged atomic.Int64
	var group sync.WaitGroup
	stop := make(chan error, len(writers)+1)
	for _, w := range writers {
		conn := v.connect()
		group.Go(func() {
			defer conn.Close(ctx)
			var err error
			for err = w.write(ctx, conn); err == nil; err = w.write(ctx, conn) {
				if acknowledged.Add(1) == statements {
					stop <- nil
				}
			}
			if _, refused := errors.AsType[*pgconn.PgError](err); refused {
				v.t.Errorf("%s: %v", w.inFlight.sql, err)
			}
			stop <- err
		})
	}
	early := <-stop
	v.kill()
	group.Wait()
	if early != nil {
		v.t.Fatalf("a write failed before the kill: %v", early)
	}
}

func checkSinks(v *victim) {
	v.rows("FLUSH")
	v.expect("SELECT * FROM buckets", v.rows("%s", bucketsSelect))
	v.expect("SELECT * FROM totals", v.rows("%s(%s) AS b GROUP BY bucket", totalsSelect, bucketsSelect))
	v.expect("SELECT * FROM unhurried", v.rows("%s", unhurriedSelect))
	v.expect("SELECT * FROM shares", v.rows("%s WHERE amount %% 10 <> 0", sharesSelect))

	// An event's id is its second, so the watermark is 2.5 s short of the greatest id that is on time.
	latest := v.rows("SELECT max(id) FROM events WHERE amount >= 0")[0]
	const closed = "SELECT min(id), count(*), sum(amount) FROM events WHERE amount >= 0 AND (id / %[1]d + 1) * %[1]d <= %[2]s - 2.5 GROUP BY id / %[1]d"
	v.expect("SELECT first_id, n, total FROM tens", v.rows(closed+", id %% 3", 10, latest))
	v.expect("SELECT first_id, n, total FROM minutes", v.rows(closed, 60, latest))

	v.expect("SELECT query, reason, count(*) FROM millrace.rejected_rows GROUP BY query, reason", slices.Concat(
		v.rows("SELECT 'shares', 'expression', count(*) FROM ledger WHERE amount %% 10 = 0 HAVING count(*) > 0"),
		v.rows("SELECT 'tens', 'late', count(*) FROM events WHERE amount < 0 HAVING count(*) > 0")))
	v.expect("SELECT raw FROM millrace.rejected_rows WHERE query = 'tens' GROUP BY raw HAVING count(*) > 1", nil)
	v.expect("SELECT name FROM millrace.queries WHERE state <> 'RUNNING'", nil)
}

// amounts holds the amount of each id.
type amounts map[int64]int64

func (a amounts) lines() []string {
	var lines []string
	for id, amount := range a {
		lines = append(lines, fmt.Sprint(id, amount))
	}
	slices.Sort(lines)
	return lines
}

// A change is a statement and its effect.
type change struct {
	sql, copyInput string
	apply          func(amounts)
}

// A writer alone changes the rows that carry its id, so it knows what they must be.
type writer struct {
	id     int
	table  string
	rng    *rand.Rand
	nextID int64
	// rows is the effect of the acknowledged statements, and inFlight is the one statement sent after them.
	rows     amounts
	inFlight change
}

func (w *writer) write(ctx context.Context, conn *pgconn.PgConn) (err error) {
	w.inFlight = w.nextChange()
	if w.inFlight.copyInput != "" {
		_, err = conn.CopyFrom(ctx, strings.NewReader(w.inFlight.copyInput), w.inFlight.sql)
	} else {
		err = conn.Exec(ctx, w.inFlight.sql).Close()
	}
	if err == nil {
		w.inFlight.apply(w.rows)
	}
	return err
}

// settle learns whether the statement in flight took effect, and fails if the rows fit neither outcome.
func (w *writer) settle(v *victim) {
	query := fmt.Sprintf("SELECT id, amount FROM %s WHERE writer = %d", w.table, w.id)
	got, without := v.rows("%s", query), w.rows.lines()
	if slices.Equal(got, without) {
		return
	}
	w.inFlight.apply(w.rows)
	if with := w.rows.lines(); !slices.Equal(got, with) {
		v.t.Fatalf("%s\nIn flight: %.200s\nWithout it: %s\nWith it: %s", query, w.inFlight.sql, difference(got, without), difference(got, with))
	}
}

func (w *writer) nextChange() change {
	roll, lane, step := w.rng.IntN(10), w.rng.Int64N(5), 1+w.rng.Int64N(9)
	where := fmt.Sprintf("WHERE writer = %d AND id %% 5 = %d", w.id, lane)
	switch {
	case roll < 2:
		return w.copyRows()
	case roll < 5 || w.table == "events":
		return w.insertRows()
	case roll < 8:
		return change{sql: fmt.Sprintf("UPDATE %s SET amount = amount + %d %s", w.table, step, where), apply: func(rows amounts) {
			for id := range rows {
				if id%5 == lane {
					rows[id] += step
				}
			}
		}}
	}
	return change{sql: fmt.Sprintf("DELETE FROM %s %s", w.table, where), apply: func(rows amounts) {
		maps.DeleteFunc(rows, func(id, _ int64) bool { return id%5 == lane })
	}}
}

func (w *writer) insertRows() change {
	rows, apply := w.newRows(1 + w.rng.IntN(5))
	values := strings.ReplaceAll(strings.Join(rows, "'), ('"), "\t", "', '")
	return change{sql: fmt.Sprintf("INSERT INTO %s VALUES ('%s')", w.table, values), apply: apply}
}

func (w *writer) copyRows() change {
	count := 1 + w.rng.IntN(50)
	if w.rng.IntN(25) == 0 {
		count = 5000 // More than a batch, and too much to ride inside a commit.
	}
	rows, apply := w.newRows(count)
	return change{sql: "COPY " + w.table + " FROM STDIN", copyInput: strings.Join(rows, "\n") + "\n", apply: apply}
}

// newRows returns rows in COPY's text form, and their effect. One event in 20 is late, and has a negative amount.
func (w *writer) newRows(count int) ([]string, func(amounts)) {
	rows, added := make([]string, count), amounts{}
	for i := range rows {
		w.nextID++
		amount, ts := w.rng.Int64N(1000), ""
		if w.table == "events" {
			at := time.Date(2020, 1, 1, 0, 0, int(w.nextID), 0, time.UTC)
			if w.rng.IntN(20) == 0 {
				amount, at = -1, at.AddDate(-1, 0, 0)
			}
			ts = "\t" + at.Format(time.DateTime)
		}
		rows[i], added[w.nextID] = fmt.Sprintf("%d\t%d\t%d%s", w.id, w.nextID, amount, ts), amount
	}
	return rows, func(rows amounts) { maps.Copy(rows, added) }
}
