package topn

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// fewRows is how many rows a partition may keep for a walk over all of them to cost less than a tree.
const fewRows = 32

func keepsFewRows(spec *jobgraph.TopN) bool {
	return spec.Func == "row_number" && !spec.Retracts && !spec.Once && spec.Offset < spec.Last && spec.Last <= fewRows
}

// few numbers the first few rows of append-only input, and updates its results. Its saved state is that of a ranking.
type few struct {
	common
	rows    *state.Shortlists
	leads   []uint64
	decoded *batch.Batch

	// shown holds, for each item, what is out of it.
	shown   []briefShowing
	changed partition.Marks
	// dropped lists the rows that are out but no longer kept, which lie end to end in droppedRows.
	dropped     []droppedRow
	droppedRows []byte
	moves       []move
}

// A briefShowing is a showing among fewRows.
type briefShowing struct{ rank, count uint8 }

func (s briefShowing) full() showing { return showing{int64(s.rank), int64(s.count)} }

type droppedRow struct {
	length int
	shown  briefShowing
}

func newFew(env operator.Env) *few {
	f := &few{common: newCommon(env, env.NewTable(partition.Stride))}
	f.rows = state.NewShortlists(f.Table, env.NewTable(state.MultisetStride))
	f.decoded = batch.New(env.Spec.Types()[:len(env.Inputs[0])])
	return f
}

func (f *few) leadOf(encoded []byte) uint64 {
	f.decoded.Reset()
	f.codec.Decode(encoded, f.decoded)
	f.decoded.Len = 1
	f.leads = f.codec.Leads(f.leads, f.decoded)
	return f.leads[0]
}

func (f *few) Restored() {
	f.Set.Restored()
	f.rows.Reindex(f.leadOf)
	for owner := range f.Table.All() {
		f.settle(owner)
	}
}

func (f *few) Process(_ int, b *batch.Batch) error {
	ids := f.Assign(b)
	f.leads = f.codec.Leads(f.leads, b)
	for row, step := f.codec.BestFirst(b); row >= 0 && row < b.Len; row += step {
		owner, lead := ids[row], f.leads[row]
		last, _ := f.rows.Last(owner)
		full := f.rows.Total(owner) == f.spec.Last
		if full && lead > f.rows.Lead(last) {
			continue
		}
		encoded := f.codec.Encode(b, row)
		if full && lead == f.rows.Lead(last) && bytes.Compare(encoded, f.rows.Key(last)) >= 0 {
			continue
		}
		f.shown = state.Reach(f.shown, f.rows.Add(owner, encoded, lead, min(b.Weight(row), f.spec.Last)))
		f.changed.Mark(owner)
		f.trim(owner)
	}
	return nil
}

// trim drops the rows that have been pushed past Last.
func (f *few) trim(owner state.ID) {
	for f.rows.Total(owner) > f.spec.Last {
		item, _ := f.rows.Last(owner)
		copies := min(f.rows.Count(item), f.rows.Total(owner)-f.spec.Last)
		if shown := &f.shown[item]; copies == f.rows.Count(item) && shown.count > 0 {
			f.droppedRows = append(f.droppedRows, f.rows.Key(item)...)
			f.dropped, *shown = append(f.dropped, droppedRow{len(f.rows.Key(item)), *shown}), briefShowing{}
		}
		f.rows.RemoveLast(owner, copies)
	}
}

// settle notes what each row of a partition should show, and lists in moves those for which that is a change.
func (f *few) settle(owner state.ID) {
	f.moves = f.moves[:0]
	place := f.rows.Total(owner)
	for item, ok := f.rows.Last(owner); ok; item, ok = f.rows.Prev(item) {
		place -= f.rows.Count(item)
		shown, wanted := partition.Slot(&f.shown, item), f.numbered(place, f.rows.Count(item))
		if shown.full() != wanted {
			f.moves = append(f.moves, move{item, shown.full()})
			*shown = briefShowing{uint8(wanted.rank), uint8(wanted.count)}
		}
	}
	slices.Reverse(f.moves)
}

// Flush retracts first, so that no two rows hold one rank at any point.
func (f *few) Flush() error {
	rest := f.droppedRows
	for _, row := range f.dropped {
		if err := f.showDifference(rest[:row.length], row.shown.full(), showing{}, -1); err != nil {
			return err
		}
		rest = rest[row.length:]
	}
	f.dropped, f.droppedRows = f.dropped[:0], f.droppedRows[:0]
	for owner := range f.changed.Drain() {
		f.settle(owner)
		for _, m := range f.moves {
			f.rows.Fetch(m.item)
		}
		if err := f.showMoves(f.moves, &f.rows.Items, func(item state.ID) showing { return f.shown[item].full() }); err != nil {
			return err
		}
	}
	return f.out.Flush()
}

func (f *few) Advance(watermark int64) error {
	if !f.EndsAny(watermark) {
		return nil
	}
	if err := f.Flush(); err != nil {
		return err
	}
	if f.isOver(watermark) {
		f.rows.EmptyAll()
		f.DeleteAll()
		f.shown = nil
	}
	for owner := range f.Closed(watermark) {
		f.forget(owner)
	}
	return nil
}

func (f *few) Tick(now int64) error {
	for owner := range f.Expired(now) {
		f.forget(owner)
	}
	return nil
}

func (f *few) forget(owner state.ID) {
	for item, ok := f.rows.Last(owner); ok; item, ok = f.rows.Last(owner) {
		f.shown[item] = briefShowing{}
		f.rows.RemoveLast(owner, f.rows.Count(item))
	}
	f.Delete(owner)
}

func (f *few) Buffered() int { return len(f.droppedRows) }
