package join

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// regular keeps its output equal to the join of all input so far: Δ(L ⋈ R) is ΔL ⋈ R or L ⋈ ΔR, a batch at a time.
type regular struct {
	*symmetric
	// ended is set for an input that will not change again. The other's rows then have nothing to wait for.
	ended   [2]bool
	closing *closing
	expiry  *state.Expiry
	// changed lists the groups whose time to live starts again at the next tick.
	changed   []state.ID
	isChanged []bool

	weights []int64
	emptied []state.ID
}

func newRegular(m *matcher) *regular {
	var keys *state.Table
	ttl := m.env.Spec.StateTTL
	if ttl != 0 {
		keys = m.env.NewTable(1)
	} else {
		keys = m.env.NewDerivedTable(0)
	}
	byRow, stride := m.condition != nil, countWord+1
	if byRow && (m.sides[left].followsMatches() || m.sides[right].followsMatches()) {
		stride = matchesWord + 1
	}
	return &regular{
		symmetric: newSymmetric(m, keys, stride, byRow),
		closing:   newClosing(m.spec.Closing, keys), expiry: state.NewExpiry(keys, 0, ttl),
	}
}

func (j *regular) Restored() {
	j.reindex()
	j.closing.restored()
	j.expiry.Restored()
}

func (j *regular) Process(input int, b *batch.Batch) error {
	probe := j.sides[input].read(b)
	j.begin(input, probe)
	j.locate()
	if err := j.probeGroups(); err != nil {
		return err
	}
	j.keepMatches()
	var certain func(int) bool
	if j.once && !j.ended[1-input] {
		certain = j.sides[input].hasNullKey
	}
	if err := j.showAlone(certain); err != nil {
		return err
	}
	if err := j.showFlipped(); err != nil {
		return err
	}
	j.dropEmptied()
	return j.out.flush()
}

// stores reports whether a side's rows must be kept. With state_ttl, only a stored row can be told from a forgotten one.
func (j *regular) stores(side int) bool {
	return !j.ended[1-side] || j.expiry != nil && j.sides[side].Retracts
}

// locate finds the group of each row of the probe, and stores the row.
func (j *regular) locate() {
	s, stores := j.sides[j.from], j.stores(j.from)
	j.probed, j.entries, j.flipped = j.probed[:0], j.entries[:0], j.flipped[:0]
	j.keys.Warm(s.keys.Hashes)
	for row, hash := range s.keys.Hashes {
		switch {
		case s.hasNullKey(row):
			j.probed = append(j.probed, 0)
		case stores:
			j.probed = append(j.probed, j.open(s.keys.At(row), hash, state.KeyGroupOf(hash)))
		default:
			j.probed = append(j.probed, j.find(s.keys.At(row), hash))
		}
	}
	if j.expiry != nil && s.Retracts {
		j.weights = j.weights[:0]
		for row := range j.probe.Len {
			j.weights = append(j.weights, j.probe.Weight(row))
		}
		j.probe.Weights = j.weights
	}
	for row, g := range j.probed {
		entry := link(0)
		if g != 0 {
			entry = j.apply(row, g.id(), stores)
		}
		j.entries = append(j.entries, entry)
	}
}

// apply changes a group by a row of the probe. It returns the row's entry if it added to one.
func (j *regular) apply(row int, g state.ID, stores bool) (entry link) {
	list, weight := &j.groups[g][j.from], j.probe.Weight(row)
	before := list.total
	if stores {
		id, applied := j.change(j.from, g, j.probe, row)
		if applied > 0 {
			entry = link(id + 1)
		}
		if j.expiry != nil && applied != weight {
			weight, j.weights[row] = applied, applied // The rest was forgotten.
		}
		j.closing.watch(g)
	} else if j.env.AdHoc {
		list.total += weight // The stored side still has to learn that it has a match.
	}
	if weight == 0 {
		j.probed[row] = 0
	} else if j.expiry != nil {
		j.noteChange(g)
	}
	if !j.byRow && (before > 0) != (list.total > 0) && j.sides[1-j.from].followsMatches() {
		j.flipped = append(j.flipped, g)
	}
	if weight <= 0 && list.total == 0 {
		j.emptied = append(j.emptied, g)
	}
	return entry
}

func (j *regular) dropEmptied() {
	slices.Sort(j.emptied)
	for _, g := range slices.Compact(j.emptied) {
		if j.isEmpty(g) {
			j.forget(g)
		}
	}
	j.emptied = j.emptied[:0]
}

func (j *regular) forget(g state.ID) {
	j.closing.cancel(g)
	j.expiry.Cancel(g)
	if int(g) < len(j.isChanged) {
		j.isChanged[g] = false
	}
	j.drop(g)
}

func (j *regular) Pace(watermarks []int64) (int64, error) {
	for side, watermark := range watermarks {
		if watermark == batch.EndOfTime && !j.ended[side] && j.mayEnd(side) {
			if err := j.end(side); err != nil {
				return 0, err
			}
		}
	}
	least := slices.Min(watermarks)
	return least, j.Advance(least)
}

// mayEnd reports whether the end of an input lets the join do without the other's rows. It does not if the input's
// rows know of their matches only by their group's total, which a restore adds up from the other's rows.
func (j *regular) mayEnd(side int) bool {
	return !j.sides[side].Retracts && (j.env.AdHoc || j.byRow || !j.sides[side].followsMatches())
}

func (j *regular) end(side int) error {
	j.ended[side] = true
	other := 1 - side
	if j.env.AdHoc {
		return j.showAllUnmatched(other)
	}
	if j.stores(other) {
		return nil
	}
	j.tables[other].DeleteAll()
	j.tables[other].nodes = nil
	if j.tables[side].Len() == 0 && j.closing == nil {
		j.keys.DeleteAll()
		j.groups, j.changed, j.isChanged = nil, nil, nil
	}
	for g := range j.keys.All() {
		if j.groups[g][other] = (rowList{}); j.isEmpty(g) {
			j.forget(g)
		}
	}
	return nil
}

func (j *regular) showAllUnmatched(side int) error {
	if !j.sides[side].showsUnmatched {
		return nil
	}
	for id := range j.tables[side].All() {
		if err := j.showIfUnmatched(side, id); err != nil {
			return err
		}
	}
	return j.out.flush()
}

// Advance frees the windows that have closed.
func (j *regular) Advance(watermark int64) error {
	for g, ok := j.closing.popDue(watermark); ok; g, ok = j.closing.popDue(watermark) {
		j.forget(g)
	}
	return nil
}

func (j *regular) Flush() error { return nil }

func (j *regular) noteChange(g state.ID) {
	if j.isChanged = state.Reach(j.isChanged, g); !j.isChanged[g] {
		j.isChanged[g] = true
		j.changed = append(j.changed, g)
	}
}

func (j *regular) Tick(now int64) error {
	for _, g := range j.changed {
		if j.isChanged[g] {
			j.isChanged[g] = false
			j.expiry.Changed(g, now)
		}
	}
	j.changed = j.changed[:0]
	for g, ok := j.expiry.PopDue(now); ok; g, ok = j.expiry.PopDue(now) {
		j.forget(g)
	}
	return nil
}

func (j *regular) NextTick() int64 { return j.expiry.Next() }

func (j *regular) Waits(wait state.Wait) { j.closing.waits(wait) }
