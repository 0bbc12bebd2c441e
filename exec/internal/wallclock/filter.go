package wallclock

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
)

// filter shows each row during [from, until), which depends on the row alone. It keeps only the rows that have
// yet to enter or leave: of any other, those two times tell whether it is out.
type filter struct {
	operator.Streamlined
	env         operator.Env
	enter, stay []*crossing
	now         int64

	rows *rowTable
	// timers holds each kept row's next move.
	timers state.Timers

	// These three have an entry for each row of the batch.
	from, until []int64
	failures    []*sql.Error
	passed      []int32
	out         *batch.Batch
}

// The words of filter.rows, after copiesWord.
const (
	// fromWord is entered once the row is out.
	fromWord = iota + 1
	untilWord
	filterStride
)

const entered = 0

// NewFilter returns the operator for a jobgraph.ClockFilter.
func NewFilter(env operator.Env) (operator.Operator, error) {
	rows := newRowTable(env, state.Unpaged(env.NewTable(filterStride)))
	rows.OperatorKey = rowcode.KeyOfExact(env.Spec.Types(), rows.keyedBy)
	f := &filter{env: env, now: max(env.Now.UnixMicro(), env.Ticked), rows: rows, out: batch.New(env.Spec.Types())}
	var err error
	if f.enter, err = newCrossings(env.Spec.ClockFilter.Enter, true); err != nil {
		return nil, err
	}
	f.stay, err = newCrossings(env.Spec.ClockFilter.Stay, false)
	return f, err
}

func (f *filter) Restored() {
	for id := range f.rows.All() {
		f.schedule(id)
	}
}

func (f *filter) schedule(id state.ID) {
	if words := f.rows.WordsOf(id); words[fromWord] == entered {
		f.timers.Set(id, int64(words[untilWord]))
	} else {
		f.timers.Set(id, int64(words[fromWord]))
	}
}

func (f *filter) Process(_ int, b *batch.Batch) error {
	f.findTimes(b)
	f.passed = f.passed[:0]
	for row, failure := range f.failures {
		if failure != nil {
			if err := f.env.Reject(operator.RejectRow(operator.Expression, failure, b, row, f.env.Inputs[0])); err != nil {
				return err
			}
		} else if f.apply(b, row) {
			f.passed = append(f.passed, int32(row))
		}
	}
	f.out.AppendRows(b, f.passed)
	f.out.Watermarks = f.out.Watermarks[:0]
	return f.emit()
}

func (f *filter) findTimes(b *batch.Batch) {
	f.from, f.until, f.failures = filled(f.from, b.Len, 0), filled(f.until, b.Len, never), filled(f.failures, b.Len, nil)
	for _, condition := range f.enter {
		for row, at := range condition.find(b, f.failures) {
			f.from[row] = max(f.from[row], at)
		}
	}
	for _, condition := range f.stay {
		for row, at := range condition.find(b, f.failures) {
			f.until[row] = min(f.until[row], at)
		}
	}
}

func filled[T any](s []T, length int, value T) []T {
	s = slices.Grow(s[:0], length)[:length]
	for i := range s {
		s[i] = value
	}
	return s
}

// apply notes a change, and reports whether its row is out. A kept row is as the last Tick left it,
// which after a restore may be long before f.now.
func (f *filter) apply(b *batch.Batch, row int) bool {
	from, until, weight := f.from[row], f.until[row], b.Weight(row)
	if from >= until {
		return false
	}
	id, found := f.rows.find(b, row)
	if !found {
		if until <= f.now || from <= f.now && until == never {
			return until == never
		}
		if weight < 0 {
			return false
		}
		if from <= f.now {
			from = entered
		}
		id = f.rows.insert(b, row, nil)
		f.rows.WordsOf(id)[fromWord], f.rows.WordsOf(id)[untilWord] = uint64(from), uint64(until)
		f.schedule(id)
	}
	isOut := f.rows.WordsOf(id)[fromWord] == entered
	if f.rows.count(id, weight) == 0 {
		f.timers.Cancel(id)
		f.rows.Delete(id)
	}
	return isOut
}

func (f *filter) Tick(now int64) error {
	f.now = max(f.now, now)
	for id, due := f.timers.PopDue(f.now); due; id, due = f.timers.PopDue(f.now) {
		if f.move(id); !f.out.Full(f.env.BatchRows) {
			continue
		}
		if err := f.emit(); err != nil {
			return err
		}
	}
	return f.emit()
}

// move lets a row whose timer is due enter or leave. One that would do both is never shown.
func (f *filter) move(id state.ID) {
	words := f.rows.WordsOf(id)
	copies, until := int64(words[copiesWord]), int64(words[untilWord])
	if words[fromWord] == entered {
		f.add(id, -copies)
	} else if until > f.now {
		f.add(id, copies)
	}
	if until <= f.now || until == never {
		f.rows.Delete(id)
		return
	}
	words[fromWord] = entered
	f.rows.Touch(id)
	f.schedule(id)
}

func (f *filter) add(id state.ID, weight int64) {
	rowcode.Decode(f.rows.Key(id), f.out.Cols)
	f.out.Weights = append(f.out.Weights, weight)
	f.out.Len++
}

func (f *filter) emit() error {
	defer f.out.Reset()
	return f.env.Emit(f.out)
}

func (f *filter) NextTick() int64 { return f.timers.Next() }

// Pace holds back the end of the input while rows have yet to move, so the job does not finish before them.
func (f *filter) Pace(watermarks []int64) (int64, error) {
	if watermarks[0] == batch.EndOfTime && f.timers.Len() == 0 {
		return batch.EndOfTime, nil
	}
	return batch.NoWatermark, nil
}

func (f *filter) KeyColumns(int) []int { return f.rows.keyedBy }

func (f *filter) Waits(wait state.Wait) { f.timers.Each(f.rows.Table, state.Ticks, 0, wait) }

func (f *filter) Reached(watermarks []int64) int64 { return watermarks[0] }
