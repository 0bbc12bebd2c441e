package state

import "bytes"

// A Multiset keeps, for each entry of an owner table, a bag of items in the order of their keys.
// Finding or counting an item that is present takes one lookup, and all else takes logarithmic time.
//
// The order is a treap over the items' IDs, which is not saved: Reindex rebuilds it.
type Multiset struct {
	Items
	// roots is indexed by owner and nodes by item.
	roots []link
	nodes []node
	// ranked says that sums holds, for each item, the counts of its subtree.
	ranked bool
	sums   []int64
}

// An item's words.
const (
	countWord = iota
	ownerKeyLenWord
	// MultisetStride is the least stride of a table of items. Any further words are the caller's.
	MultisetStride
)

// NewMultiset returns bags for the entries of owners, kept in items. Empty a bag before deleting its owner.
func NewMultiset(owners, items *Table) *Multiset {
	return &Multiset{Items: NewItems(owners, items, ownerKeyLenWord)}
}

// NewRankedMultiset is NewMultiset for bags that also answer Total, At and Rank.
// Changing the count of an item then takes logarithmic time.
func NewRankedMultiset(owners, items *Table) *Multiset {
	return &Multiset{Items: NewItems(owners, items, ownerKeyLenWord), ranked: true}
}

// Reindex rebuilds the order after both tables are restored.
func (m *Multiset) Reindex() {
	for item := range m.items.All() {
		m.index(m.Owner(item), item)
	}
}

// Add changes an item's count by weight, and returns the count before. An item that is new keeps value.
func (m *Multiset) Add(owner ID, key, value []byte, weight int64) int64 {
	item := m.Upsert(owner, key, value)
	before := m.Count(item)
	if before+weight == 0 {
		m.Remove(owner, item)
	} else {
		m.SetCount(item, before+weight)
	}
	return before
}

// Upsert finds an item, or adds it with value and a count of zero.
func (m *Multiset) Upsert(owner ID, key, value []byte) ID {
	item, added := m.Ensure(owner, key, value)
	if added {
		m.index(owner, item)
	}
	return item
}

// Count returns how many times an item is in its bag.
func (m *Multiset) Count(item ID) int64 { return int64(m.items.WordsOf(item)[countWord]) }

// SetCount sets an item's count. Unlike Add, it leaves an item in its bag with a count of zero.
func (m *Multiset) SetCount(item ID, count int64) {
	m.addToSums(link(item+1), count-m.Count(item))
	m.items.WordsOf(item)[countWord] = uint64(count)
	m.items.Touch(item)
}

// Value returns an item's value.
func (m *Multiset) Value(item ID) []byte { return m.items.Value(item) }

// Remove takes an item out of a bag, whatever its count.
func (m *Multiset) Remove(owner, item ID) {
	m.unindex(owner, item)
	m.items.Delete(item)
}

// Empty removes all items of a bag.
func (m *Multiset) Empty(owner ID) {
	root := m.root(owner)
	m.deleteTree(*root)
	*root = 0
}

func (m *Multiset) deleteTree(at link) {
	if at != 0 {
		m.deleteTree(m.node(at).child[left])
		m.deleteTree(m.node(at).child[right])
		m.items.Delete(ID(at - 1))
	}
}

// Edge returns the last item of a bag if last is set, and otherwise the first.
func (m *Multiset) Edge(owner ID, last bool) (ID, bool) {
	if last {
		return m.farthest(*m.root(owner), right).item()
	}
	return m.farthest(*m.root(owner), left).item()
}

// Next returns the item after one in its bag. Over a walk, each step takes constant time.
func (m *Multiset) Next(item ID) (ID, bool) { return m.neighbour(link(item+1), right).item() }

// Prev returns the item before one in its bag.
func (m *Multiset) Prev(item ID) (ID, bool) { return m.neighbour(link(item+1), left).item() }

// Seek returns the first item of a bag whose key is not less than key.
func (m *Multiset) Seek(owner ID, key []byte) (ID, bool) {
	return m.Search(owner, func(item ID) bool { return bytes.Compare(m.Key(item), key) >= 0 })
}

// Search returns the first item of a bag that passes a test, which all items after that one must pass too.
func (m *Multiset) Search(owner ID, passes func(item ID) bool) (ID, bool) {
	found := link(0)
	for at := *m.root(owner); at != 0; {
		if passes(ID(at - 1)) {
			found, at = at, m.node(at).child[left]
		} else {
			at = m.node(at).child[right]
		}
	}
	return found.item()
}

// Total returns the sum of the counts in a ranked bag.
func (m *Multiset) Total(owner ID) int64 { return m.sum(*m.root(owner)) }

// Rank returns the sum of the counts of the items before one in a ranked bag.
func (m *Multiset) Rank(item ID) int64 {
	at := link(item + 1)
	rank := m.sum(m.node(at).child[left])
	for parent := m.node(at).parent; parent != 0; at, parent = parent, m.node(parent).parent {
		if m.node(parent).child[right] == at {
			rank += m.sum(parent) - m.sum(at)
		}
	}
	return rank
}

// At returns the item that holds a rank, counted from 0, in a ranked bag with no negative count.
// An item holds the ranks from Rank(item) up to, but not including, Rank(item) + Count(item).
func (m *Multiset) At(owner ID, rank int64) (ID, bool) {
	if rank < 0 {
		return 0, false
	}
	at := *m.root(owner)
	for at != 0 {
		n := m.node(at)
		if rank < m.sum(n.child[left]) {
			at = n.child[left]
		} else if rank -= m.sum(at) - m.sum(n.child[right]); rank >= 0 {
			at = n.child[right]
		} else {
			break
		}
	}
	return at.item()
}
