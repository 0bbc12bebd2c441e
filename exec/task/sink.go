package task

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A sink ends a job. For a table it stages rows, which become visible when their checkpoint commits.
// A blackhole only counts them, but gets them as any sink does, with every column computed.
type sink struct {
	spec      *jobgraph.Sink
	staged    stager
	rows      int64
	watermark int64
}

func newSink(spec *jobgraph.Operator, uploads *uploader) *sink {
	return &sink{spec: spec.Sink, staged: uploads.newStager(spec.Types(), &uploads.rows), watermark: batch.NoWatermark}
}

func (s *sink) Process(_ int, b *batch.Batch) error {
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

func (s *sink) Advance(watermark int64) error {
	s.watermark = watermark
	return nil
}

func (s *sink) Flush() error { return s.staged.flush() }
