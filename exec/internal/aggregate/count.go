package aggregate

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// count has one word.
type count struct{}

func (count) size() int { return 1 }

func (count) add(in input) {
	words, stride := in.table.Words[in.offset:], in.table.Stride
	for row, id := range in.ids {
		words[int(id)*stride] += uint64(in.weights[row])
	}
}

func (count) merge(into, from []uint64) { into[0] += from[0] }

func (count) result(_ state.ID, words []uint64, out *batch.Vector) error {
	out.Ints = append(out.Ints, int64(words[0]))
	return nil
}

// truth is bool_and or bool_or. Its words count the false values and the true ones.
type truth struct{ all bool }

func (truth) size() int { return 2 }

func (truth) add(in input) {
	for row, value := range in.arg.Bools {
		in.words(row)[oneIf(value)] += uint64(in.weights[row])
	}
}

func (truth) merge(into, from []uint64) { addCounts(into, from) }

func (t truth) result(_ state.ID, words []uint64, out *batch.Vector) error {
	switch falses, trues := words[0], words[1]; {
	case falses == 0 && trues == 0:
		out.AppendNull()
	case t.all:
		out.Bools = append(out.Bools, falses == 0)
	default:
		out.Bools = append(out.Bools, trues != 0)
	}
	return nil
}

func addCounts(into, from []uint64) {
	for i, n := range from {
		into[i] += n
	}
}
