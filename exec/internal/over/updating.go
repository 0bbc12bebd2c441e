package over

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
)

// updating keeps every row with what it shows, and at each Flush computes again the rows that changes can reach.
type updating struct {
	*engine
	changes []change
	changed partition.Marks
	runs    []run
	value   []byte
}

type change struct{ owner, item state.ID }

// An item's value is empty if it shows nothing yet. Otherwise it starts with one of these.
const (
	// showsResults is followed by their exact form.
	showsResults = iota
	// showsFailure is followed by the SQLSTATE and the message with which the row was rejected.
	showsFailure
)

const sqlStateBytes = 5

func (u *updating) Process(_ int, b *batch.Batch) error {
	for row, owner := range u.Assign(b) {
		u.change(owner, u.codec.Encode(b, row), b.Weight(row), u.note)
	}
	return nil
}

func (u *updating) note(owner, item state.ID) {
	if u.changed.Mark(item) {
		u.changes = append(u.changes, change{owner, item})
	}
}

func (u *updating) Flush() error {
	u.changed.Clear()
	slices.SortFunc(u.changes, func(a, b change) int { return cmp.Compare(a.owner, b.owner) })
	for from, to := 0, 0; from < len(u.changes); from = to {
		for to < len(u.changes) && u.changes[to].owner == u.changes[from].owner {
			to++
		}
		if err := u.update(u.changes[from].owner, u.changes[from:to]); err != nil {
			return err
		}
	}
	u.changes = u.changes[:0]
	return u.out.Flush()
}

func (u *updating) isOut(item state.ID) bool { return len(u.rows.Value(item)) > 0 }

func (u *updating) update(owner state.ID, changes []change) error {
	u.open(owner)
	u.findRuns(changes)
	for _, c := range changes {
		if u.rows.Count(c.item) == 0 {
			if err := u.show(c.item, -1); err != nil {
				return err
			}
			u.remove(c.item)
		}
	}
	if u.total == 0 {
		u.forget(owner)
		return nil
	}
	slices.SortFunc(u.runs, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	return u.refreshRuns()
}

func (u *updating) findRuns(changes []change) {
	// With changes this dense, finding their reach would cost more than it can save.
	const dense = 4
	if u.runs = u.runs[:0]; int64(dense*len(changes)) >= u.total {
		u.runs = append(u.runs, run{to: u.total})
		return
	}
	for _, c := range changes {
		if count := u.rows.Count(c.item); count > 0 != u.isOut(c.item) {
			position := u.rows.Rank(c.item)
			u.runs = append(u.runs, run{from: position, to: position + count})
			for _, call := range u.calls {
				u.runs = append(u.runs, call.reach(position, c.item))
			}
		}
	}
}

func (u *updating) refreshRuns() error {
	position, lastSame := int64(0), int64(-1)
	for _, r := range u.runs {
		position = max(position, r.from)
		for ; position < u.total && (position < r.to || r.spreads && lastSame < r.to); position++ {
			same, err := u.refresh(position)
			if err != nil {
				return err
			}
			if same {
				lastSame = position
			}
		}
	}
	return nil
}

// refresh brings a row's output up to date, and reports whether it had the same results before.
func (u *updating) refresh(position int64) (same bool, err error) {
	item, results, failure := u.compute(position)
	if failure == nil {
		u.value = append(append(u.value[:0], showsResults), results...)
	} else {
		u.value = append(append(append(u.value[:0], showsFailure), failure.Code...), failure.Message...)
	}
	if bytes.Equal(u.value, u.rows.Value(item)) {
		return failure == nil, nil
	}
	if err := u.show(item, -1); err != nil {
		return false, err
	}
	u.items.SetValue(item, u.value)
	return false, u.show(item, 1)
}

// show emits or withdraws what an item's value says.
func (u *updating) show(item state.ID, weight int64) error {
	switch value := u.rows.Value(item); {
	case len(value) == 0:
		return nil
	case value[0] == showsResults:
		return u.out.Add(u.encoded(item), value[1:], weight)
	default:
		return u.reject(item, &sql.Error{Code: sql.Code(value[1:][:sqlStateBytes]), Message: string(value[1+sqlStateBytes:])}, weight)
	}
}

func (u *updating) Advance(watermark int64) error {
	if !u.EndsAny(watermark) {
		return nil
	}
	if err := u.Flush(); err != nil {
		return err
	}
	for owner := range u.Closed(watermark) {
		u.forget(owner)
	}
	return nil
}

func (u *updating) Tick(now int64) error {
	for owner := range u.Expired(now) {
		u.forget(owner)
	}
	return nil
}
