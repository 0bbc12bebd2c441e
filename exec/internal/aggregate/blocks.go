package aggregate

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// blocks keeps each group's integers, with a few bits for each, so that near ones share an item and take a cell each.
//
// A value goes to the block of the widest range around it that is not full. Nothing leaves a block, so a search can
// end at the first that has room. Blocks are small because a checkpoint saves the whole of each that changed.
//
// A block's key is its shift and then the number of its range. Its word counts its values, and its bytes are a hash
// table of cells: zero, or the value's place in the range above the caller's bits. All this is part of the stored format.
type blocks struct {
	*members

	waiting     []int32
	runs        []blockRun
	hashes      []uint64
	keys, grown []byte
}

// A blockRun is some neighbouring values that go to one block.
type blockRun struct{ values, keyFrom, keyTo int }

const (
	bitsPerCell = 16
	cellBytes   = 4
	// A block is full with fullBlock values, which are more than the narrowest range has.
	fullBlock = 48
	// A range spans 1<<shift values.
	widestShift, shiftStep = 15, 5
)

// markAll sets the bits of each value, and leaves in its calls those that were not yet set.
// It takes one width of range at a time, so that the lookups can overlap.
func (s *blocks) markAll(values []sighting) {
	const atOnce = 256
	for some := range slices.Chunk(values, atOnce) {
		waiting := batch.AllRows(s.waiting, len(some))
		s.waiting = waiting
		for shift := widestShift; len(waiting) > 0; shift -= shiftStep {
			s.encodeKeys(some, waiting, shift)
			s.items.Preload(s.hashes)
			left, from := waiting[:0], 0
			for i, run := range s.runs {
				item := s.ensure(some[waiting[from]].owner, s.keys[run.keyFrom:run.keyTo], s.hashes[i])
				for _, at := range waiting[from:][:run.values] {
					if !s.mark(item, &some[at], shift) {
						left = append(left, at)
					}
				}
				from += run.values
			}
			waiting = left
		}
	}
}

func (s *blocks) encodeKeys(values []sighting, waiting []int32, shift int) {
	s.keys, s.hashes, s.runs = s.keys[:0], s.hashes[:0], s.runs[:0]
	var last *sighting
	for _, at := range waiting {
		if v := &values[at]; last == nil || v.owner != last.owner || v.value>>shift != last.value>>shift {
			from := len(s.keys)
			s.keys = binary.AppendVarint(append(append(s.keys, s.owners.Key(v.owner)...), byte(shift)), v.value>>shift)
			s.hashes, s.runs = append(s.hashes, rowcode.Hash(s.keys[from:])), append(s.runs, blockRun{keyFrom: from, keyTo: len(s.keys)})
			last = v
		}
		s.runs[len(s.runs)-1].values++
	}
}

// ensure takes a key that starts with its owner's.
func (s *blocks) ensure(owner state.ID, key []byte, hash uint64) state.ID {
	item, found := s.items.Find(key, hash)
	if !found {
		item = s.items.Insert(key, hash, s.owners.KeyGroup(owner), noCells[:2*cellBytes])
		s.items.WordsOf(item)[ownerKeyLenWord] = uint64(len(s.owners.Key(owner)))
		s.link(owner, item)
	}
	return item
}

// mark reports false if the block is full and lacks the value.
func (s *blocks) mark(item state.ID, v *sighting, shift int) bool {
	cells, place := s.items.Value(item), uint32(v.value)&(1<<shift-1)
	cell := cellFor(cells, place)
	known := binary.LittleEndian.Uint32(cell)
	if known == 0 {
		count := &s.words(item)[0]
		if *count == fullBlock {
			return false
		}
		if *count++; 4*cellBytes*int(*count) > 3*len(cells) {
			cell = cellFor(s.grow(item), place)
		}
	}
	if v.calls &^= uint16(known); v.calls != 0 {
		binary.LittleEndian.PutUint32(cell, known|place<<bitsPerCell|uint32(v.calls))
		s.items.Touch(item)
	}
	return true
}

var noCells [fullBlock * 4 / 3 * cellBytes]byte

// cellFor returns the cell that has a place, or else the empty one where it belongs.
func cellFor(cells []byte, place uint32) []byte {
	const goldenRatio = 0x9E3779B1
	home, _ := bits.Mul32(place*goldenRatio, uint32(len(cells)/cellBytes))
	for at := int(home) * cellBytes; ; at = (at + cellBytes) & (len(cells) - 1) {
		if cell := binary.LittleEndian.Uint32(cells[at:]); cell == 0 || cell>>bitsPerCell == place {
			return cells[at:]
		}
	}
}

// grow returns the new cells of a block. Their number stays a power of two.
func (s *blocks) grow(item state.ID) []byte {
	old := s.items.Value(item)
	s.grown = append(s.grown[:0], noCells[:min(4*len(old), len(noCells))]...)
	for ; len(old) > 0; old = old[cellBytes:] {
		if cell := binary.LittleEndian.Uint32(old); cell != 0 {
			binary.LittleEndian.PutUint32(cellFor(s.grown, cell>>bitsPerCell), cell)
		}
	}
	s.items.SetValue(item, s.grown)
	return s.items.Value(item)
}
