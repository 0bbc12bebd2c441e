// Package window assigns rows to event-time windows.
package window

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// window assigns rows to fixed windows, each of which covers [start, end).
// It judges a row by the row's own watermark, so what is late never depends on batching or timing.
type window struct {
	operator.Streamlined
	env  operator.Env
	spec *jobgraph.Window

	// rows holds the input row of each output row, and bounds its window_start, window_end and window_time.
	rows     []int32
	bounds   *batch.Batch
	repeated *batch.Batch
	out      batch.Batch
}

// New returns the operator for a jobgraph.Window.
func New(env operator.Env) (operator.Operator, error) {
	columnTypes, inputs := env.Spec.Types(), len(env.Inputs[0])
	return &window{
		env: env, spec: env.Spec.Window,
		repeated: batch.New(columnTypes[:inputs]), bounds: batch.New(columnTypes[inputs:]),
	}, nil
}

func (w *window) Process(_ int, b *batch.Batch) error {
	times, spec := b.Cols[w.spec.EventTime], w.spec
	judges := spec.DropsLate && len(b.Watermarks) > 0
	limit := w.rowLimit(b)
	// Neighbouring rows mostly share their last window, which saves a division.
	lastStart, haveStart := int64(0), false
	for row, time := range times.Ints {
		if times.IsNull(row) {
			if err := w.reject(b, row, operator.Expression, errNullTime); err != nil {
				return err
			}
			continue
		}
		if !haveStart || time < lastStart || time >= lastStart+spec.Slide {
			lastStart, haveStart = time-floorMod(time-spec.Offset, spec.Slide), true
		}
		// A window that ends at or before this is over for the row.
		over := time
		if judges {
			over = max(time, b.Watermarks[row])
		}
		if err := w.assign(b, row, lastStart, over, limit); err != nil {
			return err
		}
	}
	return w.emit(b)
}

var errNullTime = sql.Errorf(sql.NullValueNotAllowed, "the time is NULL, so the row is in no window")

// rowLimit keeps a wide row that falls in thousands of windows from making a huge batch.
func (w *window) rowLimit(b *batch.Batch) int {
	if w.spec.Size <= w.spec.Slide {
		return b.Len + 1
	}
	return max(1, min(w.env.BatchRows, batch.TargetBytes/max(1, b.Size())*8))
}

// assign adds the row to each window that starts by lastStart and ends after over.
func (w *window) assign(b *batch.Batch, row int, lastStart, over int64, limit int) error {
	spec := w.spec
	lastEnd := lastStart + spec.Size
	if lastEnd <= over {
		if lastEnd <= b.Cols[spec.EventTime].Ints[row] {
			return nil // Windows that slide by more than their size leave gaps.
		}
		return w.reject(b, row, operator.Late, w.lateError(b, row, lastEnd))
	}
	firstStart := lastStart
	if spec.Size > spec.Slide {
		firstStart -= (lastEnd - over - 1) / spec.Slide * spec.Slide
	}
	if firstStart < types.MinTimestamp || lastEnd > types.MaxTimestamp {
		return w.reject(b, row, operator.Expression, errWindowRange)
	}
	starts, ends, lasts := w.bounds.Cols[0], w.bounds.Cols[1], w.bounds.Cols[2]
	for start := firstStart; start <= lastStart; start += spec.Slide {
		w.rows = append(w.rows, int32(row))
		starts.Ints = append(starts.Ints, start)
		ends.Ints = append(ends.Ints, start+spec.Size)
		lasts.Ints = append(lasts.Ints, start+spec.Size-jobgraph.WindowTimeLag)
		if len(w.rows) >= limit {
			if err := w.emit(b); err != nil {
				return err
			}
		}
	}
	return nil
}

var errWindowRange = sql.Errorf(sql.DatetimeFieldOverflow, "the row's window reaches outside the range of timestamps")

func (w *window) lateError(b *batch.Batch, row int, lastEnd int64) *sql.Error {
	t := b.Cols[w.spec.EventTime].Type
	text := func(micros int64) []byte { return types.AppendText(nil, types.Of(t.Kind), types.Value{Int: micros}) }
	change := "arrived"
	if b.Weight(row) < 0 {
		change = "was updated or deleted"
	}
	return sql.Errorf(sql.DataException, "the row %s when the watermark was %s, but its last window ended at %s",
		change, text(b.Watermarks[row]), text(lastEnd))
}

func (w *window) reject(b *batch.Batch, row int, reason operator.Reason, err *sql.Error) error {
	rejection := operator.RejectRow(reason, err, b, row, w.env.Inputs[0])
	if reason == operator.Late {
		// A retraction that comes too late is itself a change that the query could not use.
		rejection.Weight = max(rejection.Weight, -rejection.Weight)
	}
	return w.env.Reject(rejection)
}

func (w *window) emit(b *batch.Batch) error {
	source := b
	if len(w.rows) != b.Len || w.spec.Size > w.spec.Slide {
		w.repeated.Reset()
		w.repeated.AppendRows(b, w.rows)
		source = w.repeated
	}
	cols := append(append(w.out.Cols[:0], source.Cols...), w.bounds.Cols...)
	w.out = *source
	w.out.Cols = cols
	err := w.env.Emit(&w.out)
	w.rows = w.rows[:0]
	w.bounds.Reset()
	return err
}

func floorMod(a, b int64) int64 { return (a%b + b) % b }
