package state

import "bytes"

// A link is an item's ID plus one, so that zero means none.
type link uint32

func (l link) item() (ID, bool) { return ID(l - 1), l != 0 }

// A node has a parent so that only adding an item compares keys.
type node struct {
	child  [2]link
	parent link
}

// The sides of a node.
const (
	left  = 0
	right = 1
)

func (m *Multiset) node(at link) *node { return &m.nodes[at-1] }

func (m *Multiset) root(owner ID) *link {
	for len(m.roots) <= int(owner) {
		m.roots = append(grow(m.roots, 1), 0)
	}
	return &m.roots[owner]
}

// priority is the hash of the item's key, which balances the tree whatever order items come in.
func (m *Multiset) priority(at link) uint32 { return m.items.entries[at-1].hash }

func (m *Multiset) sum(at link) int64 {
	if at == 0 {
		return 0
	}
	return m.sums[at-1]
}

func (m *Multiset) addToSums(at link, weight int64) {
	for ; m.ranked && weight != 0 && at != 0; at = m.node(at).parent {
		m.sums[at-1] += weight
	}
}

func (m *Multiset) farthest(at link, side int) link {
	for at != 0 && m.node(at).child[side] != 0 {
		at = m.node(at).child[side]
	}
	return at
}

func (m *Multiset) neighbour(at link, side int) link {
	if child := m.node(at).child[side]; child != 0 {
		return m.farthest(child, 1-side)
	}
	parent := m.node(at).parent
	for parent != 0 && m.node(parent).child[side] == at {
		at, parent = parent, m.node(parent).parent
	}
	return parent
}

// holder returns the link that points down to a node.
func (m *Multiset) holder(owner ID, at link) *link {
	parent := m.node(at).parent
	switch {
	case parent == 0:
		return m.root(owner)
	case m.node(parent).child[left] == at:
		return &m.node(parent).child[left]
	default:
		return &m.node(parent).child[right]
	}
}

func (m *Multiset) index(owner, item ID) {
	for len(m.nodes) <= int(item) {
		if m.nodes = append(grow(m.nodes, 1), node{}); m.ranked {
			m.sums = append(grow(m.sums, 1), 0)
		}
	}
	key, at := m.items.Key(item), link(item+1)
	parent, place := link(0), m.root(owner)
	for *place != 0 {
		if parent = *place; bytes.Compare(key, m.items.Key(ID(parent-1))) < 0 {
			place = &m.node(parent).child[left]
		} else {
			place = &m.node(parent).child[right]
		}
	}
	*place, m.nodes[item] = at, node{parent: parent}
	if m.ranked {
		m.sums[item] = 0
		m.addToSums(at, m.Count(item))
	}
	for ; parent != 0 && m.priority(parent) < m.priority(at); parent = m.node(at).parent {
		m.raise(owner, at)
	}
}

func (m *Multiset) unindex(owner, item ID) {
	at, n := link(item+1), &m.nodes[item]
	for n.child[left] != 0 && n.child[right] != 0 {
		if m.priority(n.child[left]) >= m.priority(n.child[right]) {
			m.raise(owner, n.child[left])
		} else {
			m.raise(owner, n.child[right])
		}
	}
	m.addToSums(n.parent, -m.Count(item))
	only := max(n.child[left], n.child[right])
	if *m.holder(owner, at) = only; only != 0 {
		m.node(only).parent = n.parent
	}
}

// raise rotates a node above its parent.
func (m *Multiset) raise(owner ID, at link) {
	n := m.node(at)
	parent, p := n.parent, m.node(n.parent)
	side := left
	if p.child[right] == at {
		side = right
	}
	inner := n.child[1-side]
	if m.ranked {
		m.sums[at-1], m.sums[parent-1] = m.sum(parent), m.sum(parent)-m.sum(at)+m.sum(inner)
	}
	*m.holder(owner, parent) = at
	n.parent, n.child[1-side] = p.parent, parent
	p.parent, p.child[side] = at, inner
	if inner != 0 {
		m.node(inner).parent = parent
	}
}
