// Package window assigns rows to event-time windows, each of which covers [start, end).
// It adds the bounds to each row, and leaves grouping to package aggregate. A late row is rejected, never dropped silently.
package window

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// fixed is TUMBLE, HOP and CUMULATE.
// It judges a row by the row's own watermark, so what is late never depends on batching or timing.
type fixed struct {
	operator.Streamlined
	env  operator.Env
	spec *jobgraph.Window
	grid grid
	// repeats reports that a row can come out more than once.
	repeats bool

	// Neighbouring rows mostly share their slice and their windows, so the last of each are kept.
	slice   slice
	named   slice
	windows []span
	// recent has the slices that were last worked out, since rows that are out of order go back to them.
	recent []slice

	// rows holds the input row of each output row, and bounds the columns that are added.
	rows     []int32
	bounds   *batch.Batch
	repeated *batch.Batch
	out      batch.Batch
}

type span struct{ start, end int64 }

// New returns the operator for a jobgraph.Window.
func New(env operator.Env) (operator.Operator, error) {
	spec, columnTypes, inputs := env.Spec.Window, env.Spec.Types(), len(env.Inputs[0])
	g, err := newGrid(spec)
	return &fixed{
		env: env, spec: spec, grid: g, repeats: !spec.Tumbles() && !spec.Slices, named: slice{firstEnd: batch.NoWatermark},
		repeated: batch.New(columnTypes[:inputs]), bounds: batch.New(columnTypes[inputs:]),
	}, err
}

// Pace rounds the watermark down to the grain of windows, so that it never passes the window_time of one that is open.
func (w *fixed) Pace(watermarks []int64) (int64, error) {
	if watermarks[0] == batch.EndOfTime || watermarks[0] == batch.NoWatermark {
		return watermarks[0], nil
	}
	return watermarks[0] - floorMod(watermarks[0], jobgraph.WindowTimeLag), nil
}

func (w *fixed) Process(_ int, b *batch.Batch) error {
	if w.spec.FirstEnd != nil {
		return w.spread(b)
	}
	times, limit := b.Cols[w.spec.EventTime], w.rowLimit(b)
	judges := w.spec.DropsLate && len(b.Watermarks) > 0
	for row, time := range times.Ints {
		var err error
		if times.IsNull(row) {
			err = w.env.Reject(operator.RejectRow(operator.Expression, errNullTime, b, row, w.env.Inputs[0]))
		} else {
			if time < w.slice.from || time >= w.slice.to {
				w.moveTo(time)
			}
			if judges && b.Watermarks[row] >= w.slice.firstEnd {
				err = w.assignLate(b, row, limit)
			} else {
				err = w.assign(b, row, &w.slice, limit)
			}
		}
		if err != nil {
			return err
		}
	}
	return w.emit(b)
}

func (w *fixed) moveTo(time int64) {
	const kept = 4
	if i := slices.IndexFunc(w.recent, func(s slice) bool { return s.from <= time && time < s.to }); i >= 0 {
		w.slice = w.recent[i]
		return
	}
	w.slice = w.grid.sliceAt(time)
	w.recent = slices.Insert(w.recent[:min(len(w.recent), kept-1)], 0, w.slice)
}

var (
	errNullTime    = sql.Errorf(sql.NullValueNotAllowed, "the time is NULL, so the row is in no window")
	errWindowRange = sql.Errorf(sql.DatetimeFieldOverflow, "the row's window reaches outside the range of timestamps")
)

// spread repeats each row, which names a slice, for the windows of that slice.
func (w *fixed) spread(b *batch.Batch) error {
	limit, firstEnds := w.rowLimit(b), b.Cols[*w.spec.FirstEnd].Ints
	for row, lastStart := range b.Cols[w.spec.EventTime].Ints {
		if s := &w.slice; s.firstEnd != firstEnds[row] || s.lastStart != lastStart || row == 0 {
			s.firstEnd, s.lastStart = firstEnds[row], lastStart
			s.first, s.last = w.grid.firstEndingAfter(s.firstEnd-1), w.grid.lastStartingBy(lastStart)
		}
		if err := w.assign(b, row, &w.slice, limit); err != nil {
			return err
		}
	}
	return w.emit(b)
}

// rowLimit keeps a wide row that falls in thousands of windows from making a huge batch.
func (w *fixed) rowLimit(b *batch.Batch) int {
	if !w.repeats {
		return b.Len + 1
	}
	return max(1, min(w.env.BatchRows, batch.TargetBytes/max(1, b.Size())*8))
}

// assignLate adds a row to those of its windows that end after its watermark.
func (w *fixed) assignLate(b *batch.Batch, row, limit int) error {
	s := w.slice
	if s.first > s.last {
		return nil
	}
	if s.first = w.grid.firstEndingAfter(b.Watermarks[row]); s.first > s.last {
		return w.env.Reject(operator.RejectLate(w.lateError(b, row, w.grid.end(s.last)), b, row, w.env.Inputs[0]))
	}
	s.firstEnd = w.grid.end(s.first)
	return w.assign(b, row, &s, limit)
}

func (w *fixed) assign(b *batch.Batch, row int, s *slice, limit int) error {
	if s.first > s.last {
		return nil // Windows that slide by more than their size leave gaps.
	}
	if s.firstEnd != w.named.firstEnd || s.lastStart != w.named.lastStart {
		w.name(s)
	}
	if len(w.windows) == 0 {
		return w.env.Reject(operator.RejectRow(operator.Expression, errWindowRange, b, row, w.env.Inputs[0]))
	}
	starts, ends := w.bounds.Cols[0], w.bounds.Cols[1]
	for _, window := range w.windows {
		w.rows = append(w.rows, int32(row))
		starts.Ints, ends.Ints = append(starts.Ints, window.start), append(ends.Ints, window.end)
		if len(w.rows) >= limit {
			if err := w.emit(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// name lists the bounds that the rows of a slice get, or none if they are not all timestamps.
func (w *fixed) name(s *slice) {
	w.named, w.windows = *s, w.windows[:0]
	switch {
	case w.grid.start(s.first) < types.MinTimestamp || w.grid.end(s.last) > types.MaxTimestamp:
	case w.spec.Slices:
		w.windows = append(w.windows, span{s.lastStart, s.firstEnd})
	default:
		for i := s.first; i <= s.last; i++ {
			// Two windows become one where a zone's clocks skip the time between their bounds.
			if next := (span{w.grid.start(i), w.grid.end(i)}); i == s.first || next != w.windows[len(w.windows)-1] {
				w.windows = append(w.windows, next)
			}
		}
	}
}

func (w *fixed) lateError(b *batch.Batch, row int, lastEnd int64) *sql.Error {
	t := b.Cols[w.spec.EventTime].Type
	text := func(micros int64) []byte { return types.AppendText(nil, types.Of(t.Kind), types.Value{Int: micros}) }
	change := "arrived"
	if b.Weight(row) < 0 {
		change = "was updated or deleted"
	}
	return sql.Errorf(sql.DataException, "the row %s when the watermark was %s, but its last window ended at %s",
		change, text(b.Watermarks[row]), text(lastEnd))
}

func (w *fixed) emit(b *batch.Batch) error {
	source := b
	if len(w.rows) != b.Len || w.repeats {
		w.repeated.Reset()
		w.repeated.AppendRows(b, w.rows)
		source = w.repeated
	}
	if !w.spec.Slices {
		times := w.bounds.Cols[2]
		for _, end := range w.bounds.Cols[1].Ints {
			times.Ints = append(times.Ints, end-jobgraph.WindowTimeLag)
		}
	}
	cols := append(append(w.out.Cols[:0], source.Cols...), w.bounds.Cols...)
	w.out = *source
	w.out.Cols = cols
	err := w.env.Emit(&w.out)
	w.rows = w.rows[:0]
	w.bounds.Reset()
	return err
}
