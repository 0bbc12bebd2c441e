package aggregate

import (
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A sketch is approx_count_distinct: a HyperLogLog of 2^14 one-byte registers, whose standard error is 0.8%.
// Registers come in pages that are made on demand, so a small group stays small, and a checkpoint holds only
// the pages that changed.
type sketch struct {
	pages *members
	key   []byte
}

const (
	indexBits        = 14
	registers        = 1 << indexBits
	greatestRank     = 64 - indexBits + 1
	registersPerWord = 8
	// pageWords makes 256 pages, so that one byte names a page.
	pageWords        = 8
	registersPerPage = pageWords * registersPerWord
)

func (*sketch) size() int { return 0 }

func (s *sketch) open(g *groups) {
	s.pages = g.newMembers(pageWords)
	g.carried = append(g.carried, carried{s.pages, pageWords, s.absorb})
}

func (s *sketch) add(in input) {
	arg := []*batch.Vector{in.arg}
	for row, weight := range in.weights {
		if weight == 0 {
			continue
		}
		s.key = rowcode.AppendKey(s.key[:0], arg, row)
		hash := rowcode.Hash(s.key)
		index, rank := hash>>(64-indexBits), min(bits.LeadingZeros64(hash<<indexBits)+1, greatestRank)
		s.key = append(s.key[:0], byte(index/registersPerPage))
		s.raise(s.pages.upsert(in.ids[row], s.key), int(index%registersPerPage), uint8(rank))
	}
}

func register(page []uint64, i int) uint8 {
	return uint8(page[i/registersPerWord] >> (i % registersPerWord * 8))
}

func (s *sketch) raise(page state.ID, i int, rank uint8) {
	words := s.pages.words(page)
	if old := register(words, i); rank > old {
		words[i/registersPerWord] += uint64(rank-old) << (i % registersPerWord * 8)
		s.pages.items.Touch(page)
	}
}

func (s *sketch) absorb(id state.ID, key []byte, words []uint64) {
	page := s.pages.upsert(id, key)
	for i := range registersPerPage {
		s.raise(page, i, register(words, i))
	}
}

// result uses Ertl's estimator, which needs no table of corrections for small counts.
func (s *sketch) result(id state.ID, _ []uint64, out *batch.Vector) error {
	var ranks [greatestRank + 1]int
	for page := range s.pages.of(id) {
		words := s.pages.words(page)
		for i := range registersPerPage {
			ranks[register(words, i)]++
		}
	}
	sum, empty := 0.0, registers
	for rank := greatestRank; rank > 0; rank-- {
		sum, empty = (sum+float64(ranks[rank]))/2, empty-ranks[rank]
	}
	estimate := 0.0
	if empty < registers {
		estimate = registers * registers / (2 * math.Ln2) / (sum + registers*emptyWeight(float64(empty)/registers))
	}
	out.Ints = append(out.Ints, int64(math.Round(estimate)))
	return nil
}

// emptyWeight returns x + x² + 2x⁴ + 4x⁸ + …, for a share x below 1 of empty registers.
func emptyWeight(x float64) float64 {
	sum := x
	for factor := 1.0; x > 0; factor *= 2 {
		x *= x
		sum += x * factor
	}
	return sum
}
