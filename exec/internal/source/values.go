package source

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// values emits a fixed list of rows before the first barrier.
type values struct {
	env operator.Env
	// emitted has an entry once the rows are out.
	emitted *state.Table
	done    bool
}

func (v *values) Restored() { v.done = v.done || v.emitted.Len() > 0 }

func (v *values) Step(context.Context, table.Seq) (bool, error) {
	if v.done {
		return false, nil
	}
	v.done = true
	v.emitted.Upsert(nil, 0)
	return true, EmitValues(v.env)
}

func (v *values) Tick(_, _ int64) (*Standing, error) { return nil, nil }

func (v *values) Reached(table.Seq) bool { return v.done }
func (v *values) Close() error           { return nil }

func (v *values) Watermark() int64 {
	if v.done {
		return batch.EndOfTime
	}
	return batch.NoWatermark
}

// EmitValues emits the rows of a jobgraph.Values.
func EmitValues(env operator.Env) error {
	out := batch.New(env.Spec.Types())
	row := make([]types.Value, len(out.Cols))
	for _, exprs := range env.Spec.Values.Rows {
		var err error
		for i := 0; i < len(exprs) && err == nil; i++ {
			row[i], err = eval.Constant(exprs[i], env.Now)
		}
		if err != nil {
			err = env.Reject(operator.Rejection{
				Reason: operator.Expression, Err: sql.AsError(err), Weight: 1, Position: batch.NoPosition,
			})
		} else if out.AppendValues(row...); out.Full(env.BatchRows) {
			err = env.Emit(out)
			out.Reset()
		}
		if err != nil {
			return err
		}
	}
	return env.Emit(out)
}
