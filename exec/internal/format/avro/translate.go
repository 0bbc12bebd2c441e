package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
)

// maxDepth bounds the stack that a record which holds itself can take.
const maxDepth = 1000

var (
	errShort = errors.New("it ends in the middle of a value")
	errLarge = fmt.Errorf("it is larger than the limit of %d MiB as JSON", format.MaxRecordBytes>>20)
)

// A translation turns one value into JSON. It keeps its first fault, and reads only zeros after it.
type translation struct {
	in  []byte
	out jx.Writer
	// dropped is how much JSON was written for fields that are not read. It counts towards the limit, which bounds the work.
	dropped int
	err     error
}

func (t *translation) translate(root *node, value []byte) *sql.Error {
	t.in, t.out.Buf, t.dropped, t.err = value, t.out.Buf[:0], 0, nil
	if t.value(root, 0); len(t.in) > 0 {
		t.fail(fmt.Errorf("%d bytes follow the value", len(t.in)))
	}
	if t.err != nil {
		return sql.Errorf(sql.InvalidBinaryRepresentation, "invalid Avro message: %v", t.err)
	}
	return nil
}

func (t *translation) fail(err error) {
	if t.err == nil && err != nil {
		t.err, t.in = err, nil
	}
}

func (t *translation) long() int64 {
	value, size := binary.Varint(t.in)
	if size <= 0 {
		t.fail(errShort)
		return 0
	}
	t.in = t.in[size:]
	return value
}

func (t *translation) take(size int64) (taken []byte, ok bool) {
	if size < 0 || size > int64(len(t.in)) {
		t.fail(errShort)
		return nil, false
	}
	taken, t.in = t.in[:size], t.in[size:]
	return taken, true
}

// choice reads the index of a branch or a symbol.
func (t *translation) choice(choices int) (int64, bool) {
	index := t.long()
	if index < 0 || index >= int64(choices) {
		t.fail(fmt.Errorf("it chooses number %d of %d branches or symbols", index, choices))
	}
	return index, t.err == nil
}

func (t *translation) value(n *node, depth int) {
	if depth > maxDepth {
		t.fail(fmt.Errorf("it is nested more than %d deep", maxDepth))
	} else if len(t.out.Buf)+t.dropped > format.MaxRecordBytes {
		t.fail(errLarge)
	}
	if t.err != nil {
		return
	}
	switch n.kind {
	case recordKind:
		t.record(n, depth)
	case arrayKind:
		t.out.ArrStart()
		t.items(n, depth)
		t.out.ArrEnd()
	case mapKind:
		t.out.ObjStart()
		t.items(n, depth)
		t.out.ObjEnd()
	case unionKind:
		if index, ok := t.choice(len(n.parts)); ok {
			t.value(n.parts[index].node, depth+1)
		}
	default:
		t.scalar(n)
	}
}

func (t *translation) scalar(n *node) {
	var err error
	switch n.kind {
	case nullKind:
		t.out.Null()
	case boolKind:
		if raw, ok := t.take(1); ok {
			t.out.Bool(raw[0] != 0)
		}
	case longKind:
		t.out.Buf, err = n.appendLong(t.out.Buf, t.long())
	case floatKind:
		if raw, ok := t.take(4); ok {
			t.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), 32)
		}
	case doubleKind:
		if raw, ok := t.take(8); ok {
			t.float(math.Float64frombits(binary.LittleEndian.Uint64(raw)), 64)
		}
	case enumKind:
		if index, ok := t.choice(len(n.symbols)); ok {
			t.out.Str(n.symbols[index])
		}
	default:
		size := int64(n.size)
		if n.kind == bytesKind {
			size = t.long()
		}
		if raw, ok := t.take(size); ok {
			t.out.Buf, err = n.appendBytes(t.out.Buf, raw)
		}
	}
	t.fail(err)
}

func (t *translation) float(value float64, bits int) {
	switch {
	case math.IsNaN(value):
		t.out.Str("NaN")
	case math.IsInf(value, 1):
		t.out.Str("Infinity")
	case math.IsInf(value, -1):
		t.out.Str("-Infinity")
	default:
		t.out.Buf = strconv.AppendFloat(t.out.Buf, value, 'g', -1, bits)
	}
}

func (t *translation) record(n *node, depth int) {
	t.out.ObjStart()
	start := len(t.out.Buf)
	for _, field := range n.parts {
		before := len(t.out.Buf)
		if before > start {
			t.out.Comma()
		}
		t.out.Raw(field.key)
		if t.value(field.node, depth+1); field.key == nil {
			t.dropped, t.out.Buf = t.dropped+len(t.out.Buf)-before, t.out.Buf[:before]
		}
	}
	t.out.ObjEnd()
}

// items reads blocks until an empty one. A block with a negative count gives its size too.
func (t *translation) items(n *node, depth int) {
	start := len(t.out.Buf)
	for count := t.long(); count != 0; count = t.long() {
		if count < 0 {
			count = -count
			t.long()
		}
		for ; count != 0 && t.err == nil; count-- {
			if len(t.out.Buf) > start {
				t.out.Comma()
			}
			if n.kind == mapKind {
				key, _ := t.take(t.long())
				t.out.FieldStart(format.View(key))
			}
			t.value(n.parts[0].node, depth+1)
		}
	}
}
