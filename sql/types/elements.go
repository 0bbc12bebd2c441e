package types

import (
	"encoding/binary"
	"math"
	"unique"
	"unsafe"
)

// An item is a little-endian length of four bytes and then that many bytes, or nullItem alone.
const (
	itemHeader = 4
	nullItem   = math.MaxUint32
)

// beginItem leaves room for a length. endItem fills it in, given len(dst) as beginItem left it.
func beginItem(dst []byte) []byte { return append(dst, 0, 0, 0, 0) }

func endItem(dst []byte, start int) []byte {
	binary.LittleEndian.PutUint32(dst[start-itemHeader:], uint32(len(dst)-start))
	return dst
}

func appendItem(dst []byte, item string) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(item))), item...)
}

func cutItem(items string) (item, rest string, null bool) {
	size := binary.LittleEndian.Uint32(bytesOf(items))
	if items = items[itemHeader:]; size == nullItem {
		return "", items, true
	}
	return items[:size], items[size:], false
}

func countItems(items string) (count int) {
	for ; items != ""; count++ {
		_, items, _ = cutItem(items)
	}
	return count
}

// bytesOf and viewOf share memory between a string and bytes that do not change meanwhile.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func viewOf(b []byte) string  { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AppendElement appends v, of type t and perhaps NULL, as the next element of an array or field of a row.
// The Text of an array or a row is these end to end and nothing else, so no bytes are an empty array,
// and two arrays joined are their concatenation. Each is an item: a length and the value, little-endian.
func AppendElement(dst []byte, t Type, v Value) []byte {
	le := binary.LittleEndian
	if v.Null {
		return le.AppendUint32(dst, nullItem)
	}
	dst = beginItem(dst)
	start := len(dst)
	switch t.Layout() {
	case BoolLayout:
		dst = AppendBinary(dst, t, v)
	case IntLayout:
		dst = le.AppendUint64(dst, uint64(v.Int))
	case FloatLayout:
		if math.IsNaN(v.Float) {
			v.Float = math.NaN() // SQL cannot tell NaNs apart, so they get one form.
		}
		dst = le.AppendUint64(dst, math.Float64bits(v.Float))
	case DecimalLayout:
		dst = append(le.AppendUint64(le.AppendUint64(dst, v.Decimal.Lo), uint64(v.Decimal.Hi)), byte(v.Decimal.Scale))
	case SpanLayout:
		dst = le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, uint64(v.Span.Micros)), uint32(v.Span.Days)), uint32(v.Span.Months))
	case BytesLayout:
		dst = append(dst, v.Text...)
	}
	return endItem(dst, start)
}

// Elements reads the elements of an array, or the fields of a row, in order and without allocating:
//
//	for e := t.Elements(v.Text); e.More(); { use(e.Next()) }
type Elements struct {
	rest   string
	member unique.Handle[member]
	isRow  bool
}

// Elements starts to read the Text of a value of the array or row type t.
func (t Type) Elements(encoded string) Elements { return Elements{encoded, t.members, t.Kind == Row} }

// More reports whether there is a next element.
func (e *Elements) More() bool { return e.rest != "" }

// Len counts the elements that are left.
func (e *Elements) Len() int { return countItems(e.rest) }

// Rest returns the elements that are left, as the Text of an array.
func (e *Elements) Rest() string { return e.rest }

// Type returns the type of the next element.
func (e *Elements) Type() Type { return e.member.Value().Type }

// Skip passes over n elements, or as many as there are.
func (e *Elements) Skip(n int) {
	for ; n > 0 && e.More(); n-- {
		e.cut()
	}
}

func (e *Elements) cut() (item string, null bool) {
	if e.isRow {
		e.member = e.member.Value().next
	}
	item, e.rest, null = cutItem(e.rest)
	return item, null
}

// Next takes an element. Its Text is a part of the encoded value.
func (e *Elements) Next() Value {
	layout := e.Type().Layout()
	item, null := e.cut()
	switch le, b := binary.LittleEndian, bytesOf(item); {
	case null:
		return Value{Null: true}
	case layout == BoolLayout:
		return Value{Bool: b[0] != 0}
	case layout == IntLayout:
		return Value{Int: int64(le.Uint64(b))}
	case layout == FloatLayout:
		return Value{Float: math.Float64frombits(le.Uint64(b))}
	case layout == DecimalLayout:
		return Value{Decimal: Decimal{Lo: le.Uint64(b), Hi: int64(le.Uint64(b[8:])), Scale: int64(b[16])}}
	case layout == SpanLayout:
		return Value{Span: Span{Micros: int64(le.Uint64(b)), Days: int32(le.Uint32(b[8:])), Months: int32(le.Uint32(b[12:]))}}
	default:
		return Value{Text: item}
	}
}
