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
func (k *Keys) Encode(b *batch.Batch, columns []int) { k.EncodeLeading(b, columns, b.Len) }

// EncodeLeading is Encode for the first rows of b.
func (k *Keys) EncodeLeading(b *batch.Batch, columns []int, rows int) {
	k.cols = k.cols[:0]
	plainInts := true
	for _, column := range columns {
		v := b.Cols[column]
		k.cols = append(k.cols, v)
		plainInts = plainInts && v.Type.Layout() == types.IntLayout && !v.MayHaveNulls()
	}
	k.ends = slices.Grow(k.ends[:0], rows+1)[:rows+1]
	if plainInts {
		k.encodeInts(rows)
	} else {
		k.encodeRows(rows)
	}
	k.Hashes = slices.Grow(k.Hashes[:0], rows)[:rows]
	for row := range k.Hashes {
		k.Hashes[row] = Hash(k.At(row))
	}
}

// encodeRows is AppendKey for each row, with a short way for integers and text.
func (k *Keys) encodeRows(rows int) {
	data := k.data[:0]
	for row := range rows {
		for i, v := range k.cols {
			switch kind := v.Type.Kind; {
			case v.IsNull(row):
				data = append(data, nullTag)
			case len(v.Ints) > 0:
				data = AppendIntKey(data, v.Ints[row])
			case kind == types.Text || kind == types.Varchar:
				data = appendBytes(append(data, valueTag), v.Bytes(row))
			default:
				data = AppendKey(data, k.cols[i:i+1], row)
			}
		}
		k.ends[row+1] = len(data)
	}
	k.data = data
}

// IntKeyBytes is the length of the key of an IntLayout that is not NULL.
const IntKeyBytes = 9

// AppendIntKey appends such a key.
func AppendIntKey(dst []byte, n int64) []byte { return appendInt(append(dst, valueTag), n) }

// IntOfKey reads one back.
func IntOfKey(key []byte) int64 { return readInt(key[1:]) }

// encodeInts writes a column at a time, which the fixed width allows.
func (k *Keys) encodeInts(rows int) {
	width := IntKeyBytes * len(k.cols)
	k.data = slices.Grow(k.data[:0], rows*width)[:rows*width]
	for i, v := range k.cols {
		for row, n := range v.Ints[:rows] {
			slot := k.data[row*width+i*IntKeyBytes:][:IntKeyBytes]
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
