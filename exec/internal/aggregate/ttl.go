package aggregate

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// Tick serves state_ttl. A group that is forgotten leaves its result standing, and starts afresh with its next row.
func (r *results) Tick(now int64) error {
	for _, c := range r.changed {
		r.expiry.Changed(c.id, now)
	}
	for id, due := r.expiry.PopDue(now); due; id, due = r.expiry.PopDue(now) {
		r.forget(id)
	}
	return nil
}

func (r *results) NextTick() int64 { return r.expiry.Next() }

// A ledger counts the rows of each group, by the columns that the calls read. Under state_ttl it tells
// the retraction of a row that was forgotten, which would otherwise corrupt the group's successor.
type ledger struct {
	*members
	columns []int

	cols    []*batch.Vector
	key     []byte
	weights []int64
}

func newLedger(g *groups) *ledger {
	l := &ledger{members: g.newMembers(1)}
	for _, c := range g.calls {
		l.columns = append(l.columns, c.Columns()...)
	}
	slices.Sort(l.columns)
	l.columns = slices.Compact(l.columns)
	return l
}

// admit returns the weights of b, less the retractions that match no row.
func (l *ledger) admit(g *groups, b *batch.Batch) []int64 {
	l.cols, l.weights = l.cols[:0], l.weights[:0]
	for _, column := range l.columns {
		l.cols = append(l.cols, b.Cols[column])
	}
	for row, id := range g.ids {
		l.key = rowcode.AppendExact(l.key[:0], l.cols, row)
		item := l.upsert(id, l.key)
		copies := &l.words(item)[0]
		weight := max(b.Weight(row), -int64(*copies))
		if *copies += uint64(weight); *copies == 0 {
			l.remove(id, item)
		} else {
			l.items.Touch(item)
		}
		l.weights = append(l.weights, weight)
	}
	return l.weights
}
