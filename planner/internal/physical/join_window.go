package physical

import (
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

// findWindow looks for a key that is a window's bound on both sides, and puts the one that closes soonest first.
func (j *joining) findWindow() bool {
	for i, key := range j.keys {
		left, leftIsBound := j.in[0].bounds[key.column(0)]
		right, rightIsBound := j.in[1].bounds[key.column(1)]
		after := max(left.after, right.after)
		if leftIsBound && rightIsBound && (j.spec.Closing == nil || after < j.spec.Closing.After) {
			j.spec.Closing = &jobgraph.Closing{After: after}
			j.keys[0], j.keys[i] = key, j.keys[0]
		}
	}
	return j.spec.Closing != nil
}

// planWindow describes a window join. Only a side that is never padded keeps its bounds, since NULL names no window.
func (j *joining) planWindow(emitUpdates bool) {
	j.spec.Once = !emitUpdates
	j.out.AppendOnly = j.spec.Once || j.onlyAdds()
	j.out.eventTimes, j.out.bounds = map[int]origins{}, map[int]bound{}
	for side, in := range j.in {
		if j.pads(side) || side == 1 && !j.emitsRight() {
			continue
		}
		key := j.keys[0].column(side)
		closes := in.bounds[key]
		if closes.after != j.spec.Closing.After || !fixesWindowEnd(closes) {
			closes.after = j.spec.Closing.After
			j.out.bounds[key] = closes
			continue
		}
		for id, b := range in.bounds {
			if b.window != closes.window {
				continue
			}
			j.out.bounds[id] = b
			if sources := in.eventTimes[id]; sources != nil {
				j.out.eventTimes[id] = sources
			}
		}
	}
}

// fixesWindowEnd reports whether a bound closes just when the window of each of its rows ends.
// The start of a CUMULATE window, for one, is shared by windows that end sooner.
func fixesWindowEnd(b bound) bool {
	w := b.window
	return b.after <= jobgraph.WindowTimeLag || (w.Kind == logical.Tumble || w.Kind == logical.Hop) && b.after == w.Size
}
