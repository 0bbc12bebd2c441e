package join

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// An unpacker decodes the stored rows of pairs, always into columns of the same types. Where rows are in several pairs
// each, it decodes them once and then copies column by column.
type unpacker struct {
	// recent guesses, from a row's ID, where it is in distinct.
	recent   [512]int32
	distinct [][]byte
	picks    []int32
	decoded  []*batch.Vector
}

func (u *unpacker) unpack(pairs []candidate, cols []*batch.Vector) {
	if len(cols) == 0 {
		return
	}
	distinct, picks := u.distinct[:0], u.picks[:0]
	for i := range pairs {
		c := &pairs[i]
		at := &u.recent[int(c.id)%len(u.recent)]
		if int(*at) >= len(distinct) || &distinct[*at][0] != &c.stored[0] {
			*at, distinct = int32(len(distinct)), append(distinct, c.stored)
		}
		picks = append(picks, *at)
	}
	u.distinct, u.picks = distinct, picks
	if 2*len(distinct) > len(pairs) {
		for i := range pairs {
			rowcode.Decode(pairs[i].stored, cols)
		}
		return
	}
	for i, v := range cols {
		if i == len(u.decoded) {
			u.decoded = append(u.decoded, batch.NewVector(v.Type))
		}
		u.decoded[i].Reset()
	}
	for _, row := range distinct {
		rowcode.Decode(row, u.decoded)
	}
	for i, v := range cols {
		v.AppendRows(u.decoded[i], picks)
	}
}
