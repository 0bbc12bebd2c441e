package topn

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// ranking keeps each partition's rows in order. A place is a rank counted from 0.
type ranking struct {
	common
	rows *state.Multiset
	// peers, for rank and dense_rank, holds each group of rows that tie. Its count is the places that the group
	// takes up. It is derived from rows.
	peers      *state.Multiset
	peersTable *state.Table

	// updates is set if changes go out at each Flush. The rest serves that.
	updates bool
	notes   []note
	changed partition.Marks
	seeds   []state.ID
	moves   []move
	// examined counts the rows that Flush has looked at.
	examined int
}

// peerRowsWord counts the rows in a group of peers.
const peerRowsWord = state.MultisetStride

func newRanking(env operator.Env, newTable func(stride int) *state.Table) *ranking {
	r := &ranking{common: newCommon(env, newTable(partition.Stride))}
	r.updates = !r.spec.Once && !r.spec.Partial
	if rows := newTable(state.MultisetStride); r.spec.Func == "row_number" {
		r.rows = state.NewRankedMultiset(r.Table, rows)
	} else {
		r.rows, r.peersTable = state.NewMultiset(r.Table, rows), env.NewDerivedTable(peerRowsWord+1)
		r.peers = state.NewRankedMultiset(r.Table, r.peersTable)
	}
	return r
}

func (r *ranking) Restored() {
	r.Set.Restored()
	r.rows.Reindex()
	for owner := range r.Table.All() {
		for item, ok := r.rows.Edge(owner, false); ok; item, ok = r.rows.Next(item) {
			r.countPeers(owner, item, r.rows.Count(item))
			*partition.Slot(&r.notes, item) = note{owner: owner, live: true, shown: r.showing(owner, item)}
		}
	}
}

func (r *ranking) Process(_ int, b *batch.Batch) error {
	if r.spec.Last <= r.spec.Offset {
		return nil
	}
	ids := r.Assign(b)
	if r.spec.Retracts {
		for row, owner := range ids {
			r.change(owner, r.codec.Encode(b, row), b.Weight(row))
		}
		return nil
	}
	for row, step := r.codec.BestFirst(b); row >= 0 && row < b.Len; row += step {
		r.offer(ids[row], b, row)
	}
	return nil
}

// change ignores the retraction of a row that state_ttl has forgotten.
func (r *ranking) change(owner state.ID, encoded []byte, weight int64) {
	r.beforeChange(owner)
	item := r.rows.Upsert(owner, encoded, nil)
	r.recount(owner, item, max(0, r.rows.Count(item)+weight))
}

// offer adds a row of append-only input, unless it ranks after Last, and drops the rows that it pushes there.
func (r *ranking) offer(owner state.ID, b *batch.Batch, row int) bool {
	if r.spec.Last == 0 {
		return false
	}
	places := r.places()
	last, full := places.At(owner, r.spec.Last-1)
	if full && r.codec.Loses(b, row, places.Key(last)) {
		return false
	}
	encoded := r.codec.Encode(b, row)
	if full {
		// A tie shares the last place, unless rows are numbered.
		if order := partition.ComparePrefix(encoded, places.Key(last)); order > 0 || order == 0 && r.peers == nil {
			return false
		}
	}
	r.change(owner, encoded, b.Weight(row))
	if r.peers == nil {
		r.dropLastRows(owner)
	} else {
		r.dropLastPeers(owner)
	}
	return true
}

// places returns the bags whose counts add up to places.
func (r *ranking) places() *state.Multiset {
	if r.peers != nil {
		return r.peers
	}
	return r.rows
}

func (r *ranking) dropLastRows(owner state.ID) {
	for total := r.rows.Total(owner); total > r.spec.Last; total = r.rows.Total(owner) {
		item, _ := r.rows.At(owner, total-1)
		r.recount(owner, item, max(0, r.rows.Count(item)-(total-r.spec.Last)))
	}
}

func (r *ranking) dropLastPeers(owner state.ID) {
	for group, _ := r.peers.Edge(owner, true); r.peers.Rank(group) >= r.spec.Last; group, _ = r.peers.Edge(owner, true) {
		item, _ := r.rows.Seek(owner, r.peers.Key(group))
		for left := int64(r.peersTable.WordsOf(group)[peerRowsWord]); left > 0; {
			next, _ := r.rows.Next(item)
			left -= r.rows.Count(item)
			r.recount(owner, item, 0)
			item = next
		}
	}
}

// recount sets a row's count. At zero, a row whose going may show stays until Flush.
func (r *ranking) recount(owner, item state.ID, count int64) {
	r.countPeers(owner, item, count-r.rows.Count(item))
	if r.rows.SetCount(item, count); r.updates {
		n := r.seed(owner, item)
		if n.live = count > 0 || n.shown.count > 0 || r.spec.Retracts; n.live {
			return
		}
	}
	if count == 0 {
		r.rows.Remove(owner, item)
	}
}

func (r *ranking) countPeers(owner, item state.ID, weight int64) {
	if r.peers == nil || weight == 0 {
		return
	}
	group := r.peers.Upsert(owner, partition.SortKeys(r.rows.Key(item)), nil)
	rows := &r.peersTable.WordsOf(group)[peerRowsWord]
	switch *rows += uint64(weight); {
	case *rows == 0:
		r.peers.Remove(owner, group)
	case r.spec.Func == "rank":
		r.peers.SetCount(group, int64(*rows))
	default:
		r.peers.SetCount(group, 1)
	}
}

func (r *ranking) Advance(watermark int64) error {
	if !r.EndsAny(watermark) {
		return nil
	}
	if err := r.Flush(); err != nil {
		return err
	}
	for owner := range r.Closed(watermark) {
		for item, ok := r.rows.Edge(owner, false); ok && r.spec.Once; item, ok = r.rows.Next(item) {
			if err := r.showDifference(r.rows.Key(item), r.showing(owner, item), showing{}, 1); err != nil {
				return err
			}
		}
		r.forget(owner)
	}
	if r.isOver(watermark) {
		for owner := range r.Table.All() {
			r.forget(owner)
		}
	}
	return r.out.Flush()
}

func (r *ranking) Tick(now int64) error {
	for owner := range r.Expired(now) {
		r.forget(owner)
	}
	return nil
}

func (r *ranking) forget(owner state.ID) {
	for item, ok := r.rows.Edge(owner, false); ok && r.updates; item, ok = r.rows.Next(item) {
		r.notes[item].live, r.notes[item].shown = false, showing{}
	}
	if r.rows.Empty(owner); r.peers != nil {
		r.peers.Empty(owner)
	}
	r.Delete(owner)
}
