package partition

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// An Output collects an operator's changes into batches.
type Output struct {
	env   operator.Env
	codec *Codec
	batch *batch.Batch
	bytes int
}

// NewOutput returns an output whose first columns are the codec's.
func NewOutput(env operator.Env, codec *Codec) *Output {
	return &Output{env: env, codec: codec, batch: batch.New(env.Spec.Types())}
}

// Add emits a change: a row that the codec encoded, followed by the exact form of any further columns.
func (o *Output) Add(encoded, further []byte, weight int64) error {
	for ; o.env.AdHoc && weight > 1; weight-- {
		if err := o.Add(encoded, further, 1); err != nil {
			return err
		}
	}
	b := o.batch
	o.codec.Decode(encoded, b)
	rowcode.Decode(further, b.Cols[len(o.codec.exact):])
	if weight != 1 || len(b.Weights) > 0 {
		for len(b.Weights) < b.Len {
			b.Weights = append(b.Weights, 1)
		}
		b.Weights = append(b.Weights, weight)
	}
	b.Len++
	if o.bytes += len(encoded) + len(further); b.Len >= o.env.BatchRows || o.bytes >= batch.TargetBytes {
		return o.Flush()
	}
	return nil
}

// Flush emits the changes that have not filled a batch.
func (o *Output) Flush() error {
	if o.batch.Len == 0 {
		return nil
	}
	defer o.batch.Reset()
	o.bytes = 0
	return o.env.Emit(o.batch)
}
