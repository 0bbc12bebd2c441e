// Package leader drops rows that the planner has shown to be of no use once another of their group sorts before them.
// It compares only the rows of one batch, and only by rowcode.Leads. So it keeps no state, and may miss some.
package leader

import (
	"bytes"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Board holds the least lead of each of some groups. A group displaces any other whose number ends alike.
type Board [1024]struct {
	group, lead uint64
	taken       bool
}

// Enter notes a row.
func (b *Board) Enter(group, lead uint64) {
	if place := &b[group%uint64(len(b))]; !place.taken || place.group != group || lead < place.lead {
		place.group, place.lead, place.taken = group, lead, true
	}
}

// Beats reports whether a row on the board sorts before one of the same group.
func (b *Board) Beats(group, lead uint64) bool {
	place := &b[group%uint64(len(b))]
	return place.taken && place.group == group && place.lead < lead
}

// Once a batch of tellingRows has lost less than a quarter, sifting costs more than it saves, and rests for a while.
const tellingRows, restingBatches = 256, 16

// A Sieve serves a jobgraph.Leaders.
type Sieve struct {
	spec  *jobgraph.Leaders
	board Board
	// rest counts the batches that are yet to pass unseen.
	rest int
	// windows, groups and leads hold those of each row.
	windows, groups, leads []uint64
	keys                   rowcode.Keys
	kept                   []int32
	out                    *batch.Batch
}

// NewSieve returns a sieve for rows with the given columns.
func NewSieve(spec *jobgraph.Leaders, columnTypes []types.Type) *Sieve {
	return &Sieve{spec: spec, out: batch.New(columnTypes)}
}

// Sift returns the rows of b that are not known to be beaten. The result lasts until the next call.
func (s *Sieve) Sift(b *batch.Batch) *batch.Batch {
	if s.rest > 0 {
		s.rest--
		return b
	}
	order := s.spec.Order
	s.leads = rowcode.Leads(s.leads, b.Cols[order.Column], order.Descending, order.NullsFirst)
	s.findGroups(b)
	s.board, s.kept = Board{}, s.kept[:0]
	for row, group := range s.groups {
		if s.counts(b, row) {
			s.board.Enter(group, s.leads[row])
		}
	}
	for row, group := range s.groups {
		if !s.board.Beats(group, s.leads[row]) {
			s.kept = append(s.kept, int32(row))
		}
	}
	if b.Len >= tellingRows && 4*len(s.kept) > 3*b.Len {
		s.rest = restingBatches
	}
	if len(s.kept) == b.Len {
		return b
	}
	s.out.Reset()
	s.out.AppendRows(b, s.kept)
	return s.out
}

// counts reports whether the window is sure to take a row.
func (s *Sieve) counts(b *batch.Batch, row int) bool {
	w := s.spec.Window
	if w == nil {
		return true
	}
	times := b.Cols[w.EventTime]
	time := times.Ints[row]
	return !times.IsNull(row) && time >= types.MinTimestamp+w.Size && time <= types.MaxTimestamp-w.Size &&
		(len(b.Watermarks) == 0 || time >= b.Watermarks[row])
}

func (s *Sieve) findGroups(b *batch.Batch) {
	s.groups = append(s.groups[:0], make([]uint64, b.Len)...)
	if w := s.spec.Window; w != nil {
		var number, start, end int64
		for row, time := range b.Cols[w.EventTime].Ints {
			if time < start || time >= end {
				if number = (time - w.Offset) / w.Size; (time-w.Offset)%w.Size < 0 {
					number--
				}
				start = number*w.Size + w.Offset
				end = start + w.Size
			}
			s.groups[row] = uint64(number)
		}
	}
	if len(s.spec.Group) == 0 {
		return
	}
	s.keys.Encode(b, s.spec.Group)
	s.windows = append(s.windows[:0], s.groups...)
	// A group's number is that of its first row. One whose hash is displaced gets a second number, which only spares rows.
	var firsts [4096]int32
	for row, hash := range s.keys.Hashes {
		place := &firsts[(hash+s.windows[row])%uint64(len(firsts))]
		if first := int(*place); s.keys.Hashes[first] != hash || s.windows[first] != s.windows[row] || !bytes.Equal(s.keys.At(first), s.keys.At(row)) {
			*place = int32(row)
		}
		s.groups[row] = uint64(*place)
	}
}
