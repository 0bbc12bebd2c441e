package join

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/logical"
)

// An output gathers result rows, and emits them when it is full or flushed.
type output struct {
	env  operator.Env
	rows *batch.Batch
	// cols holds the vectors of rows that each side fills, in the order of its kept columns.
	cols      [2][]*batch.Vector
	mark      *batch.Vector
	unpackers [2]unpacker

	view     batch.Batch
	repeats  []int32
	repeated *batch.Batch
}

func newOutput(env operator.Env, sides [2]*side) *output {
	o := &output{env: env, rows: batch.New(env.Spec.Types()), repeated: batch.New(env.Spec.Types())}
	rest := o.rows.Cols
	for i, s := range sides {
		if s.Emitted > 0 {
			for _, column := range s.kept {
				o.cols[i] = append(o.cols[i], rest[column])
			}
		}
		rest = rest[s.Emitted:]
	}
	if env.Spec.Join.Kind == logical.MarkJoin {
		o.mark = rest[0]
	}
	return o
}

// addPairs adds matches. Rows holds the place of each in the probe.
func (o *output) addPairs(from int, probe *batch.Batch, rows []int32, pairs []candidate) error {
	o.gather(from, probe, rows)
	o.unpackers[1-from].unpack(pairs, o.cols[1-from])
	for _, c := range pairs {
		o.rows.Weights = append(o.rows.Weights, c.count*probe.Weight(int(c.row)))
	}
	return o.added(len(rows))
}

// addAlone adds rows of the probe with no partner.
func (o *output) addAlone(from int, probe *batch.Batch, rows []int32, matches []int64) error {
	o.gather(from, probe, rows)
	for _, row := range rows {
		o.pad(from, probe.Weight(int(row)), matches[row] > 0)
	}
	return o.added(len(rows))
}

// addStored adds a stored row with no partner.
func (o *output) addStored(from int, row []byte, weight int64, matched bool) error {
	rowcode.Decode(row, o.cols[from])
	o.pad(from, weight, matched)
	return o.added(1)
}

func (o *output) gather(from int, probe *batch.Batch, rows []int32) {
	for i, v := range o.cols[from] {
		v.AppendRows(probe.Cols[i], rows)
	}
	if len(probe.Watermarks) > 0 {
		for _, row := range rows {
			o.rows.Watermarks = append(o.rows.Watermarks, probe.Watermarks[row])
		}
	}
}

func (o *output) pad(from int, weight int64, matched bool) {
	for _, v := range o.cols[1-from] {
		v.AppendNull()
	}
	if o.mark != nil {
		o.mark.Bools = append(o.mark.Bools, matched)
	}
	o.rows.Weights = append(o.rows.Weights, weight)
}

func (o *output) added(rows int) error {
	if o.rows.Len += rows; o.rows.Full(o.env.BatchRows) {
		return o.flush()
	}
	return nil
}

func (o *output) flush() error {
	if o.rows.Len == 0 {
		return nil
	}
	defer o.rows.Reset()
	o.view = *o.rows
	if slices.ContainsFunc(o.rows.Weights, func(weight int64) bool { return weight != 1 }) {
		if o.env.AdHoc {
			return o.repeat()
		}
	} else {
		o.view.Weights = nil
	}
	return o.env.Emit(&o.view)
}

// repeat spells weights out, as an ad-hoc statement has none.
func (o *output) repeat() error {
	o.view.Weights, o.repeats = nil, o.repeats[:0]
	limit := max(1, min(o.env.BatchRows, batch.TargetBytes*o.rows.Len/o.rows.Size()))
	for row, weight := range o.rows.Weights {
		for ; weight > 0; weight-- {
			if o.repeats = append(o.repeats, int32(row)); len(o.repeats) == limit {
				if err := o.emitRepeats(); err != nil {
					return err
				}
			}
		}
	}
	return o.emitRepeats()
}

func (o *output) emitRepeats() error {
	if len(o.repeats) == 0 {
		return nil
	}
	o.repeated.Reset()
	o.repeated.AppendRows(&o.view, o.repeats)
	o.repeats = o.repeats[:0]
	return o.env.Emit(o.repeated)
}
