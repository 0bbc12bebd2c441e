package topn

import (
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// The rows whose output changes lie in unbroken runs, and each run starts at a seed: a row whose count changed,
// or the row at either end of the wanted places, as it was at the last Flush or as it is.
// So Flush walks on from each seed, and stops at the first row that already shows what it should.

// A showing is how many copies of a row are in the output. Rank is that of the first, or 0 if ranks are not shown.
type showing struct{ rank, count int64 }

// A note is what is known of an item of rows. It is derived, and not saved.
type note struct {
	shown showing
	owner state.ID
	// live is unset once the item is removed. Listed says that its ID is in seeds, whichever item has that ID.
	live, listed bool
}

// A move is a row whose showing has changed from before.
type move struct {
	item   state.ID
	before showing
}

// showing returns what the output should hold of a row.
func (r *ranking) showing(owner, item state.ID) showing {
	s := showing{count: r.rows.Count(item)}
	if r.peers == nil {
		return r.numbered(r.rows.Rank(item), s.count)
	}
	if s.count > 0 {
		group, _ := r.peers.Find(owner, partition.SortKeys(r.rows.Key(item)))
		s.rank = r.peers.Rank(group) + 1
	}
	return r.wanted(s)
}

// numbered returns what the output should hold of a row whose copies start at a place.
func (c *common) numbered(place, copies int64) showing {
	first := max(place, c.spec.Offset)
	return c.wanted(showing{rank: first + 1, count: min(place+copies, c.spec.Last) - first})
}

func (c *common) wanted(s showing) showing {
	switch {
	case s.count <= 0 || s.rank <= c.spec.Offset || s.rank > c.spec.Last:
		return showing{}
	case !c.spec.AddsRank:
		return showing{count: s.count}
	default:
		return s
	}
}

func (r *ranking) seed(owner, item state.ID) *note {
	n := partition.Slot(&r.notes, item)
	if !n.listed {
		r.seeds = append(r.seeds, item)
	}
	n.owner, n.live, n.listed = owner, true, true
	return n
}

func (r *ranking) beforeChange(owner state.ID) {
	if r.updates && r.changed.Mark(owner) {
		r.seedEnds(owner)
	}
}

func (r *ranking) seedEnds(owner state.ID) {
	if r.spec.Offset > 0 {
		r.seedPlace(owner, r.spec.Offset)
	}
	r.seedPlace(owner, r.spec.Last-1)
}

func (r *ranking) seedPlace(owner state.ID, place int64) {
	item, found := r.places().At(owner, place)
	if found && r.peers != nil {
		item, found = r.rows.Seek(owner, r.peers.Key(item))
	}
	if found {
		r.seed(owner, item)
	}
}

func (r *ranking) Flush() error {
	for owner := range r.changed.Drain() {
		r.seedEnds(owner)
	}
	for _, item := range r.seeds {
		if n := r.notes[item]; n.live {
			r.walkFrom(n.owner, item)
			r.walkFromNextPeers(n.owner, item)
		}
	}
	if err := r.showMoves(r.moves, &r.rows.Items, func(item state.ID) showing { return r.notes[item].shown }); err != nil {
		return err
	}
	r.moves = r.moves[:0]
	r.removeDeleted()
	return r.out.Flush()
}

func (r *ranking) walkFrom(owner, item state.ID) {
	r.settle(owner, item)
	for next, ok := r.rows.Next(item); ok && r.settle(owner, next); {
		next, ok = r.rows.Next(next)
	}
}

// walkFromNextPeers is needed because a row does not change the rank of those that tie with it.
func (r *ranking) walkFromNextPeers(owner, item state.ID) {
	if r.peers == nil {
		return
	}
	keys := partition.SortKeys(r.rows.Key(item))
	next, found := r.rows.Search(owner, func(other state.ID) bool { return partition.ComparePrefix(r.rows.Key(other), keys) > 0 })
	if found {
		r.walkFrom(owner, next)
	}
}

// settle notes what a row should show, and reports whether that is a change.
func (r *ranking) settle(owner, item state.ID) bool {
	r.examined++
	shown, wanted := &r.notes[item].shown, r.showing(owner, item)
	if *shown == wanted {
		return false
	}
	r.moves = append(r.moves, move{item, *shown})
	*shown = wanted
	return true
}

// showMoves retracts first, so that no two rows hold one rank at any point.
func (c *common) showMoves(moves []move, rows *state.Items, now func(item state.ID) showing) error {
	for _, m := range moves {
		if m.before.count == 0 {
			continue
		}
		if err := c.showDifference(rows.Key(m.item), m.before, now(m.item), -1); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if err := c.showDifference(rows.Key(m.item), now(m.item), m.before, 1); err != nil {
			return err
		}
	}
	return nil
}

func (r *ranking) removeDeleted() {
	for _, item := range r.seeds {
		n := &r.notes[item]
		if n.listed = false; !n.live || r.rows.Count(item) > 0 {
			continue
		}
		n.live = false
		r.rows.Remove(n.owner, item)
		if _, more := r.rows.Edge(n.owner, false); !more {
			r.Delete(n.owner)
		}
	}
	r.seeds = r.seeds[:0]
}
