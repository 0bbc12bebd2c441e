// Package physical decides how a logical plan runs: which operators, in which phases, joined by which exchanges,
// and chained into which tasks. Along the way it derives what is known of each stream of changes.
package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Stream is the output of an operator, and what is known of it.
type Stream struct {
	Columns []logical.Column
	// AppendOnly reports that no row is ever retracted.
	AppendOnly bool
	// Key holds the ids of columns whose values no two rows share. It is nil if none are known,
	// and empty if there is at most one row.
	Key []int

	// eventTimes holds the columns that the watermark speaks of, each with the sources of that watermark.
	eventTimes map[int]origins
	bounds     map[int]bound

	operator    int
	parallelism int
}

// origins are the sources whose watermarks make a stream's. The list is empty, but not nil, for processing time.
type origins []*jobgraph.Source

// track makes the sources keep watermarks.
func (o origins) track() {
	for _, source := range o {
		source.EventTime = true
	}
}

// judge tells the sources that results depend on their watermarks.
func (o origins) judge() {
	for _, source := range o {
		source.EventTime, source.JudgesTime = true, true
	}
}

// A bound is a column that names a window: no row changes once the watermark reaches its value plus after.
type bound struct {
	window *logical.Window
	after  int64
}

// Position returns the place of a column in the stream.
func (s Stream) Position(id int) int {
	return slices.IndexFunc(s.Columns, func(c logical.Column) bool { return c.ID == id })
}

func (s Stream) positions(ids []int) []int {
	var positions []int
	for _, id := range ids {
		positions = append(positions, s.Position(id))
	}
	return positions
}

func (s Stream) allPositions() (positions []int) {
	for position := range s.Columns {
		positions = append(positions, position)
	}
	return positions
}

// KeyPositions returns the places of the key's columns.
func (s Stream) KeyPositions() []int { return s.positions(s.Key) }

// EventTime returns the place of a column that the watermark speaks of, or -1.
// It prefers the last, which is window_time if there is one.
func (s Stream) EventTime() int {
	for position, c := range slices.Backward(s.Columns) {
		if s.eventTimes[c.ID] != nil {
			return position
		}
	}
	return -1
}

// through returns what is still known after a projection.
func (s Stream) through(output []logical.Column, exprs []scalar.Expr) Stream {
	out := s
	out.Columns, out.eventTimes, out.bounds = output, map[int]origins{}, map[int]bound{}
	renamed := map[int]int{}
	for i, e := range exprs {
		from, ok := copiedColumn(e)
		if !ok {
			continue
		}
		id := output[i].ID
		if _, seen := renamed[from]; !seen {
			renamed[from] = id
		}
		if sources := s.eventTimes[from]; sources != nil {
			out.eventTimes[id] = sources
		}
		if b, ok := s.bounds[from]; ok {
			out.bounds[id] = b
		}
	}
	out.Key = slices.Clone(s.Key)
	for i, id := range s.Key {
		if out.Key[i] = renamed[id]; out.Key[i] == 0 {
			out.Key = nil
			break
		}
	}
	return out
}

// copiedColumn returns the column whose very values e passes on, when it does not fail.
func copiedColumn(e scalar.Expr) (int, bool) {
	switch {
	case e.Op == scalar.OpColumn:
		return e.Column, true
	case e.Op == scalar.OpRequire,
		(e.Op == scalar.OpCast || e.Op == scalar.OpAssign) && keepsValues(e.Args[0].Type, e.Type):
		return copiedColumn(e.Args[0])
	default:
		return 0, false
	}
}

func keepsValues(from, to types.Type) bool {
	integers := []types.Kind{types.Int2, types.Int4, types.Int8}
	texts := []types.Kind{types.Text, types.Varchar}
	return slices.Contains(integers, from.Kind) && slices.Contains(integers, to.Kind) ||
		!to.Limited && (from.Kind == to.Kind || slices.Contains(texts, from.Kind) && slices.Contains(texts, to.Kind))
}
