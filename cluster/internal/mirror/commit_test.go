package mirror

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql"
)

// A fixture is a mirror of one table with the columns id and value, and a model of the table upstream.
type fixture struct {
	*testing.T
	store *store.Store
	plan  *plan
	keyed bool
	rng   *rand.Rand
	rows  []connector.Row
}

func newFixture(t *testing.T, keyed bool, seed uint64) *fixture {
	tables, err := store.OpenFolder(t.Context(), t.TempDir(), store.Options{})
	f := &fixture{T: t, store: tables, keyed: keyed, rng: rand.New(rand.NewPCG(seed, 0))}
	f.must(err)
	t.Cleanup(func() { f.must(tables.Close()) })
	captured := connector.Captured{Name: "public.t"}
	captured.Columns = slices.Grow(captured.Columns, 2)[:2]
	if keyed {
		captured.Key = []int{0}
	}
	f.plan = &plan{Capture: &connector.Capture{Slot: "slot", Tables: []connector.Captured{captured}}}
	tx := tables.Begin()
	f.must(f.plan.create(tx))
	_, err = tx.Commit(t.Context())
	f.must(err)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) begin(overlayBytes int) *commit {
	c, err := f.plan.begin(f.Context(), f.store, overlayBytes)
	f.must(err)
	return c
}

func (f *fixture) finish(c *commit) {
	_, err := c.finish(f.Context(), 1)
	f.must(err)
}

func (f *fixture) newRow() connector.Row {
	values := [][]byte{nil, {}, []byte("a"), []byte("b")}
	for {
		row := connector.Row{fmt.Append(nil, f.rng.IntN(60)), values[f.rng.IntN(len(values))]}
		if !f.keyed {
			row[0] = row[0][:1]
			return row
		}
		if !slices.ContainsFunc(f.rows, func(other connector.Row) bool { return string(other[0]) == string(row[0]) }) {
			return row
		}
	}
}

// change changes the model, and says so with no more than PostgreSQL would.
func (f *fixture) change(mayTruncate bool) connector.Change {
	switch {
	case mayTruncate && f.rng.IntN(1500) == 0:
		f.rows = nil
		return connector.Change{}
	case f.rng.IntN(40) >= len(f.rows):
		f.rows = append(f.rows, f.newRow())
		return connector.Change{New: slices.Clone(f.rows[len(f.rows)-1])}
	}
	at := f.rng.IntN(len(f.rows))
	old, next := f.rows[at], f.newRow()
	c := connector.Change{Old: slices.Clone(old)}
	if f.keyed {
		c.Old[1] = nil
	}
	if f.rng.IntN(3) == 0 {
		f.rows = slices.Delete(f.rows, at, at+1)
		return c
	}
	if f.rng.IntN(2) == 0 {
		next[0] = old[0]
	}
	if c.New = slices.Clone(next); f.rng.IntN(2) == 0 {
		next[1], c.New[1], c.Unchanged = old[1], nil, []int{1}
	}
	f.rows[at] = next
	return c
}

func countRows(rows []connector.Row) map[string]int {
	counts := map[string]int{}
	for _, row := range rows {
		counts[fmt.Sprintf("%q %t", row, row[1] == nil)]++
	}
	return counts
}

func (f *fixture) check() {
	f.Helper()
	view := f.store.View()
	defer view.Release()
	var held []connector.Row
	f.must(scan(f.Context(), view, view.TableByID(f.plan.Tables[0]), func(b *batch.Batch) error {
		for row := range b.Len {
			held = append(held, rowOf(b.Cols, row))
		}
		return nil
	}))
	if got, want := countRows(held), countRows(f.rows); !maps.Equal(got, want) {
		f.Fatalf("the mirror holds\n%v\nbut the table\n%v", got, want)
	}
}

func (f *fixture) scratchTables() int {
	view := f.store.View()
	defer view.Release()
	return len(view.Records(f.plan.scratchPrefix()))
}

func TestAMirrorEqualsItsTable(t *testing.T) {
	for seed := range uint64(4) {
		keyed, spills := seed%2 == 0, seed >= 2
		t.Run(fmt.Sprintf("keyed=%t,spills=%t", keyed, spills), func(t *testing.T) {
			t.Parallel()
			f, memory, spilled := newFixture(t, keyed, seed), overlayBytes, false
			if spills {
				memory = 1
			}
			snapshot := batch.New(textTable(f.plan.Capture.Tables[0]).Types())
			for range 20 {
				f.rows = append(f.rows, f.newRow())
				connector.AppendRow(snapshot.Cols, f.rows[snapshot.Len])
				snapshot.Len++
			}
			c := f.begin(memory)
			f.must(c.addSnapshot(t.Context(), func(_ context.Context, _ int, use func(*batch.Batch) error) error { return use(snapshot) }))
			f.finish(c)
			f.check()

			for round := range 18 {
				c, before := f.begin(memory), slices.Clone(f.rows)
				// Every other commit truncates, after a few changes or after enough to have spilled.
				for _, run := range []int{[]int{3, 2100, 4200}[round%3], 5} {
					for range run {
						f.must(c.add(t.Context(), f.change(round%4 == 3)))
					}
					if run != 5 && round%2 == 0 {
						f.rows = nil
						f.must(c.add(t.Context(), connector.Change{}))
					}
				}
				spilled = spilled || f.scratchTables() > 0
				if round%5 == 2 {
					c.abort()
					f.rows = before
				} else if f.finish(c); f.scratchTables() > 0 {
					t.Fatal("a commit left scratch tables")
				}
				f.check()
			}
			if spilled != spills {
				t.Fatalf("spilled: %t", spilled)
			}
		})
	}
}

func TestAChangeToAnUnknownRowIsAnError(t *testing.T) {
	f := newFixture(t, true, 0)
	c := f.begin(overlayBytes)
	f.must(c.add(t.Context(), connector.Change{Old: connector.Row{[]byte("7"), nil}}))
	_, err := c.finish(t.Context(), 1)
	if err == nil || connector.Passing(err) || !strings.Contains(sql.AsError(err).Message, "public.t with key (7)") {
		t.Fatalf("got %v", err)
	}
}
