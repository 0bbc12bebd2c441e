package aggregate

import (
	"bytes"
	"cmp"
	"math"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

// newExtreme returns min, or max if greatest is set.
func newExtreme(arg types.Type, greatest, retracts bool) accumulator {
	if arg.Layout() == types.BoolLayout {
		return truth{all: !greatest}
	}
	if retracts || arg.Layout() == types.BytesLayout {
		return &rankedExtreme{greatest: greatest, keepsAll: retracts}
	}
	direction := -1
	if greatest {
		direction = 1
	}
	switch arg.Layout() {
	case types.FloatLayout:
		return extreme[float64]{direction, compareFloatForms, func(v *batch.Vector) *[]float64 { return &v.Floats }}
	case types.DecimalLayout:
		return extreme[types.Decimal]{direction, compareDecimalForms, func(v *batch.Vector) *[]types.Decimal { return &v.Decimals }}
	case types.SpanLayout:
		return extreme[types.Span]{direction, compareSpanForms, func(v *batch.Vector) *[]types.Span { return &v.Spans }}
	default:
		return newIntExtreme(greatest)
	}
}

// Equal values that print differently are ordered too, so that the one shown never depends on the order of rows.

func compareFloatForms(a, b float64) int {
	return cmp.Or(types.CompareFloats(a, b), int(oneIf(math.Signbit(b))-oneIf(math.Signbit(a))))
}

func compareDecimalForms(a, b types.Decimal) int {
	return cmp.Or(a.Cmp(b), cmp.Compare(a.Scale, b.Scale))
}

func compareSpanForms(a, b types.Span) int {
	return cmp.Or(a.Cmp(b), cmp.Compare(a.Months, b.Months), cmp.Compare(a.Days, b.Days))
}

// extreme keeps only the best value, which is enough when no row is ever retracted.
// Its first word is set once there is a value, and the value follows.
type extreme[T float64 | types.Decimal | types.Span] struct {
	direction int
	compare   func(a, b T) int
	values    func(*batch.Vector) *[]T
}

func (extreme[T]) size() int {
	var value T
	return 1 + int(unsafe.Sizeof(value))/8
}

func (extreme[T]) best(words []uint64) *T { return (*T)(unsafe.Pointer(&words[1])) }

func (e extreme[T]) offer(words []uint64, value T) {
	if words[0] == 0 || e.compare(value, *e.best(words))*e.direction > 0 {
		words[0], *e.best(words) = 1, value
	}
}

func (e extreme[T]) add(in input) {
	for row, value := range *e.values(in.arg) {
		if in.weights[row] != 0 {
			e.offer(in.words(row), value)
		}
	}
}

func (e extreme[T]) merge(into, from []uint64) {
	if from[0] != 0 {
		e.offer(into, *e.best(from))
	}
}

func (e extreme[T]) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if words[0] == 0 {
		out.AppendNull()
	} else {
		values := e.values(out)
		*values = append(*values, *e.best(words))
	}
	return nil
}

// intExtreme is extreme for integers and times, without a branch or a call for each row.
// It flips a value's bits so that the better value is the greater unsigned number, and zero the worst.
type intExtreme struct{ flip uint64 }

func newIntExtreme(greatest bool) intExtreme {
	if greatest {
		return intExtreme{flip: 1 << 63}
	}
	return intExtreme{flip: 1<<63 - 1}
}

func (intExtreme) size() int { return 2 }

func (e intExtreme) add(in input) {
	for row, value := range in.arg.Ints {
		words, counts := in.words(row)[:2], uint64(oneIf(in.weights[row] != 0))
		words[0] |= counts
		words[1] = max(words[1], (uint64(value)^e.flip)*counts)
	}
}

func (intExtreme) merge(into, from []uint64) {
	into[0], into[1] = into[0]|from[0], max(into[1], from[1])
}

func (e intExtreme) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if words[0] == 0 {
		out.AppendNull()
	} else {
		out.Ints = append(out.Ints, int64(words[1]^e.flip))
	}
	return nil
}

// rankedExtreme keeps a group's values in order, so that the runner-up is at hand when the best is retracted.
// It also serves text, which has no fixed size; with no retractions it then keeps only the best.
type rankedExtreme struct {
	greatest, keepsAll bool
	bag                *state.Multiset
	key                []byte
}

func (*rankedExtreme) size() int { return 0 }

func (e *rankedExtreme) open(g *groups) { e.bag = g.newBag(state.NewMultiset) }

func (e *rankedExtreme) add(in input) {
	arg, keyIsExact := []*batch.Vector{in.arg}, rowcode.KeyIsExact(in.arg.Type)
	for row, weight := range in.weights {
		if weight == 0 {
			continue
		}
		e.key = rowcode.AppendKey(e.key[:0], arg, row)
		keyEnd := len(e.key)
		if !keyIsExact {
			e.key = rowcode.AppendExact(e.key, arg, row)
		}
		if id := in.ids[row]; e.keepsAll || e.unseat(id) {
			e.bag.Add(id, e.key, e.key[keyEnd:], weight)
		}
	}
}

// unseat removes the group's best value if key is better, and reports whether the place is free.
func (e *rankedExtreme) unseat(id state.ID) bool {
	best, found := e.bag.Edge(id, e.greatest)
	if !found {
		return true
	}
	if order := bytes.Compare(e.key, e.bag.Key(best)); order == 0 || order > 0 != e.greatest {
		return false
	}
	e.bag.Remove(id, best)
	return true
}

func (e *rankedExtreme) result(id state.ID, _ []uint64, out *batch.Vector) error {
	switch best, found := e.bag.Edge(id, e.greatest); {
	case !found:
		out.AppendNull()
	case rowcode.KeyIsExact(out.Type):
		rowcode.Decode(e.bag.Key(best), []*batch.Vector{out})
	default:
		rowcode.Decode(e.bag.Value(best), []*batch.Vector{out})
	}
	return nil
}
