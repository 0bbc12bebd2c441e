package state

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// margin is how far state that cannot spill may pass its budget. It lets the smallest budget hold a batch of keys.
const margin = 8 << 20

// A Budget is the memory that some subtasks share. It is safe for concurrent use.
//
// Resident state may fill three quarters of it. Past that the largest operators are told to spill, and those that have
// spilled work in the last quarter. If what cannot spill passes the whole and the margin, its largest holder must fail.
type Budget struct {
	limit int64
	// dir is where state spills to.
	dir   string
	files vfs.FS

	// movable and fixed add up those of the accounts, and spillers counts the operators that have spilled.
	movable, fixed, spillers atomic.Int64
	// lent is taken by snapshots on their way to storage.
	lent atomic.Int64

	mu       sync.Mutex
	accounts []*account
}

// NewBudget returns a budget whose state spills to folders of its own inside dir.
func NewBudget(bytes int64, dir string) *Budget {
	return &Budget{limit: bytes, dir: dir, files: vfs.Default}
}

// Share returns a separate budget of one nth the size.
func (b *Budget) Share(n int) *Budget { return NewBudget(b.limit/int64(n), b.dir) }

func (b *Budget) residentLimit() int64 { return b.limit - b.limit/4 }

// workspace returns what one operator that has spilled may use.
func (b *Budget) workspace() int64 { return b.limit / 4 / max(1, b.spillers.Load()) }

// An account is what one operator of one subtask is charged.
type account struct {
	// movable bytes would leave memory if the operator spilled, and fixed bytes would not.
	movable, fixed atomic.Int64
	// pressed tells the operator to spill. Wake makes an idle subtask look at that, and at whether it must fail.
	pressed atomic.Bool
	wake    func()
}

func (b *Budget) open(a *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts = append(b.accounts, a)
}

func (b *Budget) close(a *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.movable.Add(-a.movable.Swap(0))
	b.fixed.Add(-a.fixed.Swap(0))
	b.accounts = slices.DeleteFunc(b.accounts, func(other *account) bool { return other == a })
}

// charge sets what an account holds, and reports whether it may go on.
func (b *Budget) charge(a *account, movable, fixed int64) bool {
	if a.movable.Load() != movable || a.fixed.Load() != fixed {
		b.movable.Add(movable - a.movable.Swap(movable))
		b.fixed.Add(fixed - a.fixed.Swap(fixed))
	}
	if b.room() >= 0 {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.press(a)
	if b.fixed.Load()-margin <= b.limit {
		return true
	}
	largest := a
	for _, other := range b.accounts {
		if other.fixed.Load() > largest.fixed.Load() {
			largest = other
		}
	}
	if largest != a {
		largest.wake()
	}
	return largest != a
}

// room returns how much more state may be resident.
func (b *Budget) room() int64 { return b.residentLimit() - b.movable.Load() - b.fixed.Load() }

// press tells the largest operators to spill, until the rest fit. It spares those too small to be worth a database.
func (b *Budget) press(caller *account) {
	excess := -b.room()
	for _, a := range b.accounts {
		if a.pressed.Load() {
			excess -= a.movable.Load()
		}
	}
	for excess > 0 {
		var largest *account
		most := b.limit / 1024
		for _, a := range b.accounts {
			if movable := a.movable.Load(); movable > most && !a.pressed.Load() {
				largest, most = a, movable
			}
		}
		if largest == nil {
			return
		}
		if largest.pressed.Store(true); largest != caller {
			largest.wake()
		}
		excess -= most
	}
}
