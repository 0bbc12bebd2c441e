package physical

import (
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

// AgeColumn returns the place of the column that best tells a row's age, or -1: an event time,
// or else the bound of a window that is nearest to its end.
func (s Stream) AgeColumn() int {
	best := s.EventTime()
	if best >= 0 {
		return best
	}
	for position, c := range s.Columns {
		if b, ok := s.bounds[c.ID]; ok && (best < 0 || b.after < s.bounds[s.Columns[best].ID].after) {
			best = position
		}
	}
	return best
}

// Closing returns a column that says exactly when a row's window closes, or nil.
// A start does not, if windows differ in length.
func (s Stream) Closing() (best *jobgraph.Closing) {
	for position, c := range s.Columns {
		b, ok := s.bounds[c.ID]
		if !ok || best != nil && best.After <= b.after {
			continue
		}
		w := b.window
		if b.after <= jobgraph.WindowTimeLag || w.Kind != logical.Cumulate && w.SizeMonths == 0 && w.Zone == "" {
			best = &jobgraph.Closing{Key: position, After: b.after}
		}
	}
	return best
}
