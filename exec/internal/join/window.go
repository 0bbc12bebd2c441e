package join

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// A closing knows when the watermark ends each group, whose key starts with a bound of its window.
// A nil closing ends none.
type closing struct {
	keys    *state.Table
	after   int64
	timers  state.Timers
	watched []bool
	bound   []*batch.Vector
}

func newClosing(spec *jobgraph.Closing, keys *state.Table) *closing {
	if spec == nil {
		return nil
	}
	return &closing{keys: keys, after: spec.After, bound: []*batch.Vector{batch.NewVector(types.Of(types.Timestamp))}}
}

func (c *closing) restored() {
	if c != nil {
		for g := range c.keys.All() {
			c.watch(g)
		}
	}
}

// watch sets a group's timer, unless it has one.
func (c *closing) watch(g state.ID) {
	if c == nil {
		return
	}
	if c.watched = state.Reach(c.watched, g); c.watched[g] {
		return
	}
	c.watched[g] = true
	bound, at := c.bound[0], int64(batch.EndOfTime)
	bound.Reset()
	if rowcode.Decode(c.keys.Key(g), c.bound); !bound.IsNull(0) {
		at = plus(bound.Ints[0], c.after)
	}
	c.timers.Set(g, at)
}

// cancel must be called before a group is dropped.
func (c *closing) cancel(g state.ID) {
	if c != nil {
		c.watched[g] = false
		c.timers.Cancel(g)
	}
}

func (c *closing) popDue(watermark int64) (state.ID, bool) {
	if c == nil {
		return 0, false
	}
	return c.timers.PopDue(watermark)
}

func (c *closing) waits(wait state.Wait) {
	if c != nil {
		c.timers.Each(c.keys, state.Watermark, 0, wait)
	}
}

// windowed only stores its input, and joins the rows of a key once, when the watermark closes their window.
type windowed struct {
	*symmetric
	closing *closing
	// due holds the groups being closed, and lefts those of their left rows that are not yet joined.
	due   []state.ID
	lefts *batch.Batch
}

func newWindowed(m *matcher) *windowed {
	keys := m.env.NewDerivedTable(0)
	return &windowed{
		symmetric: newSymmetric(m, keys, matchesWord+1, m.condition != nil),
		closing:   newClosing(m.spec.Closing, keys), lefts: newBatch(m.sides[left].columns),
	}
}

func (j *windowed) Restored() {
	j.reindex()
	j.closing.restored()
}

func (j *windowed) Process(input int, b *batch.Batch) error {
	s := j.sides[input]
	rows := s.read(b)
	for row, hash := range s.keys.Hashes {
		var g state.ID
		switch {
		case !s.hasNullKey(row):
			g = j.open(s.keys.At(row), hash, state.KeyGroupOf(hash)).id()
		case s.showsUnmatched:
			g = j.openApart(input, s.keys.At(row), state.KeyGroupOf(hash))
		default:
			continue
		}
		j.closing.watch(g)
		if j.change(input, g, rows, row); j.isEmpty(g) {
			j.closing.cancel(g)
			j.drop(g)
		}
	}
	return nil
}

func (j *windowed) Advance(watermark int64) error {
	j.due = j.due[:0]
	for g, ok := j.closing.popDue(watermark); ok; g, ok = j.closing.popDue(watermark) {
		j.due = append(j.due, g)
	}
	if err := j.joinDue(); err != nil {
		return err
	}
	for _, g := range j.due {
		for id := range j.members(right, g) {
			if err := j.showIfUnmatched(right, id); err != nil {
				return err
			}
		}
		j.closing.cancel(g)
		j.drop(g)
	}
	return j.out.flush()
}

func (j *windowed) joinDue() error {
	t := &j.tables[left]
	for _, g := range j.due {
		if j.groups[g][right].first == 0 && !j.sides[left].showsUnmatched {
			continue
		}
		for id := range j.members(left, g) {
			appendStored(j.lefts, t.row(id), t.count(id))
			if j.probed = append(j.probed, link(g+1)); j.lefts.Full(j.env.BatchRows) {
				if err := j.joinLefts(); err != nil {
					return err
				}
			}
		}
	}
	return j.joinLefts()
}

func (j *windowed) joinLefts() error {
	j.begin(left, j.lefts)
	err := j.probeGroups()
	if err == nil {
		err = j.showAlone(nil)
	}
	j.lefts.Reset()
	j.probed, j.flipped = j.probed[:0], j.flipped[:0]
	return err
}

func (j *windowed) Flush() error { return nil }

func (j *windowed) Held() (groups, nextClose int64) {
	return int64(j.closing.timers.Len()), j.closing.timers.Next()
}

func (j *windowed) Waits(wait state.Wait) { j.closing.waits(wait) }
