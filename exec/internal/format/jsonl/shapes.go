package jsonl

import (
	"bytes"
	"encoding/binary"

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
	// restLines is how many go by before it does. Matching is wasted on lines that are all different.
	restLines = 16 * relearnAfter

	stepWordBytes = 16
)

// A step is the text before a value, such as `,"price":`, or the text that ends a line.
type step struct {
	// words holds the start of text, and masks says how much of words that is.
	words, masks [2]uint64
	text         []byte
	slot         *format.Slot
	// next is the first choice of step after the value. It is nil at the end of a line.
	next *step
	// other is the next choice if this one does not match.
	other *step
}

// shapes is a tree of steps. Each path from first to a leaf was a valid line, and stays valid with any other values.
type shapes struct {
	first                   *step
	steps, refused, resting int
}

func newStep(text []byte, slot *format.Slot) *step {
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
	if t.resting > 0 {
		t.resting--
		return
	}
	if t.add(data, from, append(members, member{from: len(data)})) {
		return
	}
	if t.refused++; t.refused == relearnAfter {
		*t = shapes{resting: restLines}
	}
}

// add reports whether the tree has room for the line. Its last member marks its end.
func (t *shapes) add(data []byte, from int, members []member) bool {
	link := &t.first
	for i, m := range members {
		choices := 0
		for ; *link != nil && !bytes.Equal((*link).text, data[from:m.from]); link = &(*link).other {
			choices++
		}
		if *link == nil {
			return choices < maxChoices && t.graft(link, data, from, members[i:])
		}
		link, from = &(*link).next, m.to
	}
	return true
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
