package state

import (
	"bytes"

	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A Multiset keeps, for each entry of an owner table, a bag of items in the order of their keys.
// Counting an item that is present takes one lookup; adding or removing one takes logarithmic time.
//
// Items are entries of a Table, keyed by the owner's key and then their own. The order is a treap over their IDs,
// which is not saved: Reindex rebuilds it.
type Multiset struct {
	owners *Table
	items  *Table
	// roots is indexed by owner and nodes by item. They link by ID plus one, so that zero means none.
	roots []link
	nodes []node
	key   []byte
}

type link uint32

type node struct{ left, right link }

// An item's words.
const (
	countWord = iota
	ownerKeyLenWord
	// MultisetStride is the stride of a table of items.
	MultisetStride
)

// NewMultiset returns bags for the entries of owners, kept in items. Empty a bag before deleting its owner.
func NewMultiset(owners, items *Table) *Multiset { return &Multiset{owners: owners, items: items} }

// Reindex rebuilds the order after both tables are restored.
func (m *Multiset) Reindex() {
	for item := range m.items.All() {
		ownerKey := m.items.Key(item)[:m.items.WordsOf(item)[ownerKeyLenWord]]
		owner, _ := m.owners.Find(ownerKey, rowcode.Hash(ownerKey))
		m.index(owner, item)
	}
}

// Add changes an item's count by weight, and returns the count before. An item that is new keeps value.
func (m *Multiset) Add(owner ID, key, value []byte, weight int64) int64 {
	ownerKey := m.owners.Key(owner)
	m.key = append(append(m.key[:0], ownerKey...), key...)
	hash := rowcode.Hash(m.key)
	item, found := m.items.Find(m.key, hash)
	if !found {
		item = m.items.Insert(m.key, hash, m.owners.KeyGroup(owner), value)
		m.items.WordsOf(item)[ownerKeyLenWord] = uint64(len(ownerKey))
		m.index(owner, item)
	}
	count := &m.items.WordsOf(item)[countWord]
	before := int64(*count)
	if *count += uint64(weight); *count == 0 {
		m.Remove(owner, item)
	} else {
		m.items.Touch(item)
	}
	return before
}

// Edge returns the last item of a bag if last is set, and otherwise the first.
func (m *Multiset) Edge(owner ID, last bool) (ID, bool) {
	found := link(0)
	for at := *m.root(owner); at != 0; {
		found = at
		if at = m.nodes[found-1].left; last {
			at = m.nodes[found-1].right
		}
	}
	return ID(found - 1), found != 0
}

// Key returns an item's own key.
func (m *Multiset) Key(item ID) []byte {
	return m.items.Key(item)[m.items.WordsOf(item)[ownerKeyLenWord]:]
}

// Value returns an item's value.
func (m *Multiset) Value(item ID) []byte { return m.items.Value(item) }

// Remove takes an item out of a bag, whatever its count.
func (m *Multiset) Remove(owner, item ID) {
	at := m.root(owner)
	for *at != link(item+1) {
		at = m.toward(*at, item)
	}
	*at = m.join(m.nodes[item].left, m.nodes[item].right)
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
		m.deleteTree(m.nodes[at-1].left)
		m.deleteTree(m.nodes[at-1].right)
		m.items.Delete(ID(at - 1))
	}
}

func (m *Multiset) root(owner ID) *link {
	for len(m.roots) <= int(owner) {
		m.roots = append(m.roots, 0)
	}
	return &m.roots[owner]
}

// priority is the hash of the item's key, which balances the tree whatever order items come in.
func (m *Multiset) priority(at link) uint32 { return m.items.entries[at-1].hash }

func (m *Multiset) before(item ID, at link) bool {
	return bytes.Compare(m.items.Key(item), m.items.Key(ID(at-1))) < 0
}

// toward returns the child of at on item's side.
func (m *Multiset) toward(at link, item ID) *link {
	if m.before(item, at) {
		return &m.nodes[at-1].left
	}
	return &m.nodes[at-1].right
}

func (m *Multiset) index(owner, item ID) {
	for len(m.nodes) <= int(item) {
		m.nodes = append(m.nodes, node{})
	}
	at := m.root(owner)
	for *at != 0 && m.priority(*at) >= m.priority(link(item+1)) {
		at = m.toward(*at, item)
	}
	// The item takes this place, and the subtree that was there splits around it.
	rest := *at
	*at = link(item + 1)
	left, right := &m.nodes[item].left, &m.nodes[item].right
	for rest != 0 {
		if m.before(item, rest) {
			*right, right = rest, &m.nodes[rest-1].left
			rest = *right
		} else {
			*left, left = rest, &m.nodes[rest-1].right
			rest = *left
		}
	}
	*left, *right = 0, 0
}

// join merges two trees, where all of left comes before all of right.
func (m *Multiset) join(left, right link) link {
	switch {
	case left == 0 || right == 0:
		return max(left, right)
	case m.priority(left) >= m.priority(right):
		m.nodes[left-1].right = m.join(m.nodes[left-1].right, right)
		return left
	default:
		m.nodes[right-1].left = m.join(left, m.nodes[right-1].left)
		return right
	}
}
