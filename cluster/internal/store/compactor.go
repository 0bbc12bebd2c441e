package store

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	// A few tables are compacted at once, so that a long fold does not hold up a small, busy table.
	concurrentCompactions = 4

	// A table is folded once it has one retraction for this many rows, or their bytes are in like proportion.
	// Each retraction thus pays for copying a fixed number of rows.
	rowsPerRetraction = 4
	// A scan holds all retractions in memory, so this many bytes of them force a fold whatever the table's size.
	maxRetractionBytes = 128 << 20
)

// The compactor runs a goroutine for each table that has grown, which ends when nothing is left to do.
type compactor struct {
	store *Store
	slots *semaphore.Weighted

	mutex sync.Mutex
	// again has an entry for each table being compacted, which is true if it has grown since that began.
	again map[catalog.TableID]bool
}

func newCompactor(s *Store) *compactor {
	return &compactor{store: s, slots: semaphore.NewWeighted(concurrentCompactions), again: map[catalog.TableID]bool{}}
}

// noteGrowth wakes a table a few times for each pack's worth of commits. To look at a table costs its whole log.
func (c *compactor) noteGrowth(before, after *tableState) {
	step := max(c.store.options.packBytes/4, 1)
	if after != nil && (before == nil || before.logCost/step != after.logCost/step) {
		c.wake(after.Desc.ID)
	}
}

func (c *compactor) wake(id catalog.TableID) {
	if c.store.options.manual {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, running := c.again[id]
	if c.again[id] = true; !running {
		c.store.background.Go(func() {
			for c.takeTurn(id) {
				c.store.retry(fmt.Sprintf("compacting table %d", id), contain.Task(func() error { return c.compact(c.store.life, id) }))
			}
		})
	}
}

func (c *compactor) takeTurn(id catalog.TableID) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.again[id] {
		delete(c.again, id)
		return false
	}
	c.again[id] = false
	return true
}

// compact does all that is due. One goroutine at a time may call it for a table.
func (c *compactor) compact(ctx context.Context, id catalog.TableID) error {
	// A fold that fails, perhaps on a damaged segment, must not leave small commits to pile up.
	var foldErr error
	for {
		folded := false
		if foldErr == nil {
			folded, foldErr = c.step(ctx, id, c.store.foldIfDue)
		}
		packed, err := c.step(ctx, id, c.store.packIfDue)
		if err != nil {
			return err
		}
		if !folded && !packed {
			return foldErr
		}
	}
}

// A rewrite prepares a change to t in objects of out, and returns the step that installs it, or nil if none is due.
type rewrite func(ctx context.Context, t *tableState, out *scratch) (install func(*draft), err error)

func (c *compactor) step(ctx context.Context, id catalog.TableID, prepare rewrite) (done bool, err error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer c.slots.Release(1)
	state, release := c.store.keeper.pin(nil)
	defer release()
	t := state.tables[id]
	if t == nil {
		return false, nil
	}
	out := &scratch{store: c.store}
	defer out.release()
	install, err := prepare(ctx, t, out)
	if install == nil || err != nil {
		return false, err
	}
	if t.retention() != nil {
		// An exclusive transaction counts on its rows to stay.
		if err := t.locks.table.Acquire(ctx, shared); err != nil {
			return false, err
		}
		defer t.locks.table.Release(shared)
	}
	step := func(d *draft) error { install(d); return nil }
	_, err = c.store.submit(ctx, &request{steps: []func(*draft) error{step}, compaction: true})
	return err == nil, err
}
