package store

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/table"
)

// A piece is one segment of a table. Its address is its identity in the cache.
type piece struct {
	table.Part
	// outline is set once the piece has been read whole, if its object can also be read in stretches.
	outline atomic.Pointer[outline]
	// held is the rows of a piece that a workspace has only in memory.
	held *decoded
}

func (p *piece) inline() bool { return p.Object == "" }

func objectsOf(pieces []*piece) []string {
	var names []string
	for _, p := range pieces {
		if !p.inline() {
			names = append(names, p.Object)
		}
	}
	return names
}

// A base holds the rows of a table as of one commit, with no retractions.
type base struct {
	Seq       table.Seq `json:"seq"`
	Pieces    []*piece  `json:"pieces,omitempty"`
	Watermark int64     `json:"watermark"`
	// Expired reports that retention has dropped rows, from this base or an earlier one.
	Expired   bool `json:"expired,omitempty"`
	expiredAt time.Time
	// index serves every state of the table in which this base is the newest.
	index *keyIndex
}

// An entry holds a table's changes in the commits from First to Last, in order and not netted.
// If those differ, each row's position is its commit.
type entry struct {
	First  table.Seq `json:"first"`
	Last   table.Seq `json:"last"`
	Pieces []*piece  `json:"pieces,omitempty"`
	// Watermark is the table's before the first of Marks.
	Watermark int64  `json:"watermark"`
	Marks     []mark `json:"marks,omitempty"`
}

// A mark is a commit that moved the watermark.
type mark struct {
	Seq       table.Seq `json:"seq"`
	Watermark int64     `json:"watermark"`
}

func (e *entry) watermarkAt(seq table.Seq) int64 {
	for _, m := range slices.Backward(e.Marks) {
		if m.Seq <= seq {
			return m.Watermark
		}
	}
	return e.Watermark
}

// cost is the entry's size, with an allowance for its key so that commits of no rows add up too.
func (e *entry) cost() int64 {
	const keyBytes, markBytes = 1024, 64
	cost := keyBytes + markBytes*int64(len(e.Marks))
	for _, p := range e.Pieces {
		cost += p.Bytes
	}
	return cost
}

// items counts what packing would have to copy. Unlike cost, it is not shrunk by packing.
func (e *entry) items() int64 {
	items := 1 + int64(len(e.Marks))
	for _, p := range e.Pieces {
		items += p.Inserts + p.Retractions
	}
	return items
}

func (e *entry) hasInline() bool { return slices.ContainsFunc(e.Pieces, (*piece).inline) }

// A span is the rows of a piece that the commits from first to last wrote.
type span struct {
	piece       *piece
	first, last table.Seq
	// packed reports that the piece's positions are commits. Otherwise first is the commit of every row.
	packed bool
	// retracts is false only if none of those commits retracts a row, in this piece or another.
	retracts bool
}

// spansOf returns the spans of pieces that stand for a single commit.
func spansOf(pieces []*piece, seq table.Seq) []span {
	return (&entry{First: seq, Last: seq, Pieces: pieces}).appendSpans(nil, 0, seq)
}

// appendSpans appends the entry's share of the commits in (after, upTo].
func (e *entry) appendSpans(spans []span, after, upTo table.Seq) []span {
	s := span{
		first: max(e.First, after+1), last: min(e.Last, upTo), packed: e.First < e.Last,
		retracts: slices.ContainsFunc(e.Pieces, func(p *piece) bool { return p.Retractions > 0 }),
	}
	for _, s.piece = range e.Pieces {
		spans = append(spans, s)
	}
	return spans
}
