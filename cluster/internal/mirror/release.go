package mirror

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// releaseWait bounds one try at dropping a slot, whose server may be gone for good.
	releaseWait = 10 * time.Second
	// The tries go on in the background, at most releaseRetry apart, until giveUpAfter.
	releaseRetry = time.Minute
	giveUpAfter  = 7 * 24 * time.Hour
)

// Release stops the mirrors of a query that was dropped, or never stored, and drops their tables and slots.
// It returns a warning for each slot that is left for later.
func (k *Keeper) Release(identity string) (warnings []*sql.Error) {
	k.mu.Lock()
	mirrors := k.mirrors[identity]
	delete(k.mirrors, identity)
	k.mu.Unlock()
	for _, m := range mirrors {
		if m.stop != nil {
			m.stop()
		}
		m.closeSnapshot()
		if m.plan.restored(k.store) {
			warnings = append(warnings, sql.Errorf(sql.Warning, "replication slot %q is left in PostgreSQL, because the query was restored from a backup", m.plan.Capture.Slot).
				WithDetail("The original query may still need it. If not, it retains WAL for nothing.").WithHint("%s", m.plan.byHand()))
		}
		p, err := k.release(k.life, m.stored())
		if err == nil {
			continue
		}
		k.releaseLater(p, time.Second)
		warnings = append(warnings, sql.Errorf(sql.Warning, "replication slot %q is left in PostgreSQL, and retains WAL there: %v", p.Capture.Slot, err).
			WithDetail("The query is dropped. Dropping the slot is tried again for 7 days, and millrace.replication_slots lists it until then.").
			WithHint("%s", p.byHand()))
	}
	return warnings
}

func (p *plan) byHand() string {
	return fmt.Sprintf(`To drop it now, run SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION IF EXISTS %[1]s; there.`, p.Capture.Slot)
}

// release returns the plan as it is now stored.
func (k *Keeper) release(ctx context.Context, p *plan) (*plan, error) {
	if p.Dropped.IsZero() {
		dropped, err := p.dropTables(ctx, k.store)
		if err != nil {
			return p, err
		}
		p = dropped
	}
	trying, cancel := context.WithTimeout(ctx, releaseWait)
	defer cancel()
	var err error
	if !p.restored(k.store) {
		err = p.Capture.Release(trying)
	}
	if err != nil {
		if ctx.Err() != nil || time.Since(p.Dropped) < giveUpAfter {
			return p, err
		}
		k.logger.Error("gave up on dropping a replication slot, which must be dropped by hand", "slot", p.Capture.Slot, "error", err)
	}
	tx := k.store.Begin()
	tx.DeleteRecord(p.key())
	tx.DeleteRecord(p.restoredKey())
	_, err = tx.Commit(ctx)
	return p, err
}

func (k *Keeper) releaseLater(p *plan, delay time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.spawn(func(ctx context.Context) {
		for ; sleep(ctx, delay); delay = min(2*delay+time.Second, releaseRetry) {
			var err error
			if p, err = k.release(ctx, p); err == nil {
				k.logger.Info("done with the replication slot of a dropped query", "query", p.Query, "slot", p.Capture.Slot)
				return
			}
		}
	})
}
