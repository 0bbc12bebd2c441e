package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace-sql/millrace/exec/internal/state"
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
	key, grown []byte
}

const (
	bitsPerCell = 16
	cellBytes   = 4
	// A block is full with fullBlock values, which are more than the narrowest range has.
	fullBlock = 48
	// A range spans 1<<shift values.
	widestShift, shiftStep = 15, 5
)

// mark sets bits of a value, not none, and returns those that were not yet set.
func (s *blocks) mark(owner state.ID, value int64, marks uint16) (added uint16) {
	for shift := widestShift; ; shift -= shiftStep {
		s.key = binary.AppendVarint(append(s.key[:0], byte(shift)), value>>shift)
		item, created := s.Ensure(owner, s.key, noCells[:2*cellBytes])
		if created {
			s.link(owner, item)
		}
		cells, place, count := s.items.Value(item), uint32(value)&(1<<shift-1), &s.words(item)[0]
		cell := cellFor(cells, place)
		known := binary.LittleEndian.Uint32(cell)
		if known == 0 {
			if *count == fullBlock {
				continue
			}
			if *count++; 4*cellBytes*int(*count) > 3*len(cells) {
				cell = cellFor(s.grow(item), place)
			}
		}
		if added = marks &^ uint16(known); added != 0 {
			binary.LittleEndian.PutUint32(cell, known|place<<bitsPerCell|uint32(marks))
			s.items.Touch(item)
		}
		return added
	}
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
