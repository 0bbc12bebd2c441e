package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

// A bag counts rows, each in the form that client.try gives it.
type bag map[string]int

func (b bag) String() string {
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(b)) {
		rows = append(rows, slices.Repeat([]string{row}, b[row])...)
	}
	return strings.Join(rows, ", ")
}

func bagOf(rows string) bag {
	b := bag{}
	for row := range strings.SplitSeq(rows, ", ") {
		if row != "" {
			b[row]++
		}
	}
	return b
}

// A replay rebuilds a table from a subscription, and keeps it as it was at each checkpoint.
type replay struct {
	table       string
	rows        bag
	checkpoints []int
	states      []bag
}

// catchUp subscribes on c, from where the replay last was, and applies all that there is in fetches of the given size.
func (r *replay) catchUp(c *client, size int) {
	c.t.Helper()
	after := ""
	if len(r.checkpoints) > 0 {
		after = fmt.Sprint(" AFTER ", r.checkpoints[len(r.checkpoints)-1])
	}
	c.run("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE " + r.table + after + " WITH (progress)")
	defer c.run("CLOSE c")
	for {
		fetched := c.run(fmt.Sprintf("FETCH %d c WITH (timeout = '5 ms')", size))
		if fetched == "FETCH 0" {
			return
		}
		for change := range strings.SplitSeq(fetched, ", ") {
			r.apply(c.t, change)
		}
	}
}

func (r *replay) apply(t *testing.T, change string) {
	fields := strings.SplitN(change, "|", 3)
	checkpoint, _ := strconv.Atoi(fields[0])
	diff, _ := strconv.Atoi(fields[1])
	if diff == 0 {
		r.checkpoints, r.states = append(r.checkpoints, checkpoint), append(r.states, maps.Clone(r.rows))
		return
	}
	r.rows[fields[2]] += diff
	if r.rows[fields[2]] < 0 || len(r.checkpoints) > 0 && checkpoint <= r.checkpoints[len(r.checkpoints)-1] {
		t.Fatalf("%s: %q removes a row that is not there, or repeats one of the checkpoints %v", r.table, change, r.checkpoints)
	}
	if r.rows[fields[2]] == 0 {
		delete(r.rows, fields[2])
	}
}

func (r *replay) at(checkpoint int) bag {
	next, _ := slices.BinarySearch(r.checkpoints, checkpoint+1)
	return r.states[next-1]
}

// An owner changes rows of its own in the table items, and notes what they are after each statement that changes them.
type owner struct {
	id      int
	random  *rand.Rand
	amounts map[int]int
	history []string
}

func (o *owner) write(c *client) error {
	key, amount := o.random.IntN(6), 1+o.random.IntN(4)
	var text string
	switch o.random.IntN(4) {
	case 0:
		text = fmt.Sprintf("DELETE FROM items WHERE owner = %d AND k = %d", o.id, key)
		delete(o.amounts, key)
	case 1:
		text = fmt.Sprintf("UPDATE items SET amount = amount + %d WHERE owner = %d", amount, o.id)
		for k := range o.amounts {
			o.amounts[k] += amount
		}
	default:
		text = fmt.Sprintf("INSERT INTO items VALUES (%d, %d, %d) ON CONFLICT (owner, k) DO UPDATE SET amount = excluded.amount", o.id, key, amount)
		o.amounts[key] = amount
	}
	rows := bag{}
	for k, amount := range o.amounts {
		rows[fmt.Sprintf("%d|%d|%d", o.id, k, amount)]++
	}
	o.history = slices.Compact(append(o.history, rows.String()))
	_, err := c.try(text)
	return err
}

// seenIn returns the states that the owner's rows go through in a replay of items.
func (o *owner) seenIn(r *replay) (history []string) {
	for _, state := range r.states {
		own := maps.Clone(state)
		maps.DeleteFunc(own, func(row string, _ int) bool { return !strings.HasPrefix(row, fmt.Sprint(o.id, "|")) })
		history = append(history, own.String())
	}
	return slices.Compact(history)
}

func totalsOf(items bag) bag {
	sums, totals := map[string]int{}, bag{}
	for row := range items {
		fields := strings.Split(row, "|")
		amount, _ := strconv.Atoi(fields[2])
		sums[fields[1]] += amount
	}
	for k, sum := range sums {
		totals[fmt.Sprint(k, "|", sum)]++
	}
	return totals
}

func TestReplayedChangesEqualTheTableAtEachCheckpoint(t *testing.T) {
	const seed = 6
	config, random := server.Config{DataDir: t.TempDir()}, rand.New(rand.NewPCG(seed, 0))
	items, totals := &replay{table: "items", rows: bag{}}, &replay{table: "totals", rows: bag{}}
	var latecomers []*replay
	var owners []*owner
	for id := range 3 {
		owners = append(owners, &owner{id, rand.New(rand.NewPCG(seed, uint64(id+1))), map[int]int{}, []string{""}})
	}
	for round := range 2 {
		running := startServer(t, config)
		c := connect(t, running)
		c.run(`CREATE TABLE IF NOT EXISTS items (owner INT, k INT, amount INT, PRIMARY KEY (owner, k));
			CREATE STREAMING QUERY IF NOT EXISTS totals WITH (checkpoint_interval = '10 ms') AS SELECT k, sum(amount) FROM items GROUP BY k`)
		items.catchUp(c, 100)
		totals.catchUp(c, 100)
		// This one stays open through all that happens to the query.
		steady, listener := &replay{table: "totals", rows: bag{}}, connect(t, running)
		listener.run("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE totals WITH (progress)")
		var writing sync.WaitGroup
		for _, o := range owners {
			writer := connect(t, running)
			writing.Go(func() {
				for range 40 {
					if err := o.write(writer); err != nil {
						t.Error(err)
					}
				}
			})
		}
		for _, action := range []string{"SET (parallelism = 3)", "PAUSE", "RESUME", fmt.Sprintf("SET (parallelism = %d)", 1+round)} {
			c.run("ALTER STREAMING QUERY totals " + action)
			latecomers = append(latecomers, &replay{table: []string{"items", "totals"}[random.IntN(2)], rows: bag{}})
			for _, r := range []*replay{latecomers[len(latecomers)-1], items, totals} {
				r.catchUp(c, 1+random.IntN(50))
			}
		}
		writing.Wait()
		c.run("FLUSH")
		for change := range strings.SplitSeq(listener.run("FETCH ALL c"), ", ") {
			steady.apply(t, change)
		}
		c.expect("SELECT * FROM totals ORDER BY k", steady.rows.String())
		if latecomers = append(latecomers, steady); round == 1 {
			for _, r := range []*replay{items, totals} {
				if r.catchUp(c, 100); !maps.Equal(r.rows, bagOf(c.run("TABLE "+r.table))) {
					t.Fatalf("the replay of %s ends with %v", r.table, r.rows)
				}
			}
		}
		if err := running.Close(); err != nil {
			t.Fatal(err)
		}
	}
	checkReplays(t, owners, items, totals, latecomers)
}

func checkReplays(t *testing.T, owners []*owner, items, totals *replay, latecomers []*replay) {
	for _, o := range owners {
		if seen := o.seenIn(items); !slices.Equal(seen, o.history) {
			t.Errorf("owner %d wrote %q\nand the replay has %q", o.id, o.history, seen)
		}
	}
	input := 0
	for i, state := range totals.states {
		for !maps.Equal(state, totalsOf(items.states[input])) {
			if input++; input == len(items.states) || items.checkpoints[input] > totals.checkpoints[i] {
				t.Fatalf("at checkpoint %d, totals has %v, which are those of no earlier state of items", totals.checkpoints[i], state)
			}
		}
	}
	for _, late := range latecomers {
		first := map[string]*replay{"items": items, "totals": totals}[late.table]
		for i, checkpoint := range late.checkpoints {
			if !maps.Equal(late.states[i], first.at(checkpoint)) {
				t.Errorf("%s at checkpoint %d is %v for one subscriber and %v for another", late.table, checkpoint, late.states[i], first.at(checkpoint))
			}
		}
	}
}
