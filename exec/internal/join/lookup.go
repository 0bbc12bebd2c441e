package join

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// lookup joins each left row with the present version of its key, and never revises the result. Inputs have no order
// between barriers, so until the right input has ended a left row waits: for the next barrier, by which every change
// committed before it has come, or for that end. At the barrier both sides are replayed in the order of their commits.
type lookup struct {
	*matcher
	// store holds the right's versions, and the waiting left rows. The timeWord of those is their own watermark,
	// and their commitWord how far their commit is before the last possible.
	*store
	// waiting orders the left rows by their commits. Those from elsewhere than a table's log come last.
	waiting state.Timers
	// later holds the right's changes until the barrier, once they are known to be no part of its snapshot.
	later        []*batch.Batch
	laterBytes   int
	pastSnapshot bool
	// stash takes the rows of later when the state spills. It is empty at every barrier.
	stash *state.Table
	// met is set if left rows can be retracted. Its keys are left rows, and each has, as rows of the right side,
	// the versions that it met.
	met    *store
	loaded bool
	// watermark is the left's as of the last time that no row waited.
	watermark int64

	// lefts holds the rows about to be joined, each with its version.
	lefts    *batch.Batch
	versions [][]byte
	key      []byte
}

func newLookup(m *matcher) *lookup {
	l, r := m.sides[left], m.sides[right]
	j := &lookup{
		matcher: m, store: newStore(m.env, m.env.NewDerivedTable(0), timedStride, [2]bool{l.Retracts, r.Retracts}),
		watermark: batch.NoWatermark, lefts: newBatch(l.columns), pastSnapshot: m.env.Ticked != 0,
	}
	if l.Retracts {
		j.met = newStore(m.env, m.env.NewDerivedTable(0), countWord+1, [2]bool{})
		j.keyMet()
	}
	j.stash = m.env.NewTable(stashStride)
	return j
}

func (j *lookup) Restored() {
	j.reindex()
	for id := range j.tables[left].All() {
		j.waiting.Set(id, math.MaxInt64-j.tables[left].word(id, commitWord))
	}
	j.unstash()
	if j.met != nil {
		j.met.reindex()
	}
}

func (j *lookup) Process(input int, b *batch.Batch) error {
	if input == right {
		j.pastSnapshot = j.pastSnapshot || slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight < 0 })
		if j.pastSnapshot && j.spec.AsOf == jobgraph.AsOfBarrier {
			j.later, j.laterBytes = append(j.later, b.Clone()), j.laterBytes+b.Size()
			return nil
		}
		return j.changeVersions(b, false)
	}
	rows := j.sides[left].read(b)
	switch {
	case j.loaded && j.met == nil:
		return j.joinAtOnce(b, rows)
	default:
		return j.hold(b, rows)
	}
}

// changeVersions keeps one row for each key of a table that only grows: that of the latest time, or else the last.
// In a replay, the left rows of earlier commits go first.
func (j *lookup) changeVersions(b *batch.Batch, replay bool) error {
	s, t := j.sides[right], &j.tables[right]
	rows := s.read(b)
	for row, hash := range s.keys.Hashes {
		if commit, known := commitOf(b, row); replay && known && j.waiting.Next() < commit {
			if err := j.release(commit - 1); err != nil {
				return err
			}
		}
		if s.hasNullKey(row) {
			continue
		}
		g, at := j.open(s.keys.At(row), hash, state.KeyGroupOf(hash)).id(), int64(batch.NoWatermark)
		if s.Retracts {
			if j.change(right, g, rows, row); j.isEmpty(g) {
				j.drop(g)
			}
			continue
		}
		if s.EventTime != nil && !b.Cols[*s.EventTime].IsNull(row) {
			at = b.Cols[*s.EventTime].Ints[row]
		}
		if present := j.groups[g][right].last; present != 0 {
			if t.word(present.id(), timeWord) > at {
				continue
			}
			j.remove(right, present.id())
		}
		id, _ := j.change(right, g, rows, row)
		t.setWord(id, timeWord, at)
	}
	return nil
}

// commitOf returns the commit that wrote a row of a stored or sink table. The positions of other rows are in splits.
func commitOf(b *batch.Batch, row int) (int64, bool) {
	if len(b.Positions) == 0 || b.Source == "" || b.Split != "" || b.Positions[row] == batch.NoPosition {
		return math.MaxInt64, false
	}
	return b.Positions[row], true
}

func (j *lookup) versionOf(g link) []byte {
	if g == 0 || j.groups[g.id()][right].last == 0 {
		return nil
	}
	return j.tables[right].row(j.groups[g.id()][right].last.id())
}

func (j *lookup) joinAtOnce(b, rows *batch.Batch) error {
	keys := &j.sides[left].keys
	for row, hash := range keys.Hashes {
		j.versions = append(j.versions, j.versionOf(j.find(keys.At(row), hash)))
	}
	rows.Watermarks = b.Watermarks
	return j.answer(rows)
}

// hold stores left rows. A retraction takes a row that still waits, or else takes back a result.
func (j *lookup) hold(b, rows *batch.Batch) error {
	keys := &j.sides[left].keys
	for row, hash := range keys.Hashes {
		g := j.open(keys.At(row), hash, state.KeyGroupOf(hash)).id()
		id, applied := j.change(left, g, rows, row)
		if applied > 0 {
			watermark := int64(batch.NoWatermark)
			if len(b.Watermarks) > 0 {
				watermark = b.Watermarks[row]
			}
			j.tables[left].setWord(id, timeWord, watermark)
			commit, _ := commitOf(b, row)
			j.tables[left].setWord(id, commitWord, math.MaxInt64-commit)
			j.waiting.Set(id, commit)
		} else if applied < 0 && j.tables[left].Len() < j.waiting.Len() {
			j.waiting.Cancel(id)
		}
		if j.isEmpty(g) {
			j.drop(g)
		}
		if answered := applied - rows.Weight(row); answered > 0 {
			j.key = rowcode.AppendExact(j.key[:0], rows.Cols, row)
			j.takeBack(j.key, answered)
		}
	}
	return j.answer(j.lefts)
}

// takeBack queues the retraction of a left row with the very versions that it met.
func (j *lookup) takeBack(row []byte, count int64) {
	g, t := j.met.find(row, rowcode.Hash(row)), &j.met.tables[right]
	if g == 0 {
		return
	}
	for count > 0 && !j.met.isEmpty(g.id()) {
		id := j.met.groups[g.id()][right].last.id()
		taken := min(count, t.count(id))
		j.queue(row, -taken, t.row(id))
		j.met.recount(right, id, -taken)
		count -= taken
	}
	if j.met.isEmpty(g.id()) {
		j.met.drop(g.id())
	}
}

func (j *lookup) queue(row []byte, weight int64, version []byte) {
	appendStored(j.lefts, row, weight)
	j.versions = append(j.versions, version)
}

// release queues the waiting rows up to a commit.
func (j *lookup) release(upTo int64) error {
	t := &j.tables[left]
	for id, ok := j.waiting.PopDue(upTo); ok; id, ok = j.waiting.PopDue(upTo) {
		row, version := t.row(id), j.versionOf(link(t.nodes[id].group+1))
		j.queue(row, t.count(id), version)
		if j.met == nil {
			j.lefts.Watermarks = append(j.lefts.Watermarks, t.word(id, timeWord))
		} else {
			g := j.met.open(row, rowcode.Hash(row), t.KeyGroup(id)).id()
			j.met.append(right, g, version, t.count(id))
		}
		j.discard(left, id)
		if j.lefts.Full(j.env.BatchRows) {
			if err := j.answer(j.lefts); err != nil {
				return err
			}
		}
	}
	return nil
}

// releaseAll replays the changes of the right side that were held, and joins every waiting row.
func (j *lookup) releaseAll() error {
	for _, b := range j.later {
		if err := j.changeVersions(b, true); err != nil {
			return err
		}
	}
	j.later, j.laterBytes = nil, 0
	if err := j.release(math.MaxInt64); err != nil {
		return err
	}
	return j.answer(j.lefts)
}

// answer joins left rows with versions.
func (j *lookup) answer(rows *batch.Batch) error {
	if !slices.ContainsFunc(rows.Watermarks, func(watermark int64) bool { return watermark != batch.NoWatermark }) {
		rows.Watermarks = rows.Watermarks[:0]
	}
	err := j.meet(rows, j.versions)
	j.lefts.Reset()
	j.versions = j.versions[:0]
	if err != nil {
		return err
	}
	return j.out.flush()
}

// Pace passes on the left's watermark whenever no row waits.
func (j *lookup) Pace(watermarks []int64) (int64, error) {
	if !j.loaded && watermarks[right] == batch.EndOfTime && !j.sides[right].Retracts {
		j.loaded = true
		if err := j.releaseAll(); err != nil {
			return 0, err
		}
	}
	if j.waiting.Len() == 0 {
		j.watermark = watermarks[left]
	}
	return j.watermark, nil
}

func (j *lookup) Tick(now int64) error {
	if now == state.Between {
		j.stashLater()
		return nil
	}
	if j.pastSnapshot = true; j.loaded || j.spec.AsOf == jobgraph.AsOfBarrier {
		return j.releaseAll()
	}
	return nil
}

func (j *lookup) NextTick() int64     { return batch.EndOfTime }
func (j *lookup) Advance(int64) error { return nil }
func (j *lookup) Flush() error        { return nil }
