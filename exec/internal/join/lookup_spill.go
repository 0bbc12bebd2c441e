package join

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// An entry of lookup.stash is keyed by its row's key and then a serial number. Its value is the whole row.
const (
	stashedWeightWord = iota
	stashedCommitWord
	stashStride

	serialBytes = 8
)

// stashLater moves the right's changes that wait for the barrier into a table, where they can spill.
func (j *lookup) stashLater() {
	s, serial := j.sides[right], uint64(0)
	for _, b := range j.later {
		s.read(b)
		for row, hash := range s.keys.Hashes {
			serial++
			j.key = binary.BigEndian.AppendUint64(append(j.key[:0], s.keys.At(row)...), serial)
			j.value = rowcode.AppendExact(j.value[:0], b.Cols, row)
			commit, _ := commitOf(b, row)
			words := j.stash.WordsOf(j.stash.Insert(j.key, rowcode.Hash(j.key), state.KeyGroupOf(hash), j.value))
			words[stashedWeightWord], words[stashedCommitWord] = uint64(b.Weight(row)), uint64(commit)
		}
	}
	j.later, j.laterBytes = nil, 0
}

// unstash undoes stashLater. Serials tell the order only within a key, so commits order the keys.
func (j *lookup) unstash() {
	t := j.stash
	if t.Len() == 0 {
		return
	}
	serial := func(id state.ID) []byte { return t.Key(id)[len(t.Key(id))-serialBytes:] }
	b := newBatch(j.env.Inputs[right])
	b.Source = "stash" // Without a name, positions do not count as commits.
	for _, id := range slices.SortedFunc(t.All(), func(x, y state.ID) int {
		return cmp.Or(cmp.Compare(t.WordsOf(x)[stashedCommitWord], t.WordsOf(y)[stashedCommitWord]), bytes.Compare(serial(x), serial(y)))
	}) {
		commit := int64(t.WordsOf(id)[stashedCommitWord])
		if commit == math.MaxInt64 {
			commit = batch.NoPosition
		}
		appendStored(b, t.Value(id), int64(t.WordsOf(id)[stashedWeightWord]))
		b.Positions = append(b.Positions, commit)
		t.Delete(id)
	}
	j.later, j.laterBytes, j.pastSnapshot = []*batch.Batch{b}, b.Size(), true
}

// keyMet lets the versions that a left row met spill with the row's key, if that is among the columns that are kept.
func (j *lookup) keyMet() {
	if columns := j.sides[left].keptKeys(); columns != nil {
		keyOf := rowcode.KeyOfExact(j.lefts.Types(), columns)
		j.met.tables[right].OperatorKey = func(entry []byte) []byte { return keyOf(groupKeyOf(entry)) }
	}
}

func (j *lookup) KeyColumns(input int) []int {
	if j.met != nil && j.sides[left].keptKeys() == nil {
		return nil
	}
	return j.sides[input].Keys
}

func (j *lookup) Buffered() int { return j.laterBytes }

func (j *lookup) Waits(wait state.Wait) {
	for id := range j.stash.All() {
		wait(j.stash, id, state.Ticks, state.Between)
	}
	clock, at := state.Watermark, int64(batch.EndOfTime)
	if j.loaded || j.spec.AsOf == jobgraph.AsOfBarrier {
		clock, at = state.Ticks, state.Between
	}
	for id := range j.tables[left].All() {
		wait(j.tables[left].Table, id, clock, at)
	}
}

// Reached says that left rows wait for the end of the right input alone.
func (j *lookup) Reached(watermarks []int64) int64 { return watermarks[right] }
