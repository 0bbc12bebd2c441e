package task

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// segmentBytes is large enough to make an object's sync cheap, and small enough to read whole.
const segmentBytes = 8 << 20

// A stager turns batches into the segments of one list in the next Ack.
type stager struct {
	uploads *uploader
	parts   *[]table.Part
	writer  *segment.Writer
}

func (u *uploader) newStager(columnTypes []types.Type, parts *[]table.Part) stager {
	return stager{uploads: u, parts: parts, writer: segment.NewWriter(columnTypes)}
}

func (s stager) add(b *batch.Batch) error {
	if err := s.writer.Add(b); err != nil || s.writer.Size() < segmentBytes {
		return err
	}
	return s.flush()
}

func (s stager) flush() error {
	if s.writer.Size() == 0 {
		return nil
	}
	bounds := s.writer.Bounds()
	data, inserts, retractions, err := s.writer.Finish()
	if err != nil {
		return err
	}
	part, err := s.uploads.storeSegment(data)
	if err != nil {
		return err
	}
	part.Inserts, part.Retractions, part.Bounds = inserts, retractions, bounds
	*s.parts = append(*s.parts, part)
	return nil
}
