package over

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// timed emits each row once, when the watermark has passed it. A partition's value is its calls' digests.
type timed struct {
	*engine
	// A row is trimmed unless it is among the partition's first rows or the last rows that are out,
	// or is within horizon of the watermark, or is among the spare rows just before those.
	firstRows, lastRows, horizon, spareRows int64
	keepsAll                                bool

	// finals holds when each partition has a row to emit, and trims when it has one to trim.
	finals, trims state.Timers
	grown         partition.Marks
	digests       []byte
}

func newTimed(e *engine) *timed {
	t := &timed{engine: e, keepsAll: e.spec.KeepsAllRows()}
	if !e.spec.FreesPartitions() {
		t.lastRows = 1
	}
	for _, c := range e.calls {
		for _, b := range []*bound{c.start, c.end} {
			t.lastRows, t.horizon = max(t.lastRows, -b.distance), max(t.horizon, longest(b.offset.Span)+b.wobble())
		}
		switch {
		case c.start.measure != unbounded:
		case c.Func == "last_value":
			t.spareRows = 1
		case c.Func == "first_value" || c.Func == "nth_value":
			t.firstRows = max(t.firstRows, c.n)
		}
	}
	return t
}

// longest returns at least the microseconds that a span covers, wherever in the calendar it lies.
func longest(s types.Span) int64 {
	const farDays = 20_000_000
	days, micros := s.Length()
	return min(days+3*max(int64(s.Months), -int64(s.Months)), farDays)*types.MicrosPerDay + micros
}

func (t *timed) Restored() {
	t.engine.Restored()
	for owner := range t.Table.All() {
		t.schedule(owner)
	}
}

func (t *timed) done(owner state.ID) int64 { return int64(t.Table.WordsOf(owner)[doneWord]) }

// finalAt returns the watermark that makes the row at a position final, and then passes it by more.
func (t *timed) finalAt(owner state.ID, position, more int64) int64 {
	item, _ := t.rows.At(owner, position)
	return partition.FinalAt(t.encoded(item), t.spec.FinalAfter+more)
}

func (t *timed) Process(_ int, b *batch.Batch) error {
	for row, owner := range t.Assign(b) {
		encoded := t.codec.Encode(b, row)
		// The row's own watermark can be behind the job's, if its split was idle.
		if done := t.done(owner); done > 0 && partition.FinalAt(encoded, t.spec.FinalAfter) <= t.finalAt(owner, done-1, 0) {
			late := sql.Errorf(sql.DataException, "the row arrived when the rows of its time were already out")
			if err := t.env.Reject(operator.RejectLate(late, b, row, t.env.Inputs[0])); err != nil {
				return err
			}
			continue
		}
		t.change(owner, encoded, b.Weight(row), func(owner, _ state.ID) { t.grown.Mark(owner) })
	}
	for owner := range t.grown.Drain() {
		t.schedule(owner)
	}
	return nil
}

func (t *timed) schedule(owner state.ID) {
	if done := t.done(owner); done < t.rows.Total(owner) {
		t.finals.Set(owner, t.finalAt(owner, done, 0))
	}
	if at, ok := t.nextTrim(owner); ok {
		t.trims.Set(owner, at)
	}
}

// nextTrim returns the watermark at which the row after the first rows can go, if nothing else holds it.
func (t *timed) nextTrim(owner state.ID) (int64, bool) {
	if t.keepsAll || t.firstRows >= t.done(owner)-t.lastRows {
		return 0, false
	}
	return t.finalAt(owner, t.firstRows+t.spareRows, t.horizon), true
}

func (t *timed) Advance(watermark int64) error {
	for owner, due := t.finals.PopDue(watermark); due; owner, due = t.finals.PopDue(watermark) {
		if err := t.emit(owner, watermark); err != nil {
			return err
		}
	}
	for owner, due := t.trims.PopDue(watermark); due; owner, due = t.trims.PopDue(watermark) {
		if err := t.trim(owner, watermark); err != nil {
			return err
		}
	}
	return t.out.Flush()
}

func (t *timed) openWithDigests(owner state.ID) {
	t.open(owner)
	t.Table.Touch(owner)
	stored := t.Table.Value(owner)
	for _, c := range t.calls {
		if c.digest != nil {
			stored = c.digest.load(stored)
		}
	}
}

func (t *timed) emit(owner state.ID, watermark int64) error {
	t.openWithDigests(owner)
	done := t.done(owner)
	for ; done < t.total && partition.FinalAt(t.encoded(t.seek(&t.current, done)), t.spec.FinalAfter) <= watermark; done++ {
		if err := t.emitFinal(done); err != nil {
			return err
		}
	}
	t.Table.WordsOf(owner)[doneWord] = uint64(done)
	t.Renew(owner)
	t.schedule(owner)
	return nil
}

func (t *timed) trim(owner state.ID, watermark int64) error {
	t.openWithDigests(owner)
	for at, ok := t.nextTrim(owner); ok && at <= watermark; at, ok = t.nextTrim(owner) {
		item, _ := t.rows.At(owner, t.firstRows)
		for _, c := range t.calls {
			if c.digest != nil {
				if err := c.digest.fold(t.decode(item)); err != nil {
					return err
				}
			}
		}
		t.shiftWindows(owner, item, -1)
		t.remove(item)
		t.Table.WordsOf(owner)[doneWord]--
		t.Table.WordsOf(owner)[trimmedWord]++
	}
	if t.rows.Total(owner) == 0 {
		t.forget(owner)
		return nil
	}
	t.digests = t.digests[:0]
	for _, c := range t.calls {
		if c.digest != nil {
			t.digests = c.digest.appendTo(t.digests)
		}
	}
	t.Table.SetValue(owner, t.digests)
	t.schedule(owner)
	return nil
}

func (*timed) Flush() error { return nil }

func (t *timed) Held() (groups, nextClose int64) {
	if t.finals.Next() == batch.EndOfTime {
		return 0, 0
	}
	return int64(t.finals.Len()), t.finals.Next()
}

func (t *timed) Waits(wait state.Wait) {
	t.finals.Each(t.Table, state.Watermark, 0, wait)
	t.trims.Each(t.Table, state.Watermark, 0, wait)
}

// Tick spares a partition whose rows wait for the watermark. Its time to live starts when they are out.
func (t *timed) Tick(now int64) error {
	for owner := range t.Expired(now) {
		if t.done(owner) == t.rows.Total(owner) {
			t.trims.Cancel(owner)
			t.forget(owner)
		}
	}
	return nil
}
