package join

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// A side is one input. Within the package, a row of it has only the columns in kept, in that order.
type side struct {
	jobgraph.JoinSide
	// kept starts with the columns that the condition tests, so that a candidate is decoded only that far.
	kept    []int
	tested  int
	columns []jobgraph.Column
	// strict holds the keys in which NULL matches nothing.
	strict []int
	// showsMatched and showsUnmatched say when a row comes out alone, rather than in a pair.
	showsMatched, showsUnmatched bool

	keys rowcode.Keys
	view batch.Batch
	// nullable holds those of the batch's strict keys that may have a NULL.
	nullable []*batch.Vector
}

func newSide(env operator.Env, position int) *side {
	spec := env.Spec.Join
	s := &side{JoinSide: spec.Sides[position]}
	input := env.Inputs[position]
	if spec.Condition != nil {
		for _, column := range spec.Condition.Columns() {
			if column -= position * len(env.Inputs[left]); column >= 0 && column < len(input) {
				s.kept = append(s.kept, column)
			}
		}
	}
	s.tested = len(s.kept)
	for column := range s.Emitted {
		if !slices.Contains(s.kept[:s.tested], column) {
			s.kept = append(s.kept, column)
		}
	}
	for _, column := range s.kept {
		s.columns = append(s.columns, input[column])
	}
	for i, key := range s.Keys {
		if !spec.NullsMatch[i] {
			s.strict = append(s.strict, key)
		}
	}
	if position == left {
		s.showsMatched = spec.Kind == logical.SemiJoin || spec.Kind == logical.MarkJoin
		s.showsUnmatched = spec.Kind != logical.InnerJoin && spec.Kind != logical.RightJoin && spec.Kind != logical.SemiJoin
	} else {
		s.showsUnmatched = spec.Kind == logical.RightJoin || spec.Kind == logical.FullJoin
	}
	return s
}

// read encodes the keys of an input batch, and returns a view of its kept columns and weights.
func (s *side) read(b *batch.Batch) *batch.Batch {
	s.keys.Encode(b, s.Keys)
	s.nullable = s.nullable[:0]
	for _, key := range s.strict {
		if b.Cols[key].MayHaveNulls() {
			s.nullable = append(s.nullable, b.Cols[key])
		}
	}
	s.view = batch.Batch{Len: b.Len, Cols: s.view.Cols[:0], Weights: b.Weights}
	for _, column := range s.kept {
		s.view.Cols = append(s.view.Cols, b.Cols[column])
	}
	return &s.view
}

// hasNullKey reports whether a row of the batch last read can match nothing.
func (s *side) hasNullKey(row int) bool {
	for _, v := range s.nullable {
		if v.IsNull(row) {
			return true
		}
	}
	return false
}

// keptKeys returns where the keys are among the kept columns, or nil if any is not.
func (s *side) keptKeys() (positions []int) {
	for _, key := range s.Keys {
		if !slices.Contains(s.kept, key) {
			return nil
		}
		positions = append(positions, slices.Index(s.kept, key))
	}
	return positions
}

// shows reports whether a row comes out alone.
func (s *side) shows(matched bool) bool {
	return matched && s.showsMatched || !matched && s.showsUnmatched
}

// followsMatches reports whether it matters to a row whether it has a match.
func (s *side) followsMatches() bool { return s.showsMatched || s.showsUnmatched }

// newBatch returns an empty batch of the given columns.
func newBatch(columns []jobgraph.Column) *batch.Batch {
	columnTypes := make([]types.Type, len(columns))
	for i, c := range columns {
		columnTypes[i] = c.Type
	}
	return batch.New(columnTypes)
}

// appendStored adds a stored row to b.
func appendStored(b *batch.Batch, row []byte, weight int64) {
	rowcode.Decode(row, b.Cols)
	b.Weights = append(b.Weights, weight)
	b.Len++
}
