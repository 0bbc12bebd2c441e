package task

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// A sink ends a job. For a table it stages rows, which become visible when their checkpoint commits.
// A blackhole only counts them, but gets them as any sink does, with every column computed.
type sink struct {
	env       operator.Env
	closing   *jobgraph.Closing
	spec      *jobgraph.Sink
	staged    stager
	rows      int64
	watermark int64
}

func newSink(env operator.Env, closing *jobgraph.Closing, uploads *uploader) *sink {
	spec := env.Spec
	return &sink{env: env, closing: closing, spec: spec.Sink, staged: uploads.newStager(spec.Types(), &uploads.rows), watermark: batch.NoWatermark}
}

func (s *sink) Process(_ int, b *batch.Batch) (err error) {
	if closed := s.spec.ClosedUpTo; closed != nil && s.watermark < *closed {
		if b, err = s.rejectClosed(b, *closed); err != nil || b.Len == 0 {
			return err
		}
	}
	s.rows += int64(b.Len)
	if s.spec.Kind == jobgraph.BlackholeSink {
		return nil
	}
	stored := batch.Batch{Len: b.Len, Cols: b.Cols, Weights: b.Weights}
	if s.spec.KeepsWatermarks {
		stored.Watermarks = b.Watermarks
	}
	return s.staged.add(&stored)
}

var errClosedBefore = sql.Errorf(sql.DataException, "the result is for a window that an earlier version of the query had closed")

// rejectClosed returns the rows of b whose windows close after the given watermark.
func (s *sink) rejectClosed(b *batch.Batch, closed int64) (*batch.Batch, error) {
	var open []int32
	bounds := b.Cols[s.closing.Key]
	for row := range b.Len {
		if bounds.IsNull(row) || s.closing.At(bounds.Ints[row]) > closed {
			open = append(open, int32(row))
		} else if err := s.env.Reject(operator.RejectLate(errClosedBefore, b, row, s.env.Spec.Columns)); err != nil {
			return nil, err
		}
	}
	kept := batch.New(b.Types())
	kept.AppendRows(b, open)
	return kept, nil
}

func (s *sink) Advance(watermark int64) error {
	s.watermark = watermark
	return nil
}

func (s *sink) Flush() error { return s.staged.flush() }
