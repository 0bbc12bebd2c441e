package source

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A mirror is what changes needs to read jobgraph.Source.Mirror, which describes the layout.
type mirror struct {
	decoder *connector.MirrorDecoder
	begun   bool
	// snapshotAt is the commit that holds the snapshot, while that is being read. marker counts the rows left to skip.
	snapshotAt int64
	marker     int

	rows               batch.Batch
	weights, positions []int64
}

// awaitsSnapshot reports that the snapshot has not been read to its end. m may be nil.
func (m *mirror) awaitsSnapshot() bool { return m != nil && (!m.begun || m.snapshotAt != 0) }

func (m *mirror) columns(source *jobgraph.Source) (_ []int, err error) {
	if m.decoder == nil {
		if m.decoder, err = connector.NewMirrorDecoder(source); err != nil {
			return nil, err
		}
	}
	return m.decoder.Columns, nil
}

func (c *changes) emitMirrored(text *batch.Batch) error {
	m := c.mirror
	if !m.begun {
		m.begun, m.snapshotAt, m.marker = true, text.Positions[0], jobgraph.MirrorMarkerRows
		c.save(begunKey, 1)
	}
	first := min(m.marker, text.Len)
	m.marker -= first
	later, _ := slices.BinarySearch(text.Positions, m.snapshotAt+1)
	if err := c.decode(rowsOf(text, first, later), true); err != nil || later == text.Len {
		return err
	}
	m.snapshotAt = 0
	return c.decode(rowsOf(text, later, text.Len), false)
}

func rowsOf(b *batch.Batch, from, to int) *batch.Batch {
	if to-from == b.Len {
		return b
	}
	part := batch.New(b.Types())
	if from < to {
		part.AppendRange(b, from, to)
	}
	return part
}

// decode emits the rows that can be read, and rejects the others. A retraction withdraws the rejection of its row.
func (c *changes) decode(text *batch.Batch, snapshot bool) error {
	m := c.mirror
	rows, bad, err := m.decoder.Decode(text)
	if err != nil {
		return err
	}
	for _, record := range bad {
		rejection := rejectionOf(c.Spec.Source, jobgraph.Split{}, record)
		rejection.Weight, rejection.Position = text.Weight(int(record.Position)), text.Positions[record.Position]
		if err := c.Reject(rejection); err != nil {
			return err
		}
	}
	if rows.Len == 0 {
		return nil
	}
	m.weights, m.positions = m.weights[:0], m.positions[:0]
	for _, row := range rows.Positions {
		if m.positions = append(m.positions, text.Positions[row]); len(text.Weights) > 0 {
			m.weights = append(m.weights, text.Weights[row])
		}
	}
	m.rows = batch.Batch{Len: rows.Len, Cols: rows.Cols, Weights: m.weights, Positions: m.positions}
	return c.emit(&m.rows, snapshot)
}
