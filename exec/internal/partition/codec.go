// Package partition holds what top-N and OVER share: rows encoded so that bytes compare in the query's order,
// the set of partitions with what frees each, and a buffer for output. Keeping and ranking rows is left to them.
package partition

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Codec encodes rows so that they compare bytewise by their sort keys, and then by their other columns.
// The layout is part of the stored format:
//
//	opaque sort keys | readable sort keys | all other columns | length of the opaque keys | length of all keys
//
// The readable keys are the last ones, as far as their ordered form is also their exact form, which spares
// a second copy of them. Each length takes four bytes.
type Codec struct {
	opaque []scalar.SortKey
	// exact lists all columns in their encoded order. The first of them are the readable keys.
	exact    []int
	readable int
	order    []scalar.SortKey

	cols      []*batch.Vector
	row, lead []byte
}

const trailerBytes = 8

// NewCodec returns a codec for rows with the given columns.
func NewCodec(columns []jobgraph.Column, order []scalar.SortKey) *Codec {
	c := &Codec{opaque: order, order: order, cols: make([]*batch.Vector, len(columns))}
	for i, key := range slices.Backward(order) {
		if key.Descending || key.NullsFirst || !rowcode.KeyIsExact(columns[key.Column].Type) || slices.Contains(c.exact, key.Column) {
			break
		}
		c.opaque, c.exact = order[:i], slices.Insert(c.exact, 0, key.Column)
	}
	c.readable = len(c.exact)
	for column := range columns {
		if !slices.Contains(c.exact[:c.readable], column) {
			c.exact = append(c.exact, column)
		}
	}
	return c
}

func (c *Codec) arrange(b *batch.Batch) []*batch.Vector {
	for i, column := range c.exact {
		c.cols[i] = b.Cols[column]
	}
	return c.cols
}

// Encode returns a row's encoding, which is valid until the next call.
func (c *Codec) Encode(b *batch.Batch, row int) []byte {
	dst, cols := c.row[:0], c.arrange(b)
	for _, key := range c.opaque {
		dst = rowcode.AppendOrdered(dst, b.Cols[key.Column], row, key.Descending, key.NullsFirst)
	}
	opaqueEnd := len(dst)
	dst = rowcode.AppendExact(dst, cols[:c.readable], row)
	keysEnd := len(dst)
	dst = rowcode.AppendExact(dst, cols[c.readable:], row)
	c.row = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, uint32(opaqueEnd)), uint32(keysEnd))
	return c.row
}

// Decode appends an encoded row to the first columns of b. It leaves b.Len to the caller.
func (c *Codec) Decode(encoded []byte, b *batch.Batch) {
	rowcode.Decode(encoded[binary.LittleEndian.Uint32(encoded[len(encoded)-trailerBytes:]):], c.arrange(b))
}

// SortKeys returns the start of an encoded row that it shares with the rows that tie with it.
func SortKeys(encoded []byte) []byte {
	return encoded[:binary.LittleEndian.Uint32(encoded[len(encoded)-trailerBytes/2:])]
}

// ComparePrefix compares the start of an encoded row with the encoding of its first sort keys.
func ComparePrefix(encoded, keys []byte) int {
	return bytes.Compare(encoded[:min(len(encoded), len(keys))], keys)
}

// Loses reports whether a row's first sort key alone puts it after an encoded row, or after its SortKeys.
func (c *Codec) Loses(b *batch.Batch, row int, rival []byte) bool {
	c.lead = c.appendLead(c.lead[:0], b, row)
	return ComparePrefix(rival, c.lead) < 0
}

// Leads returns rowcode.Leads of a batch's first sort key, reusing the memory of dst.
func (c *Codec) Leads(dst []uint64, b *batch.Batch) []uint64 {
	if len(c.order) == 0 {
		return append(dst[:0], make([]uint64, b.Len)...)
	}
	key := c.order[0]
	return rowcode.Leads(dst, b.Cols[key.Column], key.Descending, key.NullsFirst)
}

// BestFirst says in which direction to read a batch. If rows come in ever better, as they do for
// ORDER BY time DESC, then reading backwards lets all but the first few lose at once.
func (c *Codec) BestFirst(b *batch.Batch) (first, step int) {
	if c.row = c.appendLead(c.row[:0], b, b.Len-1); c.Loses(b, 0, c.row) {
		return b.Len - 1, -1
	}
	return 0, 1
}

func (c *Codec) appendLead(dst []byte, b *batch.Batch, row int) []byte {
	if len(c.order) == 0 {
		return dst
	}
	key := c.order[0]
	return rowcode.AppendOrdered(dst, b.Cols[key.Column], row, key.Descending, key.NullsFirst)
}

// FinalAt returns the watermark that makes final an encoded row whose first sort key is an ascending event time.
// For a NULL, which sorts last, that is the end of the input.
func FinalAt(encoded []byte, after int64) int64 {
	const valueTag, signBit = 1, 1 << 63
	if encoded[0] != valueTag {
		return batch.EndOfTime
	}
	return min(int64(binary.BigEndian.Uint64(encoded[1:])^signBit), batch.EndOfTime-after) + after
}
