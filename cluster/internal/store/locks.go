package store

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/sql/catalog"
)

// How much of a table's semaphore a transaction takes. Waiters are served in order, so neither kind starves.
const (
	shared    = 1
	exclusive = 1 << 40
)

// tableLocks order the writers of one table. All its states share them.
type tableLocks struct {
	table *semaphore.Weighted

	mutex  sync.Mutex
	claims map[*claim]struct{}
}

// A claim keeps other transactions off some keys, from before they are checked until the commit is visible.
// So each transaction checks its own keys against committed rows alone, and the committer checks none.
type claim struct {
	// hashes holds the net change in the number of rows for each hash of a key.
	hashes   map[uint64]int
	released chan struct{}
}

func newTableLocks() *tableLocks {
	return &tableLocks{table: semaphore.NewWeighted(exclusive), claims: map[*claim]struct{}{}}
}

func (tx *Tx) lock(ctx context.Context, id catalog.TableID, amount int64) error {
	t, err := tx.store.keeper.present().table(id)
	if err != nil {
		return err
	}
	lock := t.locks.table
	if err := lock.Acquire(ctx, amount); err != nil {
		return err
	}
	tx.releases = append(tx.releases, func() { lock.Release(amount) })
	return nil
}

// claim waits until no other transaction has any of the hashes, and keeps them until tx ends.
func (tx *Tx) claim(ctx context.Context, locks *tableLocks, hashes map[uint64]int) error {
	mine := &claim{hashes: hashes, released: make(chan struct{})}
	for rival := locks.tryClaim(mine); rival != nil; rival = locks.tryClaim(mine) {
		select {
		case <-rival.released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tx.releases = append(tx.releases, func() {
		locks.mutex.Lock()
		defer locks.mutex.Unlock()
		delete(locks.claims, mine)
		close(mine.released)
	})
	return nil
}

// tryClaim takes a claim, or returns one that is in its way.
func (l *tableLocks) tryClaim(mine *claim) (rival *claim) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for other := range l.claims {
		if overlap(mine.hashes, other.hashes) {
			return other
		}
	}
	l.claims[mine] = struct{}{}
	return nil
}

func overlap[V any](few, many map[uint64]V) bool {
	if len(few) > len(many) {
		few, many = many, few
	}
	for hash := range few {
		if _, both := many[hash]; both {
			return true
		}
	}
	return false
}
