package join

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill/spilltest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	seeds = 40
	// null stands for NULL in a row.
	null = -99
)

// The columns of both inputs.
const (
	keyColumn = iota
	valueColumn
	timeColumn
	width
)

var (
	bigint = types.Of(types.Int8)
	kinds  = []logical.JoinKind{
		logical.InnerJoin, logical.LeftJoin, logical.RightJoin, logical.FullJoin, logical.SemiJoin, logical.AntiJoin, logical.MarkJoin,
	}
	nullRow = row{null, null, null}
)

type row [width]int64

type change struct {
	row
	weight, watermark, commit int64
}

// A bag counts the copies of each of its items.
type bag[T comparable] map[T]int64

func (b bag[T]) add(item T, weight int64) {
	if b[item] += weight; b[item] == 0 {
		delete(b, item)
	}
}

// A result is a left row and a right one. A mark takes the right's first place.
type result [2]row

// A rig drives one join, and checks the rules that every operator keeps.
type rig struct {
	*testing.T
	*rand.Rand
	env        operator.Env
	op         operator.Operator
	host       *spilltest.Host
	watermarks []int64
	// passed is the watermark that the join has passed on, and timed lists the sides whose times must not be behind it.
	passed int64
	timed  []int

	out      bag[result]
	rejected bag[string]
}

// eachKind runs a test for many seeds of each kind of join.
func eachKind(t *testing.T, kinds []logical.JoinKind, test func(*rig, *jobgraph.Operator)) {
	for _, kind := range kinds {
		for seed := range uint64(seeds) {
			t.Run(fmt.Sprintf("%s/%d", kind, seed), func(t *testing.T) {
				r := &rig{T: t, Rand: rand.New(rand.NewPCG(seed, 1)), out: bag[result]{}, rejected: bag[string]{}}
				r.host = spilltest.Varied(t, seed)
				test(r, r.newSpec(kind))
			})
		}
	}
}

func (r *rig) chance(oneIn int) bool { return r.IntN(oneIn) == 0 }

func (r *rig) value(limit int64) int64 {
	if r.chance(8) {
		return null
	}
	return r.Int64N(limit)
}

func (r *rig) call(name string, args ...scalar.Expr) scalar.Expr {
	e, err := scalar.Call(name, args...)
	if err != nil {
		r.Fatal(err)
	}
	return e
}

// newSpec joins on the key. Half of the time it also asks that left value / right value > 0, which can fail.
func (r *rig) newSpec(kind logical.JoinKind) *jobgraph.Operator {
	columns := []jobgraph.Column{{Name: "k", Type: bigint}, {Name: "v", Type: bigint}, {Name: "t", Type: bigint}}
	r.env = operator.Env{Inputs: [][]jobgraph.Column{columns, columns}, BatchRows: 1 + r.IntN(9), Emit: r.receive, Reject: r.reject}
	side := jobgraph.JoinSide{Keys: []int{keyColumn}, Emitted: width}
	join := &jobgraph.Join{Kind: kind, Sides: [2]jobgraph.JoinSide{side, side}, NullsMatch: []bool{r.chance(3)}}
	spec := &jobgraph.Operator{ID: 1, Join: join, Columns: slices.Concat(columns, columns)}
	switch kind {
	case logical.SemiJoin, logical.AntiJoin:
		join.Sides[right].Emitted, spec.Columns = 0, columns
	case logical.MarkJoin:
		join.Sides[right].Emitted, spec.Columns[width].Type = 0, types.Of(types.Bool)
		spec.Columns = spec.Columns[:width+1]
	}
	values := []scalar.Expr{scalar.Column(valueColumn, bigint), scalar.Column(width+valueColumn, bigint)}
	switch r.IntN(3) {
	case 0:
		join.Condition = new(r.call(">", r.call("/", values...), scalar.Const(bigint, types.Value{})))
	case 1:
		join.Condition = new(r.call("<", values...))
	}
	return spec
}

// start builds the operator, from the last checkpoint if there is one.
func (r *rig) start(spec *jobgraph.Operator) {
	if r.env.Spec = spec; r.env.AdHoc {
		r.host.Lift()
	}
	r.op = r.host.Start(r.env, New)
	earlier := r.watermarks
	r.watermarks, r.passed = []int64{batch.NoWatermark, batch.NoWatermark}, batch.NoWatermark
	for input, watermark := range earlier {
		r.advance(input, watermark)
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) receive(b *batch.Batch) error {
	if r.env.AdHoc && len(b.Weights) > 0 || b.Len >= 2*r.env.BatchRows+20 {
		r.Fatalf("a batch of %d rows has weights %v", b.Len, b.Weights)
	}
	for i := range b.Len {
		got := result{nullRow, nullRow}
		for column, v := range b.Cols {
			switch place := &got[column/width][column%width]; {
			case v.IsNull(i):
			case v.Type.Kind != types.Bool:
				*place = v.Ints[i]
			case v.Bools[i]:
				*place = 1
			}
		}
		if r.out.add(got, b.Weight(i)); r.out[got] < 0 || b.Weight(i) == 0 || b.Weight(i) < 0 && r.env.Spec.AppendOnly {
			r.Fatalf("%v came with weight %d", got, b.Weight(i))
		}
		for _, side := range r.timed {
			if at := got[side][timeColumn]; at != null && at < r.passed {
				r.Fatalf("%v came after the watermark %d", got, r.passed)
			}
		}
	}
	return nil
}

func (r *rig) reject(rejection operator.Rejection) error {
	r.rejected.add(string(rejection.Reason)+rejection.Raw, rejection.Weight)
	return nil
}

func (r *rig) push(input int, changes ...change) {
	b := batch.New([]types.Type{bigint, bigint, bigint})
	for _, c := range changes {
		var values []types.Value
		for _, n := range c.row {
			values = append(values, types.Value{Int: n, Null: n == null})
		}
		b.AppendValues(values...)
		b.Weights, b.Watermarks, b.Positions = append(b.Weights, c.weight), append(b.Watermarks, c.watermark), append(b.Positions, c.commit)
	}
	if r.env.AdHoc {
		b.Weights, b.Watermarks = nil, nil
	}
	if b.Len > 0 {
		r.must(r.op.Process(input, b))
	}
}

func (r *rig) advance(input int, watermark int64) {
	r.watermarks[input] = max(r.watermarks[input], watermark)
	pacer, ok := r.op.(operator.Pacer)
	if !ok {
		r.must(r.op.Advance(slices.Min(r.watermarks)))
		return
	}
	passed, err := pacer.Pace(r.watermarks)
	r.must(err)
	r.passed = max(r.passed, passed)
}

// checkpoint passes a barrier, and now and then restarts from it.
func (r *rig) checkpoint(now int64) {
	if ticker, ok := r.op.(operator.Ticker); ok {
		r.must(ticker.Tick(now))
		r.advance(left, batch.NoWatermark)
	}
	r.must(r.op.Flush())
	if r.host.Save(); r.chance(3) {
		r.start(r.env.Spec)
	}
}

// catchUp has a join that may have spilled work off what it holds back.
func (r *rig) catchUp() {
	if r.host.Limited() {
		r.must(r.op.Flush())
		r.advance(left, batch.NoWatermark)
	}
}

// resident returns the join with all its state in memory.
func (r *rig) resident() operator.Operator {
	if r.host.Limited() {
		r.catchUp()
		r.host.Save()
		r.host.Lift()
		r.start(r.env.Spec)
	}
	return r.op
}

// changes makes a few changes to a table: rows from next, and retractions if the side has them.
func (r *rig) changes(input int, table bag[row], next func() row) []change {
	var changes []change
	for range r.IntN(7) {
		c := change{row: next(), weight: 1}
		switch present := slices.SortedFunc(maps.Keys(table), compareRows); {
		case r.env.Spec.Join.Sides[input].Retracts && len(present) > 0 && r.chance(2):
			c.row = present[r.IntN(len(present))]
			c.weight = -1 - r.Int64N(table[c.row])
		case !r.env.AdHoc && r.chance(5):
			c.weight = 3
		}
		table.add(c.row, c.weight)
		changes = append(changes, c)
	}
	return changes
}

func compareRows(a, b row) int { return slices.Compare(a[:], b[:]) }

// test is the condition of newSpec.
func (r *rig) test(a, b row) (matches, fails bool) {
	join, x, y := r.env.Spec.Join, a[valueColumn], b[valueColumn]
	switch {
	case a[keyColumn] != b[keyColumn] || a[keyColumn] == null && !join.NullsMatch[len(join.NullsMatch)-1]:
		return false, false
	case join.Condition == nil:
		return true, false
	case x == null || y == null:
		return false, false
	case join.Condition.Op == "<":
		return x < y, false
	default:
		return y != 0 && x/y > 0, y == 0
	}
}

// recompute joins whole tables by nested loops, and counts the pairs that fail. Near is a further condition,
// and final says whether a row is yet known to have no match.
func (r *rig) recompute(tables [2]bag[row], near func(a, b row) bool, final func(side int, x row) bool) (want bag[result], failures int64) {
	want = bag[result]{}
	kind, matched := r.env.Spec.Join.Kind, [2]map[row]bool{{}, {}}
	for a, m := range tables[left] {
		for b, n := range tables[right] {
			switch matches, fails := r.test(a, b); {
			case !near(a, b):
			case fails:
				failures += m * n
			case matches:
				if matched[left][a], matched[right][b] = true, true; slices.Contains(kinds[:4], kind) {
					want.add(result{a, b}, m*n)
				}
			}
		}
	}
	padsLeft := slices.Contains([]logical.JoinKind{logical.LeftJoin, logical.FullJoin, logical.AntiJoin, logical.MarkJoin}, kind)
	for a, m := range tables[left] {
		switch {
		case matched[left][a] && kind == logical.MarkJoin:
			want.add(result{a, {1, null, null}}, m)
		case matched[left][a] && kind == logical.SemiJoin, !matched[left][a] && padsLeft && final(left, a):
			want.add(result{a, nullRow}, m)
		}
	}
	for b, n := range tables[right] {
		if (kind == logical.RightJoin || kind == logical.FullJoin) && !matched[right][b] && final(right, b) {
			want.add(result{nullRow, b}, n)
		}
	}
	return want, failures
}

func anyPair(row, row) bool { return true }
func anyRow(int, row) bool  { return true }

func (r *rig) expect(want bag[result], rejections int64) {
	r.Helper()
	if r.catchUp(); !maps.Equal(r.out, want) {
		r.Fatalf("the output is\n%v\nbut should be\n%v", r.out, want)
	}
	for raw, count := range r.rejected {
		if rejections -= count; count < 0 {
			r.Fatalf("the rejection %s was withdrawn, but never made", raw)
		}
	}
	if rejections != 0 && !r.env.AdHoc {
		r.Fatalf("the rejections are %d too few: %v", rejections, r.rejected)
	}
}

func (r *rig) expectEmpty(s *store) {
	r.Helper()
	if keys, lefts, rights := s.keys.Len(), s.tables[left].Len(), s.tables[right].Len(); keys+lefts+rights > 0 {
		r.Fatalf("%d keys, %d left rows and %d right rows are still stored", keys, lefts, rights)
	}
}
