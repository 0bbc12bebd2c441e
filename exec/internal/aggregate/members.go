package aggregate

import (
	"iter"

	"github.com/millrace-sql/millrace/exec/internal/state"
)

// members keeps a set of items for each group. It is a state.Multiset without the order, and so without its cost.
//
// An item is keyed by its group's key and then its own. The items of a group form a list, which is not saved.
type members struct {
	state.Items
	owners, items *state.Table
	// first is indexed by owner, and links by item. Both hold an ID plus one, or 0.
	first []uint32
	links []links
}

type links struct{ previous, next uint32 }

// ownerKeyLenWord is an item's first word. The rest are the caller's.
const ownerKeyLenWord = 0

func newMembers(owners, items *state.Table) *members {
	return &members{Items: state.NewItems(owners, items, ownerKeyLenWord), owners: owners, items: items}
}

// upsert finds an item, or adds it with words of zero.
func (m *members) upsert(owner state.ID, key []byte) state.ID {
	item, added := m.Ensure(owner, key, nil)
	if added {
		m.link(owner, item)
	}
	return item
}

func (m *members) words(item state.ID) []uint64 { return m.items.WordsOf(item)[ownerKeyLenWord+1:] }

func (m *members) head(owner state.ID) *uint32 {
	for len(m.first) <= int(owner) {
		m.first = append(m.first, 0)
	}
	return &m.first[owner]
}

func (m *members) link(owner, item state.ID) {
	for len(m.links) <= int(item) {
		m.links = append(m.links, links{})
	}
	head := m.head(owner)
	if m.links[item] = (links{next: *head}); *head != 0 {
		m.links[*head-1].previous = item + 1
	}
	*head = item + 1
}

func (m *members) remove(owner, item state.ID) {
	around := m.links[item]
	if around.previous == 0 {
		*m.head(owner) = around.next
	} else {
		m.links[around.previous-1].next = around.next
	}
	if around.next != 0 {
		m.links[around.next-1].previous = around.previous
	}
	m.items.Delete(item)
}

func (m *members) of(owner state.ID) iter.Seq[state.ID] {
	return func(yield func(state.ID) bool) {
		for at := *m.head(owner); at != 0 && yield(at-1); {
			at = m.links[at-1].next
		}
	}
}

func (m *members) Empty(owner state.ID) {
	for item := range m.of(owner) {
		m.items.Delete(item)
	}
	*m.head(owner) = 0
}

func (m *members) Reindex() {
	for item := range m.items.All() {
		m.link(m.Owner(item), item)
	}
}

// clear empties all sets, which must be in a table that is never saved.
func (m *members) clear() {
	m.items.Clear()
	m.first = m.first[:0]
}
