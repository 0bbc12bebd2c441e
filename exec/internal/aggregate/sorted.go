package aggregate

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

// sortedValues keeps all the arguments of each group's rows, in order.
//
// An item's key is a prefix of the caller's, the arguments' key and, if that cannot be decoded, their exact form.
// Its value says where the part to decode starts.
type sortedValues struct {
	bag     *state.Multiset
	columns []int
	oneForm bool
	// decoded holds the arguments that load was last asked for.
	decoded []*batch.Vector

	key, value []byte
	exactAt    int
	args       []*batch.Vector
}

// newSortedValues takes arguments that all have one type.
func newSortedValues(columns []int, arg types.Type) sortedValues {
	s := sortedValues{columns: columns, oneForm: rowcode.KeyIsExact(arg), args: make([]*batch.Vector, len(columns))}
	for range columns {
		s.decoded = append(s.decoded, batch.NewVector(arg))
	}
	return s
}

func (*sortedValues) size() int { return 0 }

func (s *sortedValues) open(g *groups) { s.bag = g.newBag(state.NewMultiset) }

func (s *sortedValues) add(in input) {
	for row, weight := range in.weights {
		if weight != 0 {
			s.encode(in, row, nil)
			s.put(in.ids[row], weight)
		}
	}
}

// encode makes a row's item, for put.
func (s *sortedValues) encode(in input, row int, prefix []byte) {
	for i, column := range s.columns {
		s.args[i] = in.cols[column]
	}
	s.key, s.exactAt = rowcode.AppendKey(append(s.key[:0], prefix...), s.args, row), len(prefix)
	if !s.oneForm {
		s.exactAt = len(s.key)
		s.key = rowcode.AppendExact(s.key, s.args, row)
	}
}

func (s *sortedValues) put(id state.ID, weight int64) {
	s.value = binary.AppendUvarint(s.value[:0], uint64(s.exactAt))
	s.bag.Add(id, s.key, s.value, weight)
}

func (s *sortedValues) exact(item state.ID) []byte {
	at, _ := binary.Uvarint(s.bag.Value(item))
	return s.bag.Key(item)[at:]
}

// identity returns what the items that are not distinct from this one share.
func (s *sortedValues) identity(item state.ID) []byte {
	key := s.bag.Key(item)
	if s.oneForm {
		return key
	}
	return key[:len(key)-len(s.exact(item))]
}

// load returns an item's first argument, which lasts until the next load.
func (s *sortedValues) load(item state.ID) types.Value {
	for _, v := range s.decoded {
		v.Reset()
	}
	rowcode.Decode(s.exact(item), s.decoded)
	return s.decoded[0].View(0)
}

// all yields each item of a group with its count.
func (s *sortedValues) all(id state.ID) iter.Seq2[state.ID, int64] {
	return func(yield func(state.ID, int64) bool) {
		for item, found := s.bag.Edge(id, false); found && yield(item, s.bag.Count(item)); {
			item, found = s.bag.Next(item)
		}
	}
}

// distinct yields the least form of each value of a group, with the count of all its forms.
func (s *sortedValues) distinct(id state.ID) iter.Seq2[state.ID, int64] {
	return func(yield func(state.ID, int64) bool) {
		for item, found := s.bag.Edge(id, false); found; {
			least, count := item, int64(0)
			for ; found && bytes.Equal(s.identity(item), s.identity(least)); item, found = s.bag.Next(item) {
				count += s.bag.Count(item)
			}
			if !yield(least, count) {
				return
			}
		}
	}
}
