package store

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
)

// A scanner is the table.Reader of live rows. It gathers the retractions, then streams the inserts past them.
type scanner struct {
	table   *tableState
	cursor  *cursor
	columns []int
	// position is given to every row, unless it is batch.NoPosition.
	position int64
	release  func()
	// wanted is for the canceller. projection, if not nil, is all the columns that must be read once nothing is owed.
	wanted     ranges
	projection []int

	canceller *canceller
	// source is the wanted columns of the run in hand. left.rows[next:] have yet to be returned.
	source *batch.Batch
	left   survivors
	next   int

	out       *batch.Batch
	picked    []int32
	positions []int64
}

func (s *Store) newScanner(t *tableState, spans []span, columns []int, position int64, release func()) *scanner {
	return &scanner{table: t, cursor: s.newCursor(t.Desc, spans), columns: columns, position: position, release: release}
}

// scanPresent reads the table's present rows from the pieces that may have wanted ones, and only the columns asked for.
func (s *Store) scanPresent(t *tableState, own pending, scan table.Scan, release func()) *scanner {
	wanted := ranges(scan.Ranges)
	if t.Rejected {
		wanted = nil // A withdrawal is unlike its row in some columns.
	}
	spans := slices.DeleteFunc(append(t.rowsAt(t.base(), t.changed), own.spans(0)...), wanted.exclude)
	reader := s.newScanner(t, spans, scan.Columns, batch.NoPosition, release)
	reader.projection = append([]int{}, scan.Columns...)
	if t.totals.retractions > 0 || own.retractedBytes > 0 {
		// An unwanted row may be in a piece that is read while its retraction is not, or the other way round.
		reader.wanted = wanted
		for _, r := range wanted {
			reader.projection = append(reader.projection, r.Column)
		}
	}
	return reader
}

func (s *scanner) Next(ctx context.Context) (*batch.Batch, error) {
	b, err := s.read(ctx)
	if err == nil && s.position != batch.NoPosition {
		b.Positions = repeat(&s.positions, s.position, b.Len)
	}
	return b, err
}

func (s *scanner) read(ctx context.Context) (*batch.Batch, error) {
	if s.canceller == nil {
		c, err := s.cursor.store.newCanceller(ctx, s.table, s.cursor.spans, s.wanted)
		if err != nil {
			return nil, err
		}
		s.canceller = c
	}
	for s.next == len(s.left.rows) {
		if s.canceller.owed == 0 {
			s.cursor.columns = s.projection
		}
		r, err := s.cursor.next(ctx)
		if errors.Is(err, io.EOF) && s.canceller.finish() != nil {
			return nil, s.canceller.finish()
		}
		if err != nil {
			return nil, err
		}
		s.canceller.sift(r, &s.left)
		s.source, s.next = &batch.Batch{Len: r.Len, Cols: r.Select(s.columns).Cols}, 0
		if s.left.whole {
			s.next = len(s.left.rows)
			return s.source, nil
		}
	}
	return s.expand(), nil
}

// expand returns some of the survivors, each as many times as its weight.
func (s *scanner) expand() *batch.Batch {
	rowBytes := 1 + s.source.Size()/s.source.Len
	limit := min(batch.DefaultRows, 1+batch.TargetBytes/rowBytes)
	s.picked = s.picked[:0]
	for s.next < len(s.left.rows) && len(s.picked) < limit {
		s.picked = append(s.picked, s.left.rows[s.next])
		if s.left.weights[s.next]--; s.left.weights[s.next] == 0 {
			s.next++
		}
	}
	if s.out == nil {
		s.out = batch.New(s.source.Types())
	}
	s.out.Reset()
	s.out.AppendRows(s.source, s.picked)
	return s.out
}

func (s *scanner) Close() error {
	s.release()
	return nil
}
