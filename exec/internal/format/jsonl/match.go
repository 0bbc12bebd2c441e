package jsonl

import (
	"bytes"
	"math/bits"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// shallowBytes is too short for a value to reach the parser's limit on depth.
const shallowBytes = 16 << 10

// match sets the fields of the line at the given place and returns its end, or -1 if it has no known shape.
func (d *Decoder) match(data []byte, at int) int {
	base, stops := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(unsafe.SliceData(d.stops))
	for s := d.shapes.first; s != nil; {
		if s, at = follow(d.out, base, stops, s, at); s == nil {
			return at
		}
		if !bytes.HasPrefix(data[at:], s.text) {
			s = s.other
			continue
		}
		if at += len(s.text); s.next == nil {
			return at
		}
		cell, end := d.value(data, at)
		if end < 0 {
			break
		}
		d.out.Set(s.slot, cell)
		s, at = s.next, end
	}
	return -1
}

// follow takes short steps with plain strings and whole numbers. It returns nil and the end of the line,
// or else a step that it could not take and where that would start. It makes no calls, so all stays in registers.
//
// Loads are not checked. Only a leaf holds a newline and every scan stops at one, so at stays within the line,
// and no load reaches further than format.Padding past it.
func follow(out *format.Builder, base, stops unsafe.Pointer, s *step, at int) (*step, int) {
	for len(s.text) <= stepWordBytes {
		if (format.Word(base, at)^s.words[0])&s.masks[0]|(format.Word(base, at+8)^s.words[1])&s.masks[1] != 0 {
			break
		}
		from := at + len(s.text)
		if s.next == nil {
			return nil, from
		}
		if first := byteAt(base, from); first == '"' {
			to := nextStop(stops, from+1)
			if byteAt(base, to) != '"' {
				break
			}
			out.Set(s.slot, format.Cell{From: int32(from + 1), To: int32(to), Form: format.Plain})
			at = to + 1
		} else {
			to := digitsEnd(base, from)
			if after := byteAt(base, to); first-'1' > 8 && (first != '0' || to != from+1) || after != ',' && after != '}' {
				break
			}
			out.Set(s.slot, format.Cell{From: int32(from), To: int32(to), Form: format.Number})
			at = to
		}
		s = s.next
	}
	return s, at
}

func byteAt(base unsafe.Pointer, at int) byte { return *(*byte)(unsafe.Add(base, at)) }

// nextStop returns the first place from at on whose bit is set.
func nextStop(stops unsafe.Pointer, at int) int {
	for {
		if word := format.Word(stops, at>>3) >> (at & 7); word != 0 {
			return at + bits.TrailingZeros64(word)
		}
		at += 56
	}
}

func digitsEnd(base unsafe.Pointer, at int) int {
	for ; ; at += 8 {
		if others := format.NonDigits(format.Word(base, at)); others != 0 {
			return at + bits.TrailingZeros64(others)>>3
		}
	}
}

// value takes any value that starts at the given place. Its end is -1 if the line needs the full parser.
func (d *Decoder) value(data []byte, at int) (cell format.Cell, end int) {
	rest := data[at:]
	if bytes.HasPrefix(rest, []byte("null")) {
		return format.Cell{}, at + len("null")
	}
	if rest[0] <= ' ' {
		return cell, -1
	}
	// Strings, numbers and words end at a newline by themselves.
	if rest[0] == '{' || rest[0] == '[' {
		rest = data[at:min(lineEnd(data, at), at+shallowBytes)]
	}
	d.parser.ResetBytes(rest)
	raw, err := d.parser.Raw()
	if err != nil {
		return cell, -1
	}
	return cellOf(raw, at), at + len(raw)
}
