package delivery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

type row struct{ key, value int64 }

// A target is an external table that checks what a Writer is promised.
type target struct {
	t     *testing.T
	table *catalog.Table

	mu     sync.Mutex
	rows   map[row]int64
	mark   table.Seq
	writes int
	// fault is asked before and after a write takes effect.
	fault func() error
	// committed has the rows that the job had produced as of each commit.
	committed map[table.Seq]map[row]int64
}

type writer struct {
	*target
	opened table.Seq
}

func (w writer) Delivered() table.Seq { return w.opened }
func (w writer) Close() error         { return nil }

func (w writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	next, signs, keys := maps.Clone(w.rows), map[row]int64{}, map[int64]bool{}
	for {
		b, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i := range b.Len {
			r, weight := row{b.Cols[0].Ints[i], b.Cols[1].Ints[i]}, b.Weight(i)
			replaces := i > 0 && weight == 1 && b.Weight(i-1) == -1 && b.Cols[0].Ints[i-1] == r.key
			if weight*weight != 1 || signs[r] == -weight || len(w.table.Key) > 0 && keys[r.key] && !replaces {
				w.t.Errorf("the change %+d %v is not net, or is apart from its key's other one", weight, r)
			}
			signs[r], keys[r.key] = weight, true
			add(next, r, weight)
		}
	}
	if err := w.fault(); err != nil {
		return err
	}
	if !maps.Equal(next, w.committed[upTo]) {
		w.t.Errorf("the %d rows as of commit %d are not the job's %d", len(next), upTo, len(w.committed[upTo]))
	}
	w.rows, w.mark, w.writes = next, upTo, w.writes+1
	return w.fault()
}

func add(rows map[row]int64, r row, weight int64) {
	if rows[r] += weight; rows[r] == 0 {
		delete(rows, r)
	}
}

type fixture struct {
	*target
	config   Config
	produced map[row]int64
	gaveUp   chan *sql.Error
}

func newFixture(t *testing.T, appendOnly bool, key ...int) *fixture {
	logger := slog.New(slog.DiscardHandler)
	tables, err := store.OpenFolder(t.Context(), t.TempDir(), store.Options{Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tables.Close() })
	bigint := types.Of(types.Int8)
	desc := &catalog.Table{Name: "out", AppendOnly: appendOnly, Key: key, Columns: []catalog.Column{{Name: "k", Type: bigint}, {Name: "v", Type: bigint}}}
	f := &fixture{produced: map[row]int64{}, gaveUp: make(chan *sql.Error, 1), target: &target{
		t: t, table: desc, rows: map[row]int64{}, committed: map[table.Seq]map[row]int64{}, fault: func() error { return nil },
	}}
	tx := tables.Begin()
	outbox := tx.CreateQueue(desc).ID
	tx.AddReader("delivery", outbox)
	if _, err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.config = Config{
		Store: tables, Outbox: outbox, Reader: "delivery", Table: desc, Logger: logger, limits: limits{changes: 3000, nettedBytes: 200_000},
		GiveUp: func(cause *sql.Error) { f.gaveUp <- cause },
		Open: func(context.Context) (connector.Writer, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			return writer{f.target, f.mark}, nil
		},
		Advance: func(upTo table.Seq) error {
			tx := tables.Begin()
			tx.AdvanceReader("delivery", outbox, upTo)
			_, err := tx.Commit(context.Background())
			return err
		},
	}
	return f
}

func (f *fixture) start() *Deliverer {
	d := Start(f.t.Context(), f.config)
	f.t.Cleanup(d.Stop)
	return d
}

// checkpoint commits some random changes, in two parts that come in the wrong order.
func (f *fixture) checkpoint(random *rand.Rand, changes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	halves := []*batch.Batch{batch.New(f.table.Types()), batch.New(f.table.Types())}
	for i := range changes {
		emit := func(r row, weight int64) {
			b := halves[1-2*i/changes]
			b.AppendValues(types.Value{Int: r.key}, types.Value{Int: r.value})
			b.Weights = append(b.Weights, weight)
			add(f.produced, r, weight)
		}
		key := random.Int64N(3000)
		for value := range int64(3) {
			if old := (row{key, value}); f.produced[old] > 0 && !f.table.AppendOnly && (len(f.table.Key) > 0 || random.IntN(2) == 0) {
				emit(old, -f.produced[old])
			}
		}
		if i < 2 || random.IntN(4) > 0 {
			emit(row{key, random.Int64N(3)}, 1)
		}
	}
	tx := f.config.Store.Begin()
	for _, b := range halves {
		w := segment.NewWriter(b.Types())
		added := w.Add(b)
		data, inserts, retractions, err := w.Finish()
		if err := errors.Join(added, err); err != nil {
			f.t.Fatal(err)
		}
		part := table.Part{Inline: data, Bytes: int64(len(data)), Inserts: inserts, Retractions: retractions}
		tx.Append(f.config.Outbox, []table.Part{part}, table.Progress{Watermark: batch.NoWatermark})
	}
	seq, err := tx.Commit(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	f.committed[seq] = maps.Clone(f.produced)
}

func (f *fixture) await(d *Deliverer) Trouble {
	trouble, err := d.Await(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return trouble
}

func (f *fixture) wantDelivered(d *Deliverer) {
	f.t.Helper()
	if trouble := f.await(d); trouble.Cause != nil || !maps.Equal(f.rows, f.produced) {
		f.t.Fatalf("%d rows of %d are there; trouble: %v", len(f.rows), len(f.produced), trouble.Cause)
	}
}

func (f *fixture) setFault(fault func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

func TestEachChangeArrivesOnceThroughFaultsAndRestarts(t *testing.T) {
	for seed, f := range []*fixture{newFixture(t, true), newFixture(t, false), newFixture(t, false, 0)} {
		random, faults := rand.New(rand.NewPCG(uint64(seed), 1)), rand.New(rand.NewPCG(uint64(seed), 2))
		f.setFault(func() error {
			if faults.IntN(6) == 0 {
				return errors.New("connection lost")
			}
			return nil
		})
		for range 4 {
			for range random.IntN(4) {
				f.checkpoint(random, 20+random.IntN(5000))
			}
			d := f.start()
			for range 5 {
				f.checkpoint(random, 20+random.IntN(2000))
			}
			d.Stop()
		}
		f.setFault(func() error { return nil })
		f.wantDelivered(f.start())
	}
}

func TestBacklogGoesOutInSeveralDeliveries(t *testing.T) {
	f, random := newFixture(t, true), rand.New(rand.NewPCG(1, 1))
	for range 6 {
		f.checkpoint(random, 2400)
	}
	if f.wantDelivered(f.start()); f.writes != 3 {
		t.Errorf("%d deliveries, want 3 of two checkpoints each", f.writes)
	}
}

func TestTrouble(t *testing.T) {
	for _, c := range []struct {
		code    sql.Code
		lasting bool
	}{{sql.UnableToConnect, false}, {sql.UniqueViolation, true}} {
		t.Run(fmt.Sprint(c.code), func(t *testing.T) {
			f := newFixture(t, false, 0)
			f.setFault(func() error { return sql.Errorf(c.code, "no") })
			d := f.start()
			f.checkpoint(rand.New(rand.NewPCG(1, 1)), 20)
			trouble := f.await(d)
			if trouble.Cause == nil || trouble.Cause.Code != c.code || trouble.Lasting != c.lasting || (len(f.gaveUp) == 1) != c.lasting {
				t.Fatalf("trouble %+v, given up %d times", trouble, len(f.gaveUp))
			}
			f.setFault(func() error { return nil })
			prepared := false
			d.Retry(func(context.Context) { prepared = true })
			if f.wantDelivered(d); prepared != c.lasting {
				t.Errorf("prepared: %t", prepared)
			}
		})
	}
}

func TestAPanicOfTheWriterFailsTheQuery(t *testing.T) {
	f := newFixture(t, false, 0)
	f.setFault(func() error { panic("on purpose") })
	d := f.start()
	f.checkpoint(rand.New(rand.NewPCG(1, 1)), 20)
	if trouble := f.await(d); !trouble.Lasting || !strings.Contains(trouble.Cause.Message, "panic: on purpose") {
		t.Fatalf("trouble %+v", trouble)
	}
	f.setFault(func() error { return nil })
	d.Retry(func(context.Context) {})
	f.wantDelivered(d)
}

func TestMarkFromTheFutureIsRefused(t *testing.T) {
	f := newFixture(t, true)
	f.mark = 1000
	f.checkpoint(rand.New(rand.NewPCG(1, 1)), 20)
	if trouble := f.await(f.start()); !trouble.Lasting || !strings.Contains(trouble.Cause.Message, "not yet produced") {
		t.Errorf("trouble: %+v", trouble)
	}
}

func TestTableThatWentBackInTimeIsRefused(t *testing.T) {
	f, random := newFixture(t, true), rand.New(rand.NewPCG(1, 1))
	d := f.start()
	f.checkpoint(random, 20)
	f.wantDelivered(d)
	rows, mark := f.rows, f.mark
	f.checkpoint(random, 20)
	f.wantDelivered(d)

	f.rows, f.mark = rows, mark
	d.Reopen()
	f.checkpoint(random, 20)
	if trouble := f.await(d); !trouble.Lasting || !strings.Contains(trouble.Cause.Message, "has lost rows") || f.mark != mark {
		t.Errorf("trouble: %+v", trouble)
	}
}
