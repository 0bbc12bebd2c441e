// Package partitiontest drives a top-N or OVER operator in tests, through checkpoints and restores,
// and holds its output to the rules of a stream of changes.
package partitiontest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill/spilltest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Row is a partition key, a time to sort by, and a value.
type Row [3]int64

// The columns of a Row.
const (
	Key = iota
	Time
	Value
)

// Null stands for NULL in a Row. Like NULL, it sorts last.
const Null = math.MaxInt64

// Text returns a value as a Rig's output shows it.
func Text(n int64) string {
	if n == Null {
		return " NULL"
	}
	return fmt.Sprint(" ", n)
}

// String returns the row as a Rig's output shows it.
func (r Row) String() string { return Text(r[Key]) + Text(r[Time]) + Text(r[Value]) }

// Compare orders two rows by one sort key.
func Compare(a, b Row, key scalar.SortKey) int {
	order := cmp.Compare(a[key.Column], b[key.Column])
	if isNull := a[key.Column] == Null || b[key.Column] == Null; isNull && key.NullsFirst || !isNull && key.Descending {
		return -order
	}
	return order
}

// Partitions divides rows by Key and sorts them by a key, then by their columns.
func Partitions(rows []Row, key scalar.SortKey) map[int64][]Row {
	partitions := map[int64][]Row{}
	for _, row := range slices.SortedFunc(slices.Values(rows), func(a, b Row) int {
		return cmp.Or(Compare(a, b, key), slices.Compare(a[:], b[:]))
	}) {
		partitions[row[Key]] = append(partitions[row[Key]], row)
	}
	return partitions
}

// A Rig is an operator over Rows.
type Rig struct {
	Operator operator.Operator
	// Rows is the input so far, and Output counts each line of the output so far.
	Rows   []Row
	Output map[string]int64
	// Emitted counts the changes that came out, and Rejected adds up the weights of rejections.
	Emitted, Rejected int64

	t     *testing.T
	build func(operator.Env) (operator.Operator, error)
	env   operator.Env
	host  *spilltest.Host
}

// New builds an operator whose output is a Row and then columns of the given types.
func New(t *testing.T, build func(operator.Env) (operator.Operator, error), spec jobgraph.Operator, added ...types.Type) *Rig {
	r := &Rig{Output: map[string]int64{}, t: t, build: build, host: spilltest.New(t)}
	input := slices.Repeat([]jobgraph.Column{{Type: types.Of(types.Int8)}}, len(Row{}))
	spec.Columns = slices.Clone(input)
	for _, columnType := range added {
		spec.Columns = append(spec.Columns, jobgraph.Column{Type: columnType})
	}
	r.env = operator.Env{Spec: &spec, Inputs: [][]jobgraph.Column{input}, BatchRows: 7, Emit: r.collect}
	r.env.Reject = func(rejection operator.Rejection) error {
		r.Rejected += rejection.Weight
		return nil
	}
	r.Restore()
	return r
}

func (r *Rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *Rig) collect(b *batch.Batch) error {
	for row := range b.Len {
		var line []byte
		for _, v := range b.Cols {
			if v.IsNull(row) {
				line = append(line, Text(Null)...)
			} else {
				line = v.AppendText(append(line, ' '), row)
			}
		}
		r.Emitted++
		count := r.Output[string(line)] + b.Weight(row)
		if count < 0 || b.Weight(row) < 0 && r.env.Spec.AppendOnly {
			return fmt.Errorf("the row%s may not be retracted", line)
		}
		if r.Output[string(line)] = count; count == 0 {
			delete(r.Output, string(line))
		}
	}
	return nil
}

// Restore replaces the operator with one made from the last checkpoint.
func (r *Rig) Restore() { r.Operator = r.host.Start(r.env, r.build) }

// VaryMemory must come before any input. For some seeds it makes the operator spill. See spilltest.Varied.
func (r *Rig) VaryMemory(seed uint64) {
	r.host = spilltest.Varied(r.t, seed)
	r.Restore()
}

// Resident returns the operator with all its state in memory.
func (r *Rig) Resident() operator.Operator {
	if r.host.Limited() {
		r.check(r.Operator.Flush())
		r.host.Save()
		r.host.Lift()
		r.Restore()
	}
	return r.Operator
}

// Send gives the operator one batch, in which all rows have the same weight.
func (r *Rig) Send(weight int64, rows ...Row) {
	b := batch.New(r.env.Spec.Types()[:len(Row{})])
	for _, row := range rows {
		for i, n := range row {
			b.Cols[i].AppendValue(types.Value{Int: n, Null: n == Null})
		}
		b.Len, b.Weights = b.Len+1, append(b.Weights, weight)
		for range weight {
			r.Rows = append(r.Rows, row)
		}
		for range -weight {
			i := slices.Index(r.Rows, row)
			r.Rows = slices.Delete(r.Rows, i, i+1)
		}
	}
	r.check(r.Operator.Process(0, b))
}

// Shake sends a few random changes. New rows come from next.
func (r *Rig) Shake(random *rand.Rand, retracts bool, next func() Row) {
	for range random.IntN(5) {
		if retracts && len(r.Rows) > 0 && random.IntN(2) == 0 {
			r.Send(-1, r.Rows[random.IntN(len(r.Rows))])
		} else {
			r.Send(1+random.Int64N(6)/5, []Row{next(), next(), next()}[:1+random.IntN(4)/3*2]...)
		}
	}
}

// Advance moves the watermark.
func (r *Rig) Advance(watermark int64) { r.check(r.Operator.Advance(watermark)) }

// Checkpoint does what a barrier does at the given time.
func (r *Rig) Checkpoint(now int64) {
	if ticker, ok := r.Operator.(operator.Ticker); ok {
		r.check(ticker.Tick(now))
	}
	r.check(r.Operator.Flush())
	r.host.Save()
}

// Expect fails the test unless the output is exactly these lines.
func (r *Rig) Expect(lines ...string) {
	r.t.Helper()
	if r.host.Limited() { // It may hold rows back.
		r.check(r.Operator.Flush())
	}
	extra := maps.Clone(r.Output)
	for _, line := range lines {
		extra[line]--
	}
	if maps.DeleteFunc(extra, func(_ string, count int64) bool { return count == 0 }); len(extra) > 0 {
		r.t.Fatalf("the output has too many (or too few) of %v\nfor the rows %q", extra, r.Rows)
	}
}
