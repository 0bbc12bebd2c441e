package jsonl

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

const (
	// maxSteps and maxChoices bound the memory and the search that lines with ever-changing keys can cause.
	maxSteps   = 2048
	maxChoices = 16
	// maxStepBytes keeps huge keys out of the tree.
	maxStepBytes = 1024
	// relearnAfter is how many lines that did not fit the tree make it start again.
	relearnAfter = 4096
	// shallowBytes is too short for a value to reach the parser's limit on depth.
	shallowBytes = 16 << 10

	stepWordBytes = 16
)

// A step is the text before a value, such as `,"price":`, or the text that ends a line.
type step struct {
	// words holds the start of text, and masks says how much of words that is.
	words, masks [2]uint64
	text         []byte
	slot         int
	// next is the first choice of step after the value. It is nil at the end of a line.
	next *step
	// other is the next choice if this one does not match.
	other *step
}

// shapes is a tree of steps. Each path from first to a leaf was a valid line, and stays valid with any other values.
type shapes struct {
	first          *step
	steps, refused int
}

func newStep(text []byte, slot int) *step {
	s := &step{text: bytes.Clone(text), slot: slot}
	var words, masks [stepWordBytes]byte
	for i := range copy(words[:], text) {
		masks[i] = 0xFF
	}
	for i := range s.words {
		s.words[i], s.masks[i] = binary.LittleEndian.Uint64(words[8*i:]), binary.LittleEndian.Uint64(masks[8*i:])
	}
	return s
}

// learn adds the shape of the last line of data, which starts at from.
func (t *shapes) learn(data []byte, from int, members []member) {
	members = append(members, member{from: len(data)})
	link := &t.first
	for i, m := range members {
		text, choices := data[from:m.from], 0
		for ; *link != nil && !bytes.Equal((*link).text, text); link = &(*link).other {
			choices++
		}
		if *link != nil {
			link, from = &(*link).next, m.to
		} else if choices >= maxChoices || !t.graft(link, data, from, members[i:]) {
			if t.refused++; t.refused == relearnAfter {
				*t = shapes{}
			}
			return
		} else {
			return
		}
	}
}

// graft hangs the rest of a line on link, whole or not at all.
func (t *shapes) graft(link **step, data []byte, from int, members []member) bool {
	if t.steps+len(members) > maxSteps {
		return false
	}
	var branch *step
	tip := &branch
	for _, m := range members {
		if m.from-from > maxStepBytes {
			return false
		}
		*tip = newStep(data[from:m.from], m.slot)
		tip, from = &(*tip).next, m.to
	}
	*link, t.steps = branch, t.steps+len(members)
	return true
}

// match sets the fields of the line at the given place and returns its end, or -1 if it has no known shape.
//
// Loads are not checked. Only a leaf holds a newline and every scan stops at one, so at stays within the line,
// and no load reaches further than format.Padding past it.
func (d *Decoder) match(data []byte, at int) int {
	base, stops := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(unsafe.SliceData(d.stops))
	for s := d.shapes.first; s != nil; {
		if (format.Word(base, at)^s.words[0])&s.masks[0]|(format.Word(base, at+8)^s.words[1])&s.masks[1] != 0 ||
			len(s.text) > stepWordBytes && !bytes.HasPrefix(data[at:], s.text) {
			s = s.other
			continue
		}
		if at += len(s.text); s.next == nil {
			return at
		}
		cell, end := format.Cell{}, -1
		switch word := format.Word(base, at); {
		case byte(word) == '"':
			if stop := nextStop(stops, at+1); byteAt(base, stop) == '"' {
				cell, end = format.Cell{From: int32(at + 1), To: int32(stop), Form: format.Plain}, stop+1
			}
		case byte(word)-'1' < 9:
			if stop := digitsEnd(base, at); byteAt(base, stop) == ',' || byteAt(base, stop) == '}' {
				cell, end = format.Cell{From: int32(at), To: int32(stop), Form: format.Number}, stop
			}
		}
		if end < 0 {
			if cell, end = d.value(data, at); end < 0 {
				break
			}
		}
		d.out.Set(s.slot, cell)
		at, s = end, s.next
	}
	return -1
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
