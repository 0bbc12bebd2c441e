package server_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// The model counts time in seconds since 1970, and starts before it so that windows must round down.
const (
	firstSecond = -40
	noWatermark = math.MinInt
)

func timestampAt(second int) string { return time.Unix(int64(second), 0).UTC().Format(time.DateTime) }

type timedRow struct{ id, k, v, second int }

// A timedChange adds a row or takes it back, and is judged by the watermark that the rows before it left.
type timedChange struct {
	timedRow
	weight, watermark int
}

// A timedTable is the model of a stored table with a watermark.
type timedTable struct {
	name         string
	keyed        bool
	delay, clock int
	watermark    int
	rows         []timedRow
	changes      []timedChange
}

func (m *timedTable) record(row timedRow, weight int) {
	m.changes = append(m.changes, timedChange{row, weight, m.watermark})
	m.watermark = max(m.watermark, row.second-m.delay)
}

// change returns a random statement and records its effect. Times drift upwards, with stragglers.
func (m *timedTable) change(x *trial, onlyInsert bool) string {
	newRow := func(id int) timedRow {
		m.clock += x.rng.IntN(3)
		return timedRow{id, x.rng.IntN(3), x.rng.IntN(6), m.clock - x.rng.IntN(2)*x.rng.IntN(16)}
	}
	if onlyInsert || !m.keyed || len(m.rows) == 0 || x.rng.IntN(2) == 0 {
		values := make([]string, 1+x.rng.IntN(8))
		for i := range values {
			row := newRow(len(m.changes))
			m.rows = append(m.rows, row)
			m.record(row, +1)
			values[i] = fmt.Sprintf("(%d, %d, %d, '%s')", row.id, row.k, row.v, timestampAt(row.second))
		}
		return "INSERT INTO " + m.name + " VALUES " + strings.Join(values, ", ")
	}
	at := max(0, len(m.rows)-1-x.rng.IntN(8))
	old := m.rows[at]
	m.record(old, -1)
	if x.rng.IntN(3) == 0 {
		m.rows = slices.Delete(m.rows, at, at+1)
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", m.name, old.id)
	}
	row := newRow(old.id)
	m.rows[at] = row
	m.record(row, +1)
	return fmt.Sprintf("UPDATE %s SET k = %d, v = %d, ts = '%s' WHERE id = %d", m.name, row.k, row.v, timestampAt(row.second), row.id)
}

// A windowQuery is the model of a windowed aggregate.
type windowQuery struct {
	table       *timedTable
	size, slide int
	// Rows whose v is below least are filtered out, but still move the watermark.
	least   int
	updates bool
	// stored counts the changes made before CREATE, which are never late.
	stored int
}

func (q windowQuery) definition() string {
	input := "TABLE " + q.table.name
	if q.least > 0 {
		input = fmt.Sprintf("(SELECT * FROM %s WHERE v >= %d)", q.table.name, q.least)
	}
	window := fmt.Sprintf("HOP(%s, DESCRIPTOR(ts), INTERVAL '%d' SECOND, INTERVAL '%d' SECOND)", input, q.slide, q.size)
	if q.slide == q.size {
		window = fmt.Sprintf("TUMBLE(%s, DESCRIPTOR(ts), INTERVAL '%d' SECOND)", input, q.size)
	}
	emit := "final"
	if q.updates {
		emit = "updates"
	}
	return fmt.Sprintf(`WITH (emit = '%s') AS SELECT window_end, k, count(*) AS n, sum(v) AS total, min(v) AS low, count(DISTINCT v) AS kinds
		FROM TABLE(%s) GROUP BY window_start, window_end, k`, emit, window)
}

// answer returns the rows of the sink table, and how many changes were late for all their windows.
func (q windowQuery) answer() (rows []string, late int) {
	type group struct{ end, k int }
	groups := map[group]map[int]int{} // how often each v occurs
	for i, c := range q.table.changes {
		if c.v < q.least {
			continue
		}
		used := false
		lastStart := c.second - ((c.second%q.slide)+q.slide)%q.slide
		for end := lastStart + q.size; end > c.second && (i < q.stored || end > c.watermark); end -= q.slide {
			g := group{end, c.k}
			if groups[g] == nil {
				groups[g] = map[int]int{}
			}
			groups[g][c.v] += c.weight
			used = true
		}
		if !used {
			late++
		}
	}
	for g, counts := range groups {
		maps.DeleteFunc(counts, func(_, n int) bool { return n == 0 })
		if len(counts) == 0 || !q.updates && g.end > q.table.watermark {
			continue
		}
		n, total, low := 0, 0, math.MaxInt
		for v, times := range counts {
			n, total, low = n+times, total+v*times, min(low, v)
		}
		rows = append(rows, fmt.Sprintf("%s %d %d %d %d %d", timestampAt(g.end), g.k, n, total, low, len(counts)))
	}
	return rows, late
}

func TestRandomWindowsFollowTheRuleOfLateness(t *testing.T) {
	forEachSeed(t, func(x *trial) {
		tables := []*timedTable{{name: "appended"}, {name: "revised", keyed: true}}
		var queries []windowQuery
		for _, m := range tables {
			m.delay, m.clock, m.watermark = x.rng.IntN(5), firstSecond, noWatermark
			x.exec(fmt.Sprintf("CREATE TABLE %s (id INT %s, k INT, v INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND)",
				m.name, map[bool]string{true: "PRIMARY KEY"}[m.keyed], m.delay))
			// Only inserts come before CREATE, since a query reads the rows stored by then and not their history.
			for range 4 {
				slide := 1 + x.rng.IntN(5)
				q := windowQuery{m, slide * (1 + x.rng.IntN(3)), slide, x.rng.IntN(2) * 3, x.rng.IntN(3) == 0, len(m.changes)}
				x.exec(fmt.Sprintf("CREATE STREAMING QUERY q%d %s", len(queries), q.definition()))
				queries = append(queries, q)
				x.exec(m.change(x, true))
			}
		}
		for range 12 {
			for range 1 + x.rng.IntN(6) {
				x.exec(tables[x.rng.IntN(len(tables))].change(x, false))
			}
			x.endRound()
			for i, q := range queries {
				rows, late := q.answer()
				x.expect(fmt.Sprint("SELECT * FROM q", i), rows, "the model")
				x.expect(fmt.Sprintf("SELECT count(*) FROM millrace.rejected_rows WHERE query = 'q%d' AND reason = 'late'", i),
					[]string{fmt.Sprint(late)}, "the model")
			}
		}
	})
}
