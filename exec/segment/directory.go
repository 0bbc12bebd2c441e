package segment

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Directory knows where each column of each batch lies in a segment's object, and its checksum.
// It is made from a whole segment that passed its own check, and is never stored. It is safe for concurrent use.
type Directory struct {
	object  string
	types   []types.Type
	batches []listing
}

// A listing is one batch. Its extents are the columns, then whichever of weights, watermarks and positions it has.
type listing struct {
	rows    int
	extents []extent
	sides   [3]bool
}

// An extent is the buffers of one array, which lie together: its validity, its values or offsets, and its bytes.
type extent struct {
	table.Stretch
	checksum uint32
	// validBytes is zero if no value is NULL. The two places count from the start of the extent.
	validBytes, valuesAt, dataAt uint32
}

func sidesOf(b *batch.Batch) [3]*[]int64 { return [3]*[]int64{&b.Weights, &b.Watermarks, &b.Positions} }

// list adds the batch b, which Arrow has decoded from the given message.
func (d *Directory) list(b *batch.Batch, m message) {
	d.types = b.Types()
	l, buffers := listing{rows: b.Len}, recordBuffers(m.metadata)
	add := func(t types.Type) {
		count := 2
		if t.Layout() == types.BytesLayout {
			count++
		}
		valid, values, last := buffers[0], buffers[1], buffers[count-1]
		buffers = buffers[count:]
		raw := m.body[valid.Offset : last.Offset+last.Length]
		l.extents = append(l.extents, extent{
			Stretch: table.Stretch{Offset: m.bodyAt + valid.Offset, Length: int64(len(raw))}, checksum: crc32.Checksum(raw, castagnoli),
			validBytes: uint32(valid.Length), valuesAt: uint32(values.Offset - valid.Offset), dataAt: uint32(last.Offset - valid.Offset),
		})
	}
	for _, t := range d.types {
		add(t)
	}
	for i, side := range sidesOf(b) {
		if l.sides[i] = len(*side) > 0; l.sides[i] {
			add(types.Of(types.Int8))
		}
	}
	d.batches = append(d.batches, l)
}

// recordBuffers returns the places in its body of a record batch's buffers, which Arrow's reader does not tell.
// The metadata is a flatbuffer: field 2 of Message is the RecordBatch, and field 2 of that is the buffers.
func recordBuffers(metadata []byte) []table.Stretch {
	order := binary.LittleEndian
	follow := func(at int) int { return at + int(order.Uint32(metadata[at:])) }
	thirdField := func(object int) int {
		const slot = 4 + 2*2
		fields := object - int(int32(order.Uint32(metadata[object:])))
		return follow(object + int(order.Uint16(metadata[fields+slot:])))
	}
	vector := metadata[thirdField(thirdField(follow(0))):]
	buffers := make([]table.Stretch, order.Uint32(vector))
	for i := range buffers {
		buffers[i] = table.Stretch{Offset: int64(order.Uint64(vector[4+16*i:])), Length: int64(order.Uint64(vector[12+16*i:]))}
	}
	return buffers
}

// Read returns the batches [from, to) of the segment, with nil in place of each column that is not among those given.
// It fetches and checks only what it returns. Errors are as for the function Read.
func (d *Directory) Read(ctx context.Context, objects table.Stretches, from, to int, columns []int) ([]*batch.Batch, error) {
	wanted := func(array int) bool { return array >= len(d.types) || slices.Contains(columns, array) }
	var stretches []table.Stretch
	for _, l := range d.batches[from:to] {
		for array, e := range l.extents {
			if wanted(array) {
				stretches = append(stretches, e.Stretch)
			}
		}
	}
	fetched, err := objects.GetStretches(ctx, d.object, stretches)
	if err != nil {
		return nil, named(d.object, err)
	}
	batches := make([]*batch.Batch, to-from)
	for i, l := range d.batches[from:to] {
		arrays := make([]*batch.Vector, len(l.extents))
		for array, e := range l.extents {
			if !wanted(array) {
				continue
			}
			if crc32.Checksum(fetched[0], castagnoli) != e.checksum {
				return nil, named(d.object, sql.Errorf(sql.DataCorrupted, "data is damaged: its checksum does not match"))
			}
			arrays[array], fetched = e.vector(d.typeOf(array), l.rows, fetched[0]), fetched[1:]
		}
		batches[i] = l.assemble(arrays, len(d.types))
	}
	return batches, nil
}

func (d *Directory) typeOf(array int) types.Type {
	if array < len(d.types) {
		return d.types[array]
	}
	return types.Of(types.Int8)
}

func (l listing) assemble(arrays []*batch.Vector, columns int) *batch.Batch {
	b, sides := &batch.Batch{Len: l.rows, Cols: arrays[:columns:columns]}, arrays[columns:]
	for i, side := range sidesOf(b) {
		if l.sides[i] {
			*side, sides = sides[0].Ints, sides[1:]
		}
	}
	return b
}

// vector reads the values where they lie in raw.
func (e extent) vector(t types.Type, rows int, raw []byte) *batch.Vector {
	v, values := &batch.Vector{Type: t}, raw[e.valuesAt:]
	if e.validBytes > 0 {
		v.Valid = cast[byte](raw, (rows+7)/8)
	}
	switch t.Layout() {
	case types.BoolLayout:
		v.Bools = cast[bool](values, rows)
	case types.IntLayout:
		v.Ints = cast[int64](values, rows)
	case types.FloatLayout:
		v.Floats = cast[float64](values, rows)
	case types.DecimalLayout:
		v.Decimals = cast[types.Decimal](values, rows)
	case types.SpanLayout:
		v.Spans = cast[types.Span](values, rows)
	case types.BytesLayout:
		v.Offsets = cast[int32](values, rows+1)
		v.Data = slices.Clip(raw[e.dataAt:][:v.Offsets[rows]])
	}
	return v
}

func cast[T any](raw []byte, count int) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[:count*int(unsafe.Sizeof(zero))][0])), count)
}
