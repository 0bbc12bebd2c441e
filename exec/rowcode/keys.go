package rowcode

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

// Hash returns the hash of an encoded key. It decides the key's group, and so is part of the stored format.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// Keys holds the key and hash of each row of a batch. Its buffers are reused by the next Encode.
type Keys struct {
	Hashes []uint64
	data   []byte
	ends   []int
	cols   []*batch.Vector
}

// Encode replaces the keys with those of the given columns of b.
func (k *Keys) Encode(b *batch.Batch, columns []int) {
	k.cols = k.cols[:0]
	plainInts := true
	for _, column := range columns {
		v := b.Cols[column]
		k.cols = append(k.cols, v)
		plainInts = plainInts && v.Type.Layout() == types.IntLayout && !v.MayHaveNulls()
	}
	k.ends = slices.Grow(k.ends[:0], b.Len+1)[:b.Len+1]
	if plainInts {
		k.encodeInts(b.Len)
	} else {
		k.data = k.data[:0]
		for row := range b.Len {
			k.data = AppendKey(k.data, k.cols, row)
			k.ends[row+1] = len(k.data)
		}
	}
	k.Hashes = slices.Grow(k.Hashes[:0], b.Len)[:b.Len]
	for row := range k.Hashes {
		k.Hashes[row] = Hash(k.At(row))
	}
}

// encodeInts writes a column at a time, which the fixed width allows.
func (k *Keys) encodeInts(rows int) {
	const valueWidth = 9
	width := valueWidth * len(k.cols)
	k.data = slices.Grow(k.data[:0], rows*width)[:rows*width]
	for i, v := range k.cols {
		for row, n := range v.Ints {
			slot := k.data[row*width+i*valueWidth:][:valueWidth]
			slot[0] = valueTag
			binary.BigEndian.PutUint64(slot[1:], uint64(n)^signBit)
		}
	}
	for i := range k.ends {
		k.ends[i] = i * width
	}
}

// At returns a row's key.
func (k *Keys) At(row int) []byte { return k.data[k.ends[row]:k.ends[row+1]] }

// KeyOfExact returns a function that gives the key of some columns of the exact row that starts its argument.
// Each result lasts until the next call.
func KeyOfExact(columnTypes []types.Type, columns []int) func(exact []byte) []byte {
	row := batch.New(columnTypes)
	keyCols := row.Select(columns).Cols
	var key []byte
	return func(exact []byte) []byte {
		row.Reset()
		Decode(exact, row.Cols)
		key = AppendKey(key[:0], keyCols, 0)
		return key
	}
}
