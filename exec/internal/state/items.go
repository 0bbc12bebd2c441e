package state

import "github.com/millrace-sql/millrace/exec/rowcode"

// Items are the entries of a table that each belong to an entry of another. An item is keyed by its owner's key
// and then its own, and is saved under its owner's key group.
type Items struct {
	owners, items *Table
	// lengthWord is the word of an item that holds the length of its owner's key.
	lengthWord int
	key        []byte
}

// NewItems returns the items of owners that are kept in items, and takes one of their words.
func NewItems(owners, items *Table, lengthWord int) Items {
	return Items{owners: owners, items: items, lengthWord: lengthWord}
}

// Find looks an item up by its key.
func (s *Items) Find(owner ID, key []byte) (ID, bool) {
	s.key = append(append(s.key[:0], s.owners.Key(owner)...), key...)
	return s.items.Find(s.key, rowcode.Hash(s.key))
}

// Ensure finds an item, or adds it with value and the caller's words zero.
func (s *Items) Ensure(owner ID, key, value []byte) (item ID, added bool) {
	s.key = append(append(s.key[:0], s.owners.Key(owner)...), key...)
	hash := rowcode.Hash(s.key)
	item, found := s.items.Find(s.key, hash)
	if !found {
		item = s.items.Insert(s.key, hash, s.owners.KeyGroup(owner), value)
		s.items.WordsOf(item)[s.lengthWord] = uint64(len(s.key) - len(key))
	}
	return item, !found
}

// Append adds an item that is not there, as Table.Append does. Find and Ensure must not follow it.
func (s *Items) Append(owner ID, key []byte) ID {
	t, ownerKey := s.items, s.owners.Key(owner)
	t.slots = nil
	item := t.add(t.arena.add(ownerKey, key), len(ownerKey)+len(key), 0, s.owners.KeyGroup(owner))
	t.WordsOf(item)[s.lengthWord] = uint64(len(ownerKey))
	return item
}

// Key returns an item's own key.
func (s *Items) Key(item ID) []byte { return s.items.Key(item)[s.items.WordsOf(item)[s.lengthWord]:] }

// Fetch is Table.Fetch for an item.
func (s *Items) Fetch(item ID) { s.items.Fetch(item) }

// Owner looks up the entry that an item belongs to.
func (s *Items) Owner(item ID) ID {
	key := s.items.Key(item)[:s.items.WordsOf(item)[s.lengthWord]]
	owner, _ := s.owners.Find(key, rowcode.Hash(key))
	return owner
}
