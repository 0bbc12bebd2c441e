package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func automatic() Options {
	options := tiny()
	options.manual = false
	return options
}

func TestWaitingInsertsShareOneSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFixture(t, newDisk(), Options{})
		desc, synced := f.create("t", catalog.Stored, 0), make(chan struct{})
		synctest.Wait()
		f.disk.fault, f.disk.commits = func(string) error { <-synced; return nil }, 0
		var writers sync.WaitGroup
		var duplicates atomic.Int64
		for i := range int64(64) {
			writers.Go(func() {
				if err := f.write(desc, plus(i/2, "x")); err != nil && sql.AsError(err).Code == sql.UniqueViolation {
					duplicates.Add(1)
				}
			})
		}
		synctest.Wait()
		close(synced)
		writers.Wait()
		if rows := f.stats(desc).Rows; rows != 32 || duplicates.Load() != 32 {
			t.Errorf("got %d rows and %d duplicates, want 32 of each", rows, duplicates.Load())
		}
		f.wantAtMost("syncs", f.disk.commits, 2)
	})
}

func TestWaitForAnExclusiveTableCanBeCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFixture(t, newDisk(), tiny())
		desc := f.create("t", catalog.Stored, 0)
		holder, _, err := f.BeginExclusive(t.Context(), desc.ID)
		f.check(err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, _, err := f.BeginExclusive(ctx, desc.ID); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		inserted := make(chan error)
		go func() { inserted <- f.write(desc, plus(1, "plain")) }()
		synctest.Wait()
		f.check(f.finish(holder, desc, plus(1, "upsert")))
		f.wantError(<-inserted, sql.UniqueViolation, "(1)")
	})
}

func TestBackgroundRetriesAndThenRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk()
		var calls, failures atomic.Int64
		d.fault = func(operation string) error {
			if calls.Add(1); operation != "commit" && failures.Add(1)%4 == 0 {
				return syscall.ENOSPC
			}
			return nil
		}
		f := openFixture(t, d, automatic())
		desc := f.create("t", catalog.Stored)
		for range 50 {
			f.check(f.write(desc, plus(1, "x")))
			f.check(f.write(desc, minus(1, "x"), plus(2, "x")))
		}
		// The clock of this test is simulated, and moves only when every goroutine waits.
		<-time.After(time.Hour)
		settled := calls.Load()
		<-time.After(time.Hour)
		f.wantAtMost("work while idle", int(calls.Load()-settled), 0)
		f.wantAtMost("keys", len(d.crash().keys), 8)
		f.wantAtMost("objects", len(d.crash().objects), len(f.journal.allObjects()))
	})
}

// transfer moves 1 between two accounts, reading their balances by key.
func (f *fixture) transfer(desc *catalog.Table, from, to int64) error {
	tx, view, err := f.BeginExclusive(f.t.Context(), desc.ID)
	if err != nil {
		return err
	}
	defer tx.Abort()
	var changes []delta
	for k, by := range map[int64]int{from: -1, to: +1} {
		rows, err := scanView(view, desc, types.Value{Int: k})
		if err != nil || len(rows) != 1 {
			return errors.Join(err, fmt.Errorf("account %d has rows %v", k, rows))
		}
		changes = append(changes, minus(k, rows[0].v), plus(k, strconv.Itoa(balance(rows)+by)))
	}
	return f.finish(tx, desc, changes...)
}

func balance(deltas []delta) (sum int) {
	for _, d := range deltas {
		n, _ := strconv.Atoi(d.v)
		sum += n * int(d.weight)
	}
	return sum
}

// audit reads a table as a streaming query and an ad-hoc one do, and wants its balances to add up to zero.
func (f *fixture) audit(desc *catalog.Table, after table.Seq) (table.Seq, error) {
	upTo := f.Seq()
	r, _, err := f.Changes(f.t.Context(), desc.ID, bothColumns, after, upTo)
	changes, changesErr := drain(r, err)
	rows, scanErr := f.scan(desc)
	account, keyErr := f.scan(desc, types.Value{Int: 0})
	_, err = f.try(func(tx *Tx) { tx.AdvanceReader("auditor", desc.ID, upTo) })
	if err = errors.Join(err, changesErr, scanErr, keyErr); err == nil && (balance(changes) != 0 || balance(rows) != 0 || len(account) != 1) {
		err = fmt.Errorf("a read was torn: changes %v, rows %v, account %v", changes, rows, account)
	}
	return upTo, err
}

func TestNoUpdateIsLostAmidCompaction(t *testing.T) {
	const writers, rounds = 4, 100
	f := openFixture(t, newDisk(), automatic())
	desc := f.create("accounts", catalog.Stored, 0)
	f.check(f.write(desc, series(0, writers+1, "0")...))
	audited := f.do(func(tx *Tx) { tx.AddReader("auditor", desc.ID) })
	heard := audited
	f.Watch(func(c Commit) {
		if heard++; c.Seq != heard {
			t.Errorf("heard of commit %d, want %d", c.Seq, heard)
		}
	})
	var group errgroup.Group
	repeatedly := func(round func(i int64) error) {
		group.Go(func() (err error) {
			for i := int64(0); i < rounds && err == nil; i++ {
				err = round(i)
			}
			return err
		})
	}
	for writer := range int64(writers) {
		repeatedly(func(int64) error { return f.transfer(desc, writer+1, 0) })
		repeatedly(func(i int64) error { return f.write(desc, plus((writer+1)*1000+i, "0")) })
	}
	repeatedly(func(int64) (err error) { audited, err = f.audit(desc, audited); return err })
	f.check(group.Wait())

	got, err := f.scan(desc, types.Value{Int: 0})
	f.wantEqual("account 0", got, err, []delta{plus(0, fmt.Sprint(writers*rounds))})
	f.do(func(tx *Tx) { tx.RemoveReader("auditor"); tx.DropTable(desc.ID) })
	f.disk.await(func() bool { return len(f.disk.objects) == 0 })
}
