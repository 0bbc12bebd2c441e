package join

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// temporal joins each left row with the version of its key that held at the row's time. Rows of both sides wait for
// the watermark, and are then replayed in order of time: a right row becomes the present version of its key,
// and a left row meets the present version. A deletion is stored as a version of no bytes.
type temporal struct {
	*matcher
	*store
	timers     [2]state.Timers
	watermarks [2]int64
	histories  []history

	lefts    *batch.Batch
	versions [][]byte
}

// A history is what is known of one key's versions. It is not saved: after a restore the present version
// is replayed again.
type history struct {
	present link
	// deletion is the last one, unless it has been replayed, and commit is where it came from.
	deletion link
	commit   int64
}

// liveWord is a key's one word: how many rows the table has for it. An update may bring its new row before it takes the old.
const liveWord = 0

// A deletion's commitWord is its commit plus commitBias, so that it is never 0: a commit may straddle a spill.
const (
	commitWord = matchesWord
	commitBias = 1 - batch.NoPosition
)

func newTemporal(m *matcher) *temporal {
	return &temporal{
		matcher: m, store: newStore(m.env, m.env.NewTable(liveWord+1), timedStride, [2]bool{}),
		watermarks: [2]int64{batch.NoWatermark, batch.NoWatermark}, lefts: newBatch(m.sides[left].columns),
	}
}

func (j *temporal) Restored() {
	j.reindex()
	for g := range j.keys.All() {
		j.groups, j.histories = state.Reach(j.groups, g), state.Reach(j.histories, g)
	}
	for side := range j.tables {
		for id := range j.tables[side].All() {
			j.timers[side].Set(id, j.tables[side].word(id, timeWord))
		}
	}
	t := &j.tables[right]
	for id := range t.All() {
		h, commit := &j.histories[t.nodes[id].group], t.word(id, commitWord)
		if commit != 0 && (h.deletion == 0 || t.serialOf(id) > t.serialOf(h.deletion.id())) {
			h.deletion, h.commit = link(id+1), commit-commitBias
		}
	}
}

func (j *temporal) Process(input int, b *batch.Batch) error {
	s := j.sides[input]
	rows, times := s.read(b), b.Cols[*s.EventTime]
	for row, hash := range s.keys.Hashes {
		if s.hasNullKey(row) && input == right || times.IsNull(row) && input == left {
			continue
		}
		g := j.open(s.keys.At(row), hash, state.KeyGroupOf(hash)).id()
		j.histories = state.Reach(j.histories, g)
		if input == left {
			j.queue(left, g, j.encode(rows, row), rows.Weight(row), times.Ints[row])
		} else if err := j.changeVersion(g, b, row); err != nil {
			return err
		}
	}
	if input == right || !times.MayHaveNulls() {
		return nil
	}
	// A row with no time meets no version.
	j.begin(left, rows)
	if err := j.showAlone(times.IsNull); err != nil {
		return err
	}
	return j.out.flush()
}

func (j *temporal) encode(rows *batch.Batch, row int) []byte {
	j.value = rowcode.AppendExact(j.value[:0], rows.Cols, row)
	return j.value
}

func (j *temporal) queue(side int, g state.ID, row []byte, count, time int64) state.ID {
	id := j.append(side, g, row, count)
	j.tables[side].setWord(id, timeWord, time)
	j.timers[side].Set(id, time)
	return id
}

// changeVersion applies a change of the versioned table. A retraction is a deletion,
// unless the same commit gives the key another row.
func (j *temporal) changeVersion(g state.ID, b *batch.Batch, row int) error {
	s, h, weight := j.sides[right], &j.histories[g], b.Weight(row)
	commit, watermark := int64(batch.NoPosition), int64(batch.NoWatermark)
	if len(b.Positions) > 0 {
		commit = b.Positions[row]
	}
	if len(b.Watermarks) > 0 {
		watermark = b.Watermarks[row]
	}
	if s.Retracts {
		j.keys.WordsOf(g)[liveWord] += uint64(weight)
		j.keys.Touch(g)
	}
	if weight < 0 && j.keys.WordsOf(g)[liveWord] == 0 {
		h.deletion, h.commit = link(j.queue(right, g, nil, 1, max(watermark, j.watermarks[right]))+1), commit
		j.tables[right].setWord(h.deletion.id(), commitWord, commit+commitBias)
	} else if weight > 0 && h.deletion != 0 && h.commit == commit {
		j.timers[right].Cancel(h.deletion.id())
		j.remove(right, h.deletion.id())
		h.deletion = 0
	}
	defer j.tidy(g)
	switch times := b.Cols[*s.EventTime]; {
	case times.IsNull(row):
		err := sql.Errorf(sql.NotNullViolation, "a version's time cannot be NULL")
		return j.env.Reject(operator.RejectRow(operator.Expression, err, b, row, j.env.Inputs[right]))
	case weight < 0:
	case times.Ints[row] < watermark:
		err := sql.Errorf(sql.DataException, "the version arrived when the watermark was %s, but its time is %s",
			types.AppendText(nil, types.Of(times.Type.Kind), types.Value{Int: watermark}), times.AppendText(nil, row))
		return j.env.Reject(operator.RejectLate(err, b, row, j.env.Inputs[right]))
	default:
		j.queue(right, g, j.encode(&s.view, row), 1, times.Ints[row])
	}
	return nil
}

// tidy drops a key of which nothing is left.
func (j *temporal) tidy(g state.ID) {
	if j.isEmpty(g) && j.keys.WordsOf(g)[liveWord] == 0 {
		j.drop(g)
	}
}

func (j *temporal) Pace(watermarks []int64) (int64, error) {
	j.watermarks = [2]int64(watermarks)
	least := min(watermarks[left], watermarks[right])
	return least, j.Advance(least)
}

func (j *temporal) Advance(watermark int64) error {
	if watermark == batch.NoWatermark {
		return nil
	}
	past := strictlyBefore(watermark)
	t := &j.tables[left]
	for id, ok := j.timers[left].PopDue(past); ok; id, ok = j.timers[left].PopDue(past) {
		j.replay(t.word(id, timeWord))
		var version []byte
		if present := j.histories[t.nodes[id].group].present; present != 0 {
			version = j.tables[right].row(present.id())
		}
		if len(version) > 0 || j.sides[left].showsUnmatched {
			appendStored(j.lefts, t.row(id), t.count(id))
			j.versions = append(j.versions, version)
		}
		j.tidy(j.remove(left, id))
		if j.lefts.Full(j.env.BatchRows) {
			if err := j.answer(); err != nil {
				return err
			}
		}
	}
	j.replay(past)
	if err := j.answer(); err != nil {
		return err
	}
	return j.out.flush()
}

func (j *temporal) answer() error {
	err := j.meet(j.lefts, j.versions)
	j.lefts.Reset()
	j.versions = j.versions[:0]
	return err
}

// replay applies the versions up to a time, and frees those that they replace.
func (j *temporal) replay(upTo int64) {
	t := &j.tables[right]
	for id, ok := j.timers[right].PopDue(upTo); ok; id, ok = j.timers[right].PopDue(upTo) {
		g := t.nodes[id].group
		switch h := &j.histories[g]; {
		case len(t.row(id)) == 0:
			j.delete(g, id)
		case h.present == 0:
			h.present = link(id + 1)
		case j.supersedes(id, h.present.id()):
			j.remove(right, h.present.id())
			h.present = link(id + 1)
		default:
			j.remove(right, id)
		}
	}
}

// supersedes prefers the later time, and then the version that came later.
func (j *temporal) supersedes(id, other state.ID) bool {
	t := &j.tables[right]
	time, otherTime := t.word(id, timeWord), t.word(other, timeWord)
	return time > otherTime || time == otherTime && t.serialOf(id) > t.serialOf(other)
}

// delete ends every version that came before a deletion, even one whose time is still ahead.
func (j *temporal) delete(g, deletion state.ID) {
	t, h := &j.tables[right], &j.histories[g]
	last := t.serialOf(deletion)
	for id := range j.members(right, g) {
		if t.serialOf(id) > last {
			continue
		}
		if h.present == link(id+1) {
			h.present = 0
		}
		if h.deletion == link(id+1) {
			h.deletion = 0
		}
		j.timers[right].Cancel(id)
		j.remove(right, id)
	}
	j.tidy(g)
}

func (j *temporal) Flush() error { return nil }

func (j *temporal) Held() (rows, nextClose int64) {
	return int64(j.timers[left].Len()), plus(j.timers[left].Next(), 1)
}

func (j *temporal) Waits(wait state.Wait) { j.waitPast(&j.timers, wait) }
