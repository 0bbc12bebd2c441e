package operator

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// dropLate judges each row by its own watermark, so what is late never depends on batching or timing.
type dropLate struct {
	Streamlined
	env  Env
	kept []int32
	out  *batch.Batch
}

// NewDropLate returns the operator for a jobgraph.DropLate.
func NewDropLate(env Env) Operator { return &dropLate{env: env, out: batch.New(env.Spec.Types())} }

func (d *dropLate) Process(_ int, b *batch.Batch) error {
	if len(b.Watermarks) == 0 {
		return d.env.Emit(b)
	}
	times := b.Cols[d.env.Spec.DropLate.EventTime]
	d.kept = d.kept[:0]
	for row, time := range times.Ints {
		if time >= b.Watermarks[row] || times.IsNull(row) {
			d.kept = append(d.kept, int32(row))
			continue
		}
		watermark := types.AppendText(nil, types.Of(times.Type.Kind), types.Value{Int: b.Watermarks[row]})
		late := sql.Errorf(sql.DataException, "the row arrived when the watermark was %s, but its time is %s",
			watermark, times.AppendText(nil, row))
		if err := d.env.Reject(RejectLate(late, b, row, d.env.Inputs[0])); err != nil {
			return err
		}
	}
	if len(d.kept) < b.Len {
		d.out.Reset()
		d.out.AppendRows(b, d.kept)
		b = d.out
	}
	onTime := *b
	onTime.Watermarks = nil
	return d.env.Emit(&onTime)
}
