package store

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	// An expiry may rewrite a whole table, so the next waits a second for each expiryBytesPerSecond of it,
	// but no longer than an hour or an eighth of the retention.
	expiryBytesPerSecond = 1 << 20
	longestExpiryPause   = time.Hour
	pausesPerRetention   = 8
)

var rejectedRetention = &catalog.Retention{
	Column: table.Rejected().ColumnIndex("rejected_at"), Micros: (7 * 24 * time.Hour).Microseconds(),
}

// retention is nil for a table that keeps its rows for ever.
func (d definition) retention() *catalog.Retention {
	if d.Rejected {
		return rejectedRetention
	}
	return d.Desc.Retention
}

// An expiry drops the rows whose time is before its cutoff. A row with no time stays.
// It is part of a fold and leaves the log alone, so readers get every insert and hear of no drop.
type expiry struct {
	catalog.Retention
	cutoff int64
}

// dueExpiry returns nil unless t has rows past its retention, and it is time to drop them.
func (t *tableState) dueExpiry(now time.Time) *expiry {
	retention := t.retention()
	if retention == nil {
		return nil
	}
	e := &expiry{*retention, now.UnixMicro() - retention.Micros}
	pause := min(time.Duration(t.totals.bytes/expiryBytesPerSecond)*time.Second, longestExpiryPause,
		time.Duration(retention.Micros/pausesPerRetention)*time.Microsecond)
	if t.totals.oldest >= e.cutoff || now.Sub(t.base().expiredAt).Abs() < pause || !e.allowed(t, t.changed) {
		return nil
	}
	return e
}

// allowed reports whether t may be given an expired base as of seq. A snapshot must be the same each time it is read,
// and ALTER may have changed the retention since the fold began.
func (e *expiry) allowed(t *tableState, seq table.Seq) bool {
	for _, r := range t.readers {
		if r.Snapshot && r.Seq >= seq {
			return false
		}
	}
	return t.retention() != nil && *t.retention() == e.Retention
}

// reach reports whether the expiry drops some rows of a piece, or may, and whether it drops them all.
func (e *expiry) reach(p *piece) (some, all bool) {
	if e == nil {
		return false, false
	}
	bound := segment.BoundOf(p.Bounds, e.Column)
	return bound.Min < e.cutoff, bound.Max < e.cutoff && !bound.Nulls
}

// sift takes the expired rows of b out of left.
func (e *expiry) sift(b *batch.Batch, left *survivors) {
	times := b.Cols[e.Column]
	left.narrow(b.Len, func(row int) bool { return times.IsNull(row) || times.Ints[row] >= e.cutoff })
}

// oldestIn returns the least time of a piece by which the table's rows expire.
func (d definition) oldestIn(p *piece) int64 {
	if retention := d.retention(); retention != nil {
		return segment.BoundOf(p.Bounds, retention.Column).Min
	}
	return math.MaxInt64
}

// mayLackRetracted reports whether a retraction may match no row, because that has been dropped.
func (t *tableState) mayLackRetracted() bool { return t.Rejected || t.base().Expired }

// RefuseIfExpired makes Commit fail with refusal if retention has ever dropped rows of the table.
func (tx *Tx) RefuseIfExpired(id catalog.TableID, refusal error) {
	tx.step(func(d *draft) error {
		if t := d.tables[id]; t != nil && t.base().Expired {
			return refusal
		}
		return nil
	})
}

// A vintage tells whether a table has since dropped rows, and whether it has gained readers.
type vintage struct {
	expiredAt time.Time
	joined    int
}

// refuseIfOutdated keeps a new reader from being sent the retraction of a row that had expired before it came.
// A workspace cannot hold up expiry instead, since it may be idle for days.
func (tx *Tx) refuseIfOutdated(id catalog.TableID, then vintage) {
	tx.step(func(d *draft) error {
		if t := d.tables[id]; t != nil && t.joined != then.joined && !t.base().expiredAt.Equal(then.expiredAt) {
			return sql.Errorf(sql.SerializationFailure, "could not serialize access: table %q has both dropped expired rows and gained a reader", t.Desc.Name).
				WithHint("Run the transaction again.")
		}
		return nil
	})
}

// watchClock wakes the tables whose rows have grown too old, which no commit would announce.
func (s *Store) watchClock() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		for id, t := range s.keeper.present().tables {
			if t.dueExpiry(s.options.now()) != nil {
				s.compactor.wake(id)
			}
		}
	}
}
