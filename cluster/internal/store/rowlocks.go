package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// rowLocks orders the workspaces that change the same rows. Reads and checkpoints never come here.
// A demand is granted all at once, so two single statements cannot deadlock.
type rowLocks struct {
	mutex    sync.Mutex
	holdings map[catalog.TableID]map[*locker]*demand
	// queue has the demands that wait, oldest first.
	queue []*demand
}

// A locker is one workspace. Only it changes its holdings, or the queue does while it waits.
type locker struct {
	locks *rowLocks
	// grants can be undone from the end.
	grants  []grant
	held    map[catalog.TableID]*demand
	rows    int
	waiting *demand
	// precedence, if set, is in the queue.
	precedence *demand
}

// A demand is for some rows of a table, or the whole of it. With neither, it only keeps out those for the whole.
type demand struct {
	locker  *locker
	table   catalog.TableID
	rows    hashSet
	whole   bool
	granted chan struct{}
}

type hashSet map[uint64]struct{}

func (s hashSet) has(hash uint64) bool {
	_, found := s[hash]
	return found
}

// A grant is what one demand added to a holding.
type grant struct {
	table catalog.TableID
	// rows is nil if the holding had none before.
	rows                hashSet
	first, whole, taken bool
}

func (l *rowLocks) newLocker() *locker {
	return &locker{locks: l, held: map[catalog.TableID]*demand{}}
}

func (d *demand) conflicts(other *demand) bool {
	return d.locker != other.locker && d.table == other.table && (d.whole || other.whole || overlap(d.rows, other.rows))
}

// lacking returns those of the hashes that k does not hold.
func (k *locker) lacking(table catalog.TableID, hashes []uint64) hashSet {
	var held hashSet
	if holding := k.held[table]; holding != nil {
		held = holding.rows
	}
	lacking := make(hashSet, len(hashes))
	for _, hash := range hashes {
		if !held.has(hash) {
			lacking[hash] = struct{}{}
		}
	}
	return lacking
}

func (k *locker) holdsWhole(table catalog.TableID) bool {
	return k.held[table] != nil && k.held[table].whole
}

// try takes what d asks for if it need not wait.
func (k *locker) try(d demand) bool {
	d.locker = k
	k.locks.mutex.Lock()
	defer k.locks.mutex.Unlock()
	return k.locks.grantIfFree(&d, k.locks.queue)
}

// acquire waits until k has what d asks for. A timeout of 0 is none.
func (k *locker) acquire(ctx context.Context, d demand, timeout time.Duration) error {
	d.locker = k
	if queued, err := k.locks.enqueue(&d); !queued {
		return err
	}
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-d.granted:
		return nil
	case <-ctx.Done():
		k.locks.withdraw(&d)
		return ctx.Err()
	case <-expired:
		k.locks.withdraw(&d)
		return sql.Errorf(sql.LockNotAvailable, "canceling statement due to lock timeout")
	}
}

func (l *rowLocks) enqueue(d *demand) (queued bool, _ error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.grantIfFree(d, l.queue) {
		return false, nil
	}
	if l.leadsTo(d, d.locker, map[*locker]bool{}) {
		return false, sql.Errorf(sql.DeadlockDetected, "deadlock detected").
			WithDetail("This transaction would wait for another, which waits for this one.").
			WithHint("Run the transaction again. Transactions that change rows in the same order do not deadlock.")
	}
	d.granted, d.locker.waiting, l.queue = make(chan struct{}), d, append(l.queue, d)
	l.serve() // Whoever is in d's way may now pass the queue.
	return true, nil
}

func (l *rowLocks) withdraw(d *demand) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.queue = slices.DeleteFunc(l.queue, func(queued *demand) bool { return queued == d })
	d.locker.waiting = nil
	l.serve()
}

// leadsTo reports whether d waits for target, directly or through others that wait.
func (l *rowLocks) leadsTo(d *demand, target *locker, seen map[*locker]bool) bool {
	for holder, holding := range l.holdings[d.table] {
		if seen[holder] || !d.conflicts(holding) {
			continue
		}
		if seen[holder] = true; holder == target || holder.waiting != nil && l.leadsTo(holder.waiting, target, seen) {
			return true
		}
	}
	return false
}

// serve grants what it can of the queue.
func (l *rowLocks) serve() {
	for i := 0; i < len(l.queue); i++ {
		if d := l.queue[i]; d.granted != nil && l.grantIfFree(d, l.queue[:i]) {
			l.queue, d.locker.waiting = slices.Delete(l.queue, i, i+1), nil
			close(d.granted)
			i = -1 // Its locker may now be in the way of others.
		}
	}
}

// grantIfFree lets no demand pass the earlier ones, so that none starves. The exception is a locker for which
// others wait: to hold it back could close a circle.
func (l *rowLocks) grantIfFree(d *demand, earlier []*demand) bool {
	if d.whole || len(d.rows) > 0 || l.anyWhole(d.table) {
		for _, holding := range l.holdings[d.table] {
			if d.conflicts(holding) {
				return false
			}
		}
	}
	if d.locker.precedence == nil && slices.ContainsFunc(earlier, d.conflicts) && !l.awaited(d.locker) {
		return false
	}
	l.grant(d)
	return true
}

// anyWhole is quick, since whoever holds a whole table is its only holder.
func (l *rowLocks) anyWhole(table catalog.TableID) bool {
	for _, holding := range l.holdings[table] {
		return holding.whole
	}
	return false
}

func (l *rowLocks) awaited(k *locker) bool {
	return slices.ContainsFunc(l.queue, func(d *demand) bool {
		return d.granted != nil && k.held[d.table] != nil && d.conflicts(k.held[d.table])
	})
}

func (l *rowLocks) grant(d *demand) {
	k, holding := d.locker, d.locker.held[d.table]
	g := grant{table: d.table, first: holding == nil, taken: len(d.rows) > 0}
	if g.first {
		holding = &demand{locker: k, table: d.table}
		if l.holdings[d.table] == nil {
			l.holdings[d.table] = map[*locker]*demand{}
		}
		k.held[d.table], l.holdings[d.table][k] = holding, holding
	}
	if len(holding.rows) == 0 {
		holding.rows = d.rows
	} else {
		g.rows = d.rows
		maps.Copy(holding.rows, d.rows)
	}
	g.whole, holding.whole = d.whole && !holding.whole, d.whole || holding.whole
	k.grants, k.rows = append(k.grants, g), k.rows+len(d.rows)
}

// keepOnly gives up all but the first n grants.
func (k *locker) keepOnly(n int) {
	if n >= len(k.grants) {
		return
	}
	l := k.locks
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, g := range slices.Backward(k.grants[n:]) {
		holding := k.held[g.table]
		k.rows -= len(holding.rows)
		if g.taken && g.rows == nil {
			holding.rows = nil
		}
		for hash := range g.rows {
			delete(holding.rows, hash)
		}
		k.rows += len(holding.rows)
		if holding.whole = holding.whole && !g.whole; g.first {
			delete(k.held, g.table)
			if delete(l.holdings[g.table], k); len(l.holdings[g.table]) == 0 {
				delete(l.holdings, g.table)
			}
		}
	}
	k.grants = slices.Delete(k.grants, n, len(k.grants))
	l.serve()
}

// takePrecedence keeps later demands for a table waiting until end, and itself waits for nothing.
func (k *locker) takePrecedence(table catalog.TableID) (end func()) {
	k.locks.mutex.Lock()
	defer k.locks.mutex.Unlock()
	k.precedence = &demand{locker: k, table: table, whole: true}
	k.locks.queue = append(k.locks.queue, k.precedence)
	return func() {
		k.locks.withdraw(k.precedence)
		k.precedence = nil
	}
}
