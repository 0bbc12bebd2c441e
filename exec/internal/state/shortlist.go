package state

import (
	"bytes"
	"cmp"
)

// Shortlists is a Multiset for bags of a few items, from which only the last is ever removed. It is saved alike, but links
// the items in a list, and so need not hash them. Each item has a lead: a number that never falls as keys rise,
// which decides most comparisons.
type Shortlists struct {
	Items
	// lists is indexed by owner and members by item.
	lists   []shortlist
	members []member
}

type shortlist struct {
	last  link
	total int32
}

type member struct {
	lead     uint64
	previous link
}

// NewShortlists returns bags for the entries of owners, kept in items, whose stride is MultisetStride.
func NewShortlists(owners, items *Table) *Shortlists {
	return &Shortlists{Items: NewItems(owners, items, ownerKeyLenWord)}
}

// Reindex rebuilds the order after both tables are restored.
func (s *Shortlists) Reindex(leadOf func(key []byte) uint64) {
	for item := range s.items.All() {
		owner, lead := s.Owner(item), leadOf(s.Key(item))
		next, _ := s.seek(owner, s.Key(item), lead)
		s.link(owner, item, next, lead)
		s.lists[owner].total += int32(s.Count(item))
	}
}

// Total returns the sum of the counts in a bag.
func (s *Shortlists) Total(owner ID) int64 { return int64(s.list(owner).total) }

// Last returns the last item of a bag.
func (s *Shortlists) Last(owner ID) (ID, bool) { return s.list(owner).last.item() }

// Prev returns the item before one in its bag.
func (s *Shortlists) Prev(item ID) (ID, bool) { return s.members[item].previous.item() }

// Lead returns an item's lead.
func (s *Shortlists) Lead(item ID) uint64 { return s.members[item].lead }

// Count returns how many times an item is in its bag.
func (s *Shortlists) Count(item ID) int64 { return int64(s.items.WordsOf(item)[countWord]) }

// Add puts copies of an item in a bag.
func (s *Shortlists) Add(owner ID, key []byte, lead uint64, copies int64) ID {
	next, same := s.seek(owner, key, lead)
	item, found := same.item()
	if !found {
		item = s.Append(owner, key)
		s.link(owner, item, next, lead)
	}
	s.recount(owner, item, copies)
	return item
}

// RemoveLast takes out copies of the last item of a bag, and with all of them the item.
func (s *Shortlists) RemoveLast(owner ID, copies int64) {
	item, _ := s.Last(owner)
	if s.recount(owner, item, -copies); s.Count(item) == 0 {
		s.lists[owner].last = s.members[item].previous
		s.items.Delete(item)
	}
}

// EmptyAll removes the items of all bags.
func (s *Shortlists) EmptyAll() {
	s.items.DeleteAll()
	s.lists, s.members = nil, nil
}

func (s *Shortlists) list(owner ID) *shortlist {
	s.lists = Reach(s.lists, owner)
	return &s.lists[owner]
}

// seek returns the first item that is after a key, and the one that has it. Either may be none.
func (s *Shortlists) seek(owner ID, key []byte, lead uint64) (next, same link) {
	for at := s.list(owner).last; at != 0; next, at = at, s.members[at-1].previous {
		order := cmp.Compare(lead, s.members[at-1].lead)
		if order == 0 {
			order = bytes.Compare(key, s.Key(ID(at-1)))
		}
		if order == 0 {
			return next, at
		}
		if order > 0 {
			break
		}
	}
	return next, 0
}

func (s *Shortlists) link(owner, item ID, next link, lead uint64) {
	s.members = Reach(s.members, item)
	holder := &s.lists[owner].last
	if next != 0 {
		holder = &s.members[next-1].previous
	}
	s.members[item], *holder = member{lead: lead, previous: *holder}, link(item+1)
}

func (s *Shortlists) recount(owner, item ID, change int64) {
	s.items.WordsOf(item)[countWord] += uint64(change)
	s.items.Touch(item)
	s.lists[owner].total += int32(change)
}
