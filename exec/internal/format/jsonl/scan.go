package jsonl

import (
	"math/bits"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// scan is match for a line with its keys in any order and any spaces between its parts. It also lists the members.
// It returns -1 for a line that needs the full parser: one that is blank, empty or malformed, or has a key that is not plain.
// Its loads are safe for the same reason as those of follow.
func (d *Decoder) scan(data []byte, at int) int {
	base, stops := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(unsafe.SliceData(d.stops))
	d.startLine()
	at = blanksEnd(base, at)
	for opener := byte('{'); byteAt(base, at) == opener; opener = ',' {
		key := blanksEnd(base, at+1) + 1
		if byteAt(base, key-1) != '"' {
			return -1
		}
		keyEnd := nextStop(stops, key)
		if byteAt(base, keyEnd) != '"' {
			return -1
		}
		if at = blanksEnd(base, keyEnd+1); byteAt(base, at) != ':' {
			return -1
		}
		from := blanksEnd(base, at+1)
		cell, to := plainValue(base, stops, from)
		if to < 0 {
			if cell, to = d.value(data, from); to < 0 {
				return -1
			}
		}
		slot := d.slot(d.keys.find(d.names, data[key:keyEnd]))
		d.out.Set(slot, cell)
		d.members = append(d.members, member{from: from, to: to, slot: slot})
		at = blanksEnd(base, to)
	}
	if len(d.members) == 0 || byteAt(base, at) != '}' {
		return -1
	}
	if at = blanksEnd(base, at+1); byteAt(base, at) == '\r' {
		at++
	}
	if byteAt(base, at) != '\n' {
		return -1
	}
	return at + 1
}

// plainValue takes a string without escapes or a whole number, and returns its end, or else -1.
func plainValue(base, stops unsafe.Pointer, from int) (format.Cell, int) {
	first := byteAt(base, from)
	if first == '"' {
		if to := nextStop(stops, from+1); byteAt(base, to) == '"' {
			return format.Cell{From: int32(from + 1), To: int32(to), Form: format.Plain}, to + 1
		}
	} else if to := digitsEnd(base, from); first-'1' <= 8 && byteAt(base, to) != '.' && byteAt(base, to)|' ' != 'e' {
		return format.Cell{From: int32(from), To: int32(to), Form: format.Number}, to
	}
	return format.Cell{}, -1
}

// blanksEnd passes over spaces and tabs. It takes eight bytes at a time, since a branch for each would be hard to predict.
func blanksEnd(base unsafe.Pointer, at int) int {
	const low, top = 0x7F * format.EachByte, 0x80 * format.EachByte
	for ; ; at += 8 {
		word := format.Word(base, at)
		space, tab := word&low^' '*format.EachByte, word&low^'\t'*format.EachByte
		if others := ((space+low)&(tab+low) | word) & top; others != 0 {
			return at + bits.TrailingZeros64(others)>>3
		}
	}
}
