package window

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// sessions keeps each partition's rows until their session closes, and then emits them with its bounds.
// With Updates it emits them at each barrier instead, and takes them back before the bounds change.
//
// A partition's sessions never touch, so any time inside one names it and orders it. A session is keyed by
// the time of the row that began it. Its rows wait in memory until the next barrier, and then become one chunk,
// keyed by the session's start. So neither growing nor merging rewrites a row.
type sessions struct {
	env  operator.Env
	spec *jobgraph.Session

	partitions *state.Table
	items      *state.Table
	open       *state.Multiset
	chunks     *state.Multiset
	expiry     *state.Expiry
	ends       state.Timers

	// transient is indexed by session, and changed lists those that Flush must look at.
	transient []transient
	changed   []state.ID
	// unsavedBytes adds up the rows that wait for Flush.
	unsavedBytes int

	keys   rowcode.Keys
	key    []byte
	format rowFormat
	out    *batch.Batch
}

// A session's words.
const (
	startWord = state.MultisetStride + iota
	endWord
	chunksWord
	sessionStride
)

// transient is what a session needs only between barriers.
type transient struct {
	partition state.ID
	unsaved   runs
	live      bool
	listed    bool
	// hidden reports that its saved rows have been taken back, and shrunk that some row was retracted.
	hidden, shrunk bool
}

// NewSession returns the operator for a jobgraph.Session.
func NewSession(env operator.Env) (operator.Operator, error) {
	s := &sessions{env: env, spec: env.Spec.Session, out: batch.New(env.Spec.Types())}
	s.partitions, s.items = env.NewTable(1), env.NewTable(sessionStride)
	s.open = state.NewMultiset(s.partitions, s.items)
	s.chunks = state.NewMultiset(s.partitions, env.NewTable(state.MultisetStride))
	s.expiry = state.NewExpiry(s.partitions, 0, env.Spec.StateTTL)
	s.format = newRowFormat(s.spec, s.out)
	return s, nil
}

func (s *sessions) Restored() {
	s.open.Reindex()
	s.chunks.Reindex()
	s.expiry.Restored()
	for partition := range s.partitions.All() {
		for id, found := s.open.Edge(partition, false); found; id, found = s.open.Next(id) {
			s.adopt(partition, id)
			s.ends.Set(id, s.bounds(id).end)
		}
	}
}

func (s *sessions) adopt(partition, id state.ID) {
	for len(s.transient) <= int(id) {
		s.transient = append(s.transient, transient{})
	}
	s.transient[id].partition, s.transient[id].live = partition, true
}

func (s *sessions) bounds(id state.ID) span {
	words := s.items.WordsOf(id)
	return span{int64(words[startWord]), int64(words[endWord])}
}

func (s *sessions) Process(_ int, b *batch.Batch) error {
	s.keys.Encode(b, s.spec.Partition)
	s.format.read(b)
	times := b.Cols[s.spec.EventTime]
	for row, time := range times.Ints {
		var err error
		switch {
		case times.IsNull(row):
			err = s.env.Reject(operator.RejectRow(operator.Expression, errNullTime, b, row, s.env.Inputs[0]))
		case time+s.spec.Gap > types.MaxTimestamp:
			err = s.env.Reject(operator.RejectRow(operator.Expression, errWindowRange, b, row, s.env.Inputs[0]))
		default:
			err = s.change(row, time, b.Weight(row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sessions) change(row int, time, weight int64) error {
	key, hash := s.keys.At(row), s.keys.Hashes[row]
	partition, found := s.partitions.Find(key, hash)
	switch {
	case weight < 0 && !found:
		return nil // state_ttl has forgotten the row.
	case weight < 0:
		return s.retract(partition, time, s.format.encode(row, time), weight)
	case !found:
		partition = s.partitions.Insert(key, hash, state.KeyGroupOf(hash), nil)
	}
	return s.add(partition, time, s.format.encode(row, time), weight)
}

// reaching returns the first session of a partition that does not end before a time.
func (s *sessions) reaching(partition state.ID, time int64) (state.ID, bool) {
	return s.open.Search(partition, func(id state.ID) bool { return s.bounds(id).end >= time })
}

func (s *sessions) add(partition state.ID, time int64, row []byte, weight int64) error {
	own := span{time, time + s.spec.Gap}
	id, found := s.reaching(partition, time)
	if !found || s.bounds(id).start > own.end {
		s.key = appendTime(s.key[:0], time)
		id = s.open.Upsert(partition, s.key, nil)
		s.adopt(partition, id)
		s.setBounds(id, own)
	} else if old := s.bounds(id); own.start < old.start || own.end > old.end {
		if err := s.grow(id, span{min(own.start, old.start), max(own.end, old.end)}); err != nil {
			return err
		}
	}
	s.hold(id, row, weight)
	return nil
}

// hold keeps a row of a session until Flush.
func (s *sessions) hold(id state.ID, row []byte, weight int64) {
	unsaved := &s.note(id).unsaved
	s.unsavedBytes -= len(unsaved.encoded)
	unsaved.add(row, weight)
	s.unsavedBytes += len(unsaved.encoded)
}

func (s *sessions) dropUnsaved(t *transient) {
	s.unsavedBytes -= len(t.unsaved.encoded)
	t.unsaved.reset()
}

// grow takes in the next session if the wider bounds touch it. One row cannot reach any further.
func (s *sessions) grow(id state.ID, wider span) error {
	if err := s.hide(id); err != nil {
		return err
	}
	if next, found := s.open.Next(id); found && s.bounds(next).start <= wider.end {
		if err := s.hide(next); err != nil {
			return err
		}
		wider.end = s.bounds(next).end
		s.items.WordsOf(id)[chunksWord] += s.items.WordsOf(next)[chunksWord]
		s.transient[id].shrunk = s.transient[id].shrunk || s.transient[next].shrunk
		s.unsavedBytes += s.transient[id].unsaved.take(&s.transient[next].unsaved)
		s.unlist(next)
	}
	s.setBounds(id, wider)
	return nil
}

func (s *sessions) setBounds(id state.ID, bounds span) {
	words := s.items.WordsOf(id)
	words[startWord], words[endWord] = uint64(bounds.start), uint64(bounds.end)
	s.ends.Set(id, bounds.end)
}

// note lists a session for the next Flush, which saves it.
func (s *sessions) note(id state.ID) *transient {
	t := &s.transient[id]
	if !t.listed {
		t.listed, s.changed = true, append(s.changed, id)
	}
	return t
}

// retract leaves it to Flush to find what is left of the session.
func (s *sessions) retract(partition state.ID, time int64, row []byte, weight int64) error {
	id, found := s.reaching(partition, time)
	if !found || s.bounds(id).start > time {
		return nil
	}
	s.hold(id, row, weight)
	s.transient[id].shrunk = true
	return s.hide(id)
}

// rebuild replaces a session with those that its remaining rows make.
func (s *sessions) rebuild(id state.ID) error {
	t, copies := &s.transient[id], map[string]int64{}
	var rows []string
	tally := func(encoded []byte) {
		for row, weight := range eachRun(encoded) {
			had, known := copies[string(row)]
			if copies[string(row)] = max(had+weight, 0); !known {
				rows = append(rows, string(row))
			}
		}
	}
	for chunk := range s.chunksOf(id) {
		tally(s.chunks.Value(chunk))
	}
	tally(t.unsaved.encoded)
	partition := t.partition
	s.remove(id)
	for _, row := range rows {
		if copies[row] > 0 {
			if err := s.add(partition, readTime([]byte(row)), []byte(row), copies[row]); err != nil {
				return err
			}
		}
	}
	s.dropIfEmpty(partition)
	return nil
}

func (s *sessions) Flush() error {
	for i := 0; i < len(s.changed); i++ { // A rebuild lists more.
		id := s.changed[i]
		t := &s.transient[id]
		t.listed = false
		var err error
		switch {
		case t.shrunk:
			err = s.rebuild(id)
		case t.live:
			err = s.save(id)
		}
		if err != nil {
			return err
		}
	}
	s.changed = s.changed[:0]
	return s.emit()
}

func (s *sessions) save(id state.ID) error {
	if s.spec.Updates {
		if err := s.show(id); err != nil {
			return err
		}
	}
	t, words := &s.transient[id], s.items.WordsOf(id)
	s.key = binary.BigEndian.AppendUint64(appendTime(s.key[:0], int64(words[startWord])), words[chunksWord])
	s.chunks.Upsert(t.partition, s.key, t.unsaved.encoded)
	words[chunksWord]++
	s.items.Touch(id)
	s.dropUnsaved(t)
	t.hidden = false
	return nil
}

// Advance closes the sessions that end before the watermark. One that ends at it can still be touched.
func (s *sessions) Advance(watermark int64) error {
	if !s.spec.Closes && watermark != batch.EndOfTime {
		return nil
	}
	if s.spec.Retracts {
		if err := s.Flush(); err != nil {
			return err
		}
	}
	for id, due := s.ends.PopDue(watermark - 1); due; id, due = s.ends.PopDue(watermark - 1) {
		if err := s.show(id); err != nil {
			return err
		}
		s.remove(id)
		s.dropIfEmpty(s.transient[id].partition)
	}
	return s.emit()
}

// Pace holds the watermark behind the window_time of every session that is still open.
func (s *sessions) Pace(watermarks []int64) (int64, error) {
	switch watermark := watermarks[0]; watermark {
	case batch.NoWatermark:
		return watermark, nil
	case batch.EndOfTime:
		return watermark, s.Advance(watermark)
	default:
		return watermark - jobgraph.WindowTimeLag, s.Advance(watermark)
	}
}

func (s *sessions) Held() (groups, nextClose int64) {
	if s.spec.Updates || s.ends.Len() == 0 {
		return 0, 0
	}
	return int64(s.ends.Len()), s.ends.Next() + 1
}

func (s *sessions) Tick(now int64) error {
	for _, id := range s.changed {
		if t := &s.transient[id]; t.live {
			s.expiry.Changed(t.partition, now)
		}
	}
	for partition, due := s.expiry.PopDue(now); due; partition, due = s.expiry.PopDue(now) {
		for id, found := s.open.Edge(partition, false); found; id, found = s.open.Edge(partition, false) {
			s.remove(id)
		}
		s.partitions.Delete(partition)
	}
	return nil
}

func (s *sessions) NextTick() int64 { return s.expiry.Next() }

func (s *sessions) Buffered() int { return s.unsavedBytes }

func (s *sessions) KeyColumns(int) []int { return s.spec.Partition }

func (s *sessions) Waits(wait state.Wait) {
	if s.spec.Closes {
		s.ends.Each(s.items, state.Watermark, 1, wait)
		return
	}
	for partition := range s.partitions.All() {
		wait(s.partitions, partition, state.Watermark, batch.EndOfTime)
	}
}

// remove forgets a session and its rows.
func (s *sessions) remove(id state.ID) {
	for chunk := range s.chunksOf(id) {
		s.chunks.Remove(s.transient[id].partition, chunk)
	}
	s.unlist(id)
}

// unlist forgets a session, and leaves its chunks to whichever covers their time.
func (s *sessions) unlist(id state.ID) {
	t := &s.transient[id]
	s.dropUnsaved(t)
	t.live, t.hidden, t.shrunk = false, false, false
	s.ends.Cancel(id)
	s.open.Remove(t.partition, id)
}

func (s *sessions) dropIfEmpty(partition state.ID) {
	if _, found := s.open.Edge(partition, false); !found {
		s.expiry.Cancel(partition)
		s.partitions.Delete(partition)
	}
}
