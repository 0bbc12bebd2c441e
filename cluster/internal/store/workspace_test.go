package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// change runs a statement whose changes come from the rows of its view.
func (f *fixture) change(w *Workspace, desc *catalog.Table, compute func(rows []delta) []delta) error {
	if _, err := w.Enter(f.t.Context(), desc); err != nil {
		return err
	}
	_, err := w.Change(f.t.Context(), Statement{Table: desc, Reads: true, Produce: func(v *View, write func(*batch.Batch) error) error {
		rows, err := scanView(v, desc)
		return cmp.Or(err, write(toBatch(compute(rows)...)))
	}})
	return err
}

func just(deltas ...delta) func([]delta) []delta { return func([]delta) []delta { return deltas } }

func (f *fixture) commit(w *Workspace) {
	f.t.Helper()
	_, err := w.Commit(f.t.Context())
	f.check(err)
}

func (f *fixture) wantShown(v *View, desc *catalog.Table, want map[int64]string, key int64) {
	f.t.Helper()
	var all, one []delta
	for _, k := range slices.Sorted(maps.Keys(want)) {
		if all = append(all, plus(k, want[k])); k == key {
			one = all[len(all)-1:]
		}
	}
	got, err := scanView(v, desc)
	slices.SortFunc(got, func(a, b delta) int { return cmp.Compare(a.k, b.k) })
	f.wantEqual("scan", got, err, all)
	got, err = scanView(v, desc, types.Value{Int: key})
	f.wantEqual("lookup", slices.DeleteFunc(got, func(d delta) bool { return d.k != key }), err, one[:min(len(one), 1)])
}

// Rows are wide enough to spill, hashes collide, and every commit is followed by a crash that must find it whole.
func TestWorkspacesEqualAMap(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			const keys = 30
			random, options := rand.New(rand.NewPCG(seed, 0)), tiny()
			options.ignoredHashBits = 60 * uint(seed%2)
			f := openFixture(t, newDisk(), options)
			desc := f.create("t", catalog.Stored, 0)
			if seed >= 2 {
				f.do(func(tx *Tx) { tx.AddReader("query", desc.ID) })
			}
			w, committed, own := f.NewWorkspace(), map[int64]string{}, map[int64]string{}
			var savepoints []map[int64]string
			for step := range 250 {
				key, earlier, before := random.Int64N(keys), w.View(), maps.Clone(own)
				switch choice := random.IntN(20); {
				case choice == 0:
					w.Abort()
					w, own, savepoints = f.NewWorkspace(), maps.Clone(committed), nil
				case choice <= 2:
					f.commit(w)
					w, committed, savepoints = f.NewWorkspace(), maps.Clone(own), nil
					f.wantShown(openFixture(t, f.disk.crash(), options).View(), desc, committed, key)
				case choice == 3:
					_, err := w.Own(t.Context(), desc)
					f.check(err)
					w.Clear(desc.ID)
					clear(own)
				case choice <= 5:
					w.Savepoint()
					savepoints = append(savepoints, maps.Clone(own))
				case choice == 6 && len(savepoints) > 0:
					n := random.IntN(len(savepoints))
					w.RollbackTo(n)
					own, savepoints = maps.Clone(savepoints[n]), savepoints[:n+1]
				case choice == 7 && own[key] != "":
					f.wantError(f.change(w, desc, just(plus(keys, "fresh"), plus(key, "again"))), sql.UniqueViolation, fmt.Sprintf("(%d)", key))
				default:
					var deltas []delta
					for k := key; k < min(key+1+random.Int64N(6), keys); k++ {
						if own[k] != "" {
							deltas = append(deltas, minus(k, own[k]))
						}
						if delete(own, k); random.IntN(4) > 0 {
							own[k] = strings.Repeat(fmt.Sprint(step%3), 400)
							deltas = append(deltas, plus(k, own[k]))
						}
					}
					f.check(f.change(w, desc, just(deltas...)))
				}
				f.tidy(desc)
				for _, shown := range []struct {
					view *View
					want map[int64]string
				}{{earlier, before}, {w.View(), own}, {f.View(), committed}} {
					f.wantShown(shown.view, desc, shown.want, key)
					shown.view.Release()
				}
			}
			w.Abort()
			if len(f.rowLocks.holdings) > 0 {
				t.Errorf("locks are left: %v", f.rowLocks.holdings)
			}
		})
	}
}

func TestAStatementThatWasOvertakenRunsAgain(t *testing.T) {
	for _, key := range [][]int{nil, {0}} {
		for _, fold := range []bool{false, true} {
			f := openFixture(t, newDisk(), tiny())
			desc := f.create("t", catalog.Stored, key...)
			f.check(f.write(desc, plus(1, "a")))
			w, runs := f.NewWorkspace(), 0
			f.check(f.change(w, desc, func(rows []delta) []delta {
				if runs++; runs == 1 {
					f.check(f.write(desc, minus(1, "a"), plus(1, "b")))
				}
				if fold && runs == 1 {
					wide := strings.Repeat("x", 8<<10)
					f.check(cmp.Or(f.write(desc, plus(2, wide)), f.write(desc, minus(2, wide))))
					f.tidy(desc)
				}
				return []delta{minus(1, rows[0].v), plus(1, rows[0].v+"!")}
			}))
			f.commit(w)
			f.wantRows(desc, plus(1, "b!"))
		}
	}
}

func TestAFoldThatBeganBeforeATableWasClearedIsDiscarded(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc, wide := f.create("t", catalog.Stored), strings.Repeat("x", 8<<10)
	f.check(cmp.Or(f.write(desc, plus(1, "old"), plus(2, wide)), f.write(desc, minus(2, wide))))
	folded, err := f.compactor.step(t.Context(), desc.ID, func(ctx context.Context, table *tableState, out *scratch) (func(*draft), error) {
		w := f.NewWorkspace()
		_, err := w.Own(ctx, desc)
		f.check(err)
		w.Clear(desc.ID)
		f.commit(w)
		return f.foldIfDue(ctx, table, out)
	})
	if f.check(err); !folded {
		t.Fatal("no fold was due")
	}
	f.wantRows(desc)
}

func TestANewReaderIsNotSentTheRetractionOfAnExpiredRow(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := describeTable("t", catalog.Stored)
	desc.Retention = &catalog.Retention{Column: 0, Micros: 1}
	f.do(func(tx *Tx) { desc = tx.CreateTable(desc) })
	f.check(f.write(desc, plus(-5, "old")))
	w := f.NewWorkspace()
	f.check(f.change(w, desc, just(minus(-5, "old"))))
	f.tidy(desc)
	f.wantRows(desc)
	f.do(func(tx *Tx) { tx.AddReader("query", desc.ID) })
	_, err := w.Commit(t.Context())
	f.wantError(err, sql.SerializationFailure, "expired")
}

func TestLocksAreGrantedInTurnUnlessThatWouldDeadlock(t *testing.T) {
	locks := &rowLocks{holdings: map[catalog.TableID]map[*locker]*demand{}}
	rows := func(hash uint64) demand { return demand{table: 1, rows: hashSet{hash: {}}} }
	holder, owner, newcomer := locks.newLocker(), locks.newLocker(), locks.newLocker()
	holder.try(rows(1))
	owned := make(chan error)
	go func() { owned <- owner.acquire(t.Context(), demand{table: 1, whole: true}, 0) }()
	for newcomer.try(rows(2)) { // It can, until the owner is in the queue.
		newcomer.keepOnly(0)
		runtime.Gosched()
	}
	if err := newcomer.acquire(t.Context(), rows(2), time.Microsecond); sql.AsError(err).Code != sql.LockNotAvailable {
		t.Fatalf("the newcomer got %v", err)
	}
	if !holder.try(rows(2)) {
		t.Fatal("the holder has to wait for one that waits for it")
	}
	holder.keepOnly(0)
	if err := <-owned; err != nil || newcomer.try(demand{table: 1}) {
		t.Fatalf("the owner got %v, or is not alone", err)
	}
}
