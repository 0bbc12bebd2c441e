// Package exec runs ad-hoc statements. They use the operators that streaming jobs do, over bounded input,
// on the caller's goroutine, with no slots and no checkpoints. Package task runs streaming jobs.
package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/chain"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/source"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Query runs a graph that planner.Batch made, and lends each batch of its result to emit. Batches have no weights.
// It reads external tables itself, to their present end, and all others through scanner.
// The first row that cannot be parsed or computed ends it with an error.
// So does needing more memory than the pool has left, which is checked between batches.
func Query(ctx context.Context, graph *jobgraph.Graph, scanner table.Scanner, pool *memory.Pool, emit func(*batch.Batch) error) error {
	meter, share := new(state.Meter), pool.Share()
	defer share.Release()
	env := operator.Env{
		AdHoc: true, Meter: meter, BatchRows: graph.BatchRows, Now: time.Now(),
		Reject:      func(r operator.Rejection) error { return r.Err },
		Interrupted: func() error { return cmp.Or(context.Cause(ctx), share.Hold(meter.Bytes())) },
	}
	operators := chain.New(graph, env)
	var sink *jobgraph.Operator
	for _, task := range graph.Tasks {
		for i := range task.Operators {
			spec := &task.Operators[i]
			_, err := operators.Add(spec, func(operator.Env) operator.Operator { return result{emit: emit} })
			if err != nil {
				return err
			}
			if spec.Sink != nil {
				sink = spec
			}
		}
	}
	for _, spec := range readingOrder(graph, sink, map[int]bool{}) {
		head := operators.Node(spec.ID)
		env.Spec = spec
		env.Emit = func(b *batch.Batch) error { return head.Process(0, b) }
		if err := read(ctx, env, scanner); err != nil && !errors.Is(err, operator.ErrEnough) {
			return err
		}
		if err := head.Advance(0, batch.EndOfTime); err != nil {
			return err
		}
	}
	return nil
}

// readingOrder returns the sources behind an operator that are not yet seen. Those of a join's right input come first,
// so that the join need not store its left.
func readingOrder(graph *jobgraph.Graph, op *jobgraph.Operator, seen map[int]bool) (sources []*jobgraph.Operator) {
	if seen[op.ID] {
		return nil
	}
	if seen[op.ID] = true; len(op.Inputs) == 0 {
		return []*jobgraph.Operator{op}
	}
	inputs := slices.Clone(op.Inputs)
	if op.Join != nil {
		slices.Reverse(inputs)
	}
	for _, input := range inputs {
		sources = append(sources, readingOrder(graph, graph.Operator(input.Operator), seen)...)
	}
	return sources
}

type result struct {
	operator.Streamlined
	emit func(*batch.Batch) error
}

func (r result) Process(_ int, b *batch.Batch) error {
	return r.emit(&batch.Batch{Len: b.Len, Cols: b.Cols})
}

func read(ctx context.Context, env operator.Env, scanner table.Scanner) error {
	switch {
	case env.Spec.Values != nil:
		return source.EmitValues(env)
	case env.Spec.Source.Table.Kind == catalog.External:
		return source.ReadExternal(ctx, env)
	default:
		return scan(ctx, env, scanner)
	}
}

func scan(ctx context.Context, env operator.Env, scanner table.Scanner) error {
	spec := env.Spec.Source
	request := table.Scan{Table: spec.Table, Columns: spec.Columns, Ranges: rangesOf(spec.Limits, env.Now)}
	for _, e := range spec.Key {
		value, err := eval.Constant(e, env.Now)
		if err != nil {
			return err
		}
		if value.Null {
			return nil // Nothing equals NULL.
		}
		request.Key = append(request.Key, value)
	}
	reader, err := scanner.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		b, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = env.Emit(b)
		}
		if err != nil {
			return err
		}
	}
}
