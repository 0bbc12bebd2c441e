package session

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// A fate is what a statement has done so far with a primary key.
type fate uint8

const (
	untouched fate = iota
	// contested keys wait in the queue to learn whether DO UPDATE's condition holds.
	contested
	// written keys are those of rows that the statement inserted or updated.
	written
	// vacated keys were given up by an update, and are free again.
	vacated
)

// An upsert runs INSERT … ON CONFLICT. It works a batch at a time, yet treats a key that comes twice
// as PostgreSQL does, which takes rows one by one.
type upsert struct {
	onConflict *statement.OnConflict
	fates      map[string]fate
	keys       rowcode.Keys

	// proposed is the present batch, and existing holds the table's rows for its keys.
	proposed, existing *batch.Batch
	// The queue: row queuedExisting[i] of existing meets row queuedProposed[i] of proposed.
	queuedExisting, queuedProposed []int32
}

func newUpsert(onConflict *statement.OnConflict) *upsert {
	return &upsert{onConflict: onConflict, fates: map[string]fate{}}
}

func (u *upsert) propose(w *writer, proposed *batch.Batch) error {
	existing, matched, err := w.view.Lookup(w.ctx, w.table.ID, proposed)
	if err != nil {
		return err
	}
	u.proposed, u.existing = proposed, existing
	u.keys.Encode(proposed, w.table.Key)
	var fresh []int32
	for row := range int32(proposed.Len) {
		key := u.keys.At(int(row))
		if u.fates[string(key)] == contested {
			if err := u.updateQueued(w); err != nil {
				return err
			}
		}
		match, exists := slices.BinarySearch(matched, row)
		switch fate := u.fates[string(key)]; {
		case fate == vacated || fate == untouched && !exists:
			u.fates[string(key)], fresh = written, append(fresh, row)
		case u.onConflict.Update == nil:
		case fate == written:
			return sql.Errorf(sql.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
				WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
		default:
			u.fates[string(key)] = contested
			u.queuedExisting, u.queuedProposed = append(u.queuedExisting, int32(match)), append(u.queuedProposed, row)
		}
	}
	if err := u.updateQueued(w); err != nil || len(fresh) == 0 {
		return err
	}
	return w.insert(pick(proposed, fresh))
}

// updateQueued runs DO UPDATE on the queue, and empties it.
func (u *upsert) updateQueued(w *writer) error {
	if len(u.queuedProposed) == 0 {
		return nil
	}
	pairs := &batch.Batch{
		Len:  len(u.queuedProposed),
		Cols: slices.Concat(pick(u.existing, u.queuedExisting).Cols, pick(u.proposed, u.queuedProposed).Cols),
	}
	for _, row := range u.queuedProposed {
		delete(u.fates, string(u.keys.At(int(row))))
	}
	u.queuedExisting, u.queuedProposed = u.queuedExisting[:0], u.queuedProposed[:0]
	return w.engine.evaluate(w.ctx, u.onConflict.Update, withRows{w.tables, u.onConflict.Pairs, scan.Batch(pairs)}, func(updated *batch.Batch) error {
		before, after := halves(updated)
		u.mark(before, w.table.Key, vacated)
		u.mark(after, w.table.Key, written)
		return w.replace(updated)
	})
}

func (u *upsert) mark(rows *batch.Batch, key []int, f fate) {
	var keys rowcode.Keys
	keys.Encode(rows, key)
	for row := range rows.Len {
		if u.fates[string(keys.At(row))] != written {
			u.fates[string(keys.At(row))] = f
		}
	}
}

func pick(from *batch.Batch, rows []int32) *batch.Batch {
	picked := batch.New(from.Types())
	picked.AppendRows(from, rows)
	return picked
}
