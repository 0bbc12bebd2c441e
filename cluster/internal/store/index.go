package store

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// The seed differs in each process, so that nobody can choose keys that collide.
var hashSeed = maphash.MakeSeed()

// A fingerprint is the hashes of a row's key form and of its whole exact form.
type fingerprint struct{ key, row uint64 }

type hasher struct {
	ignoredBits uint
	encoded     []byte
}

func (s *Store) newHasher() *hasher { return &hasher{ignoredBits: s.options.ignoredHashBits} }

// key hashes one row of the key's columns, and leaves its key form in h.encoded.
func (h *hasher) key(keyCols []*batch.Vector, row int) uint64 {
	h.encoded = rowcode.AppendKey(h.encoded[:0], keyCols, row)
	return maphash.Bytes(hashSeed, h.encoded) >> h.ignoredBits
}

func (h *hasher) row(b *batch.Batch, row int) uint64 {
	h.encoded = rowcode.AppendExact(h.encoded[:0], b.Cols, row)
	return maphash.Bytes(hashSeed, h.encoded)
}

// A location says that the insert of some ordinal has a key of some hash.
type location struct {
	hash    uint64
	ordinal int64
}

// A netter works out what a commit does to a table's keys, whatever the order of its changes.
type netter struct {
	*hasher
	key []int
	// most caps the weight of a row.
	most int64
	// ordinal is that of the next insert.
	ordinal int64
	// net holds the changes of a commit that retracts. Those of any other go straight to added.
	net map[fingerprint]tally

	// After settle, these are the commit's net inserts, in order, and its net retractions.
	added   []location
	removed []fingerprint
}

type tally struct{ weight, ordinal int64 }

func (s *Store) newNetter(desc *catalog.Table, ordinal, most int64) *netter {
	return &netter{hasher: s.newHasher(), key: desc.Key, ordinal: ordinal, most: most}
}

// add takes the rows [from, to) of r.
func (n *netter) add(r run, from, to int) {
	keyCols := r.Select(n.key).Cols
	if r.span.retracts && n.net == nil {
		n.net = map[fingerprint]tally{}
	}
	for row := from; row < to; row++ {
		hash, weight := n.hasher.key(keyCols, row), r.Weight(row)
		if r.span.retracts {
			id := fingerprint{hash, n.row(r.Batch, row)}
			t := n.net[id]
			if t.weight += weight; weight > 0 {
				t.ordinal = n.ordinal
			}
			n.net[id] = t
		} else {
			n.insert(hash, tally{weight, n.ordinal})
		}
		n.ordinal += max(weight, 0)
	}
}

func (n *netter) insert(hash uint64, t tally) {
	for range min(t.weight, n.most) {
		n.added = append(n.added, location{hash, t.ordinal})
	}
}

func (n *netter) settle() {
	if n.net == nil {
		return
	}
	for id, t := range n.net {
		n.insert(id.key, t)
		for range min(-t.weight, n.most) {
			n.removed = append(n.removed, id)
		}
	}
	n.net = nil
	slices.SortFunc(n.added, byOrdinal)
}

func byOrdinal(a, b location) int { return cmp.Compare(a.ordinal, b.ordinal) }

// A keyIndex maps hashes of keys to the ordinals of rows, for all states of a table that share one base.
// It is brought up to date by whoever needs it, and is never stored. A match is only a candidate
// until the row itself is read. It holds next to no pointers, so the garbage collector does not walk it.
type keyIndex struct {
	lock *semaphore.Weighted
	used atomic.Bool

	// live is nil until the base has been read. It and collisions hold the rows as of seq.
	live       map[uint64]int64
	collisions map[uint64][]int64
	seq        table.Seq
	inserts    int64
	// retired lists the rows retracted since the base, in order, for views from before that.
	retired []retirement
}

type retirement struct {
	location
	seq table.Seq
}

func newKeyIndex() *keyIndex { return &keyIndex{lock: semaphore.NewWeighted(1)} }

// candidates finds the rows of t whose keys have the given hashes. It calls found with the position of the hash.
func (s *Store) candidates(ctx context.Context, t *tableState, hashes []uint64, found func(i int, ordinal int64)) error {
	index := t.base().index
	if err := index.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer index.lock.Release(1)
	if err := index.advance(ctx, s, t); err != nil {
		index.live = nil // It may hold part of a commit.
		return err
	}
	retired := index.retiredAfter(t.changed)
	visit := func(i int, ordinals ...int64) {
		for _, ordinal := range ordinals {
			if ordinal < t.totals.inserts {
				found(i, ordinal)
			}
		}
	}
	for i, hash := range hashes {
		if ordinal, live := index.live[hash]; live {
			visit(i, ordinal)
			visit(i, index.collisions[hash]...)
		}
		visit(i, retired[hash]...)
	}
	return nil
}

func (x *keyIndex) retiredAfter(seq table.Seq) map[uint64][]int64 {
	first := sort.Search(len(x.retired), func(i int) bool { return x.retired[i].seq > seq })
	retired := map[uint64][]int64{}
	for _, r := range x.retired[first:] {
		retired[r.hash] = append(retired[r.hash], r.ordinal)
	}
	return retired
}

// advance applies the commits of t that the index has not seen.
func (x *keyIndex) advance(ctx context.Context, s *Store, t *tableState) error {
	var spans []span
	switch {
	case x.live == nil:
		x.used.Store(true)
		x.live, x.collisions = make(map[uint64]int64, max(t.totals.rows(), 0)), map[uint64][]int64{}
		x.inserts, x.retired = 0, nil
		spans = t.rowsAt(t.base(), t.changed)
	case x.seq < t.changed:
		spans = t.changesIn(x.seq, t.changed)
	default:
		return nil
	}
	n := s.newNetter(t.Desc, x.inserts, math.MaxInt64)
	err := s.newCursor(t.Desc, spans).each(ctx, func(r run) error {
		for from := 0; from < r.Len; {
			to := from + sort.Search(r.Len-from, func(i int) bool { return r.seq(from+i) > r.seq(from) })
			if r.seq(from) != x.seq || !r.span.retracts {
				if err := x.apply(ctx, s, t, n); err != nil {
					return err
				}
			}
			x.seq = r.seq(from)
			n.add(r, from, to)
			from = to
		}
		return nil
	})
	if err == nil {
		err = x.apply(ctx, s, t, n)
	}
	x.seq, x.inserts = t.changed, n.ordinal
	return err
}

// apply empties the netter, which holds changes of commit x.seq, into the index.
func (x *keyIndex) apply(ctx context.Context, s *Store, t *tableState, n *netter) error {
	n.settle()
	for _, id := range n.removed {
		if err := x.remove(ctx, s, t, id); err != nil {
			return err
		}
	}
	for _, l := range n.added {
		if _, taken := x.live[l.hash]; taken {
			x.collisions[l.hash] = append(x.collisions[l.hash], l.ordinal)
		} else {
			x.live[l.hash] = l.ordinal
		}
	}
	n.added, n.removed = n.added[:0], n.removed[:0]
	return nil
}

func (x *keyIndex) remove(ctx context.Context, s *Store, t *tableState, id fingerprint) error {
	ordinal, live := x.live[id.key]
	others := x.collisions[id.key]
	if live && (len(others) > 0 || t.mayLackRetracted()) {
		// The hash alone does not tell which row is meant, if any.
		others = append(slices.Clone(others), ordinal)
		slices.Sort(others)
		which, h := -1, s.newHasher()
		err := s.fetch(ctx, t, others, func(i int, b *batch.Batch, row int) {
			if h.row(b, row) == id.row {
				which = i
			}
		})
		if err != nil {
			return err
		}
		if live = which >= 0; live {
			ordinal = others[which]
			others = slices.Delete(others, which, which+1)
		}
	}
	switch {
	case !live && t.mayLackRetracted():
		return nil
	case !live:
		return unmatchedRetraction(t.Desc)
	case len(others) == 0:
		delete(x.live, id.key)
		delete(x.collisions, id.key)
	default:
		x.live[id.key], x.collisions[id.key] = others[0], others[1:]
	}
	x.retired = append(x.retired, retirement{location{id.key, ordinal}, x.seq})
	return nil
}
