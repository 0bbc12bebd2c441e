package state

// A PagedTable is a table that spills by itself, for a user that derives nothing from it. The user calls Find for a key
// before any other use of it, and Settle after each batch, before it shows any result. Settle makes all IDs stale.
type PagedTable struct {
	*Table
	holding *Holding
	// fetched holds the partitions that have been looked for since the table was last evicted.
	fetched map[Partition]struct{}
	err     error
}

// PagedTable adds a table that spills apart from the operator's others.
func (s *Store) PagedTable(operator, stride int) *PagedTable {
	h := s.addHolding(operator, s.Holding(operator).Name)
	h.AllowSpill(func(key []byte) int { return len(key) })
	t := &PagedTable{Table: h.table(stride, true), holding: h, fetched: map[Partition]struct{}{}}
	s.paged = append(s.paged, t)
	return t
}

// Unpaged returns a table that never spills by itself, in the guise of one that does.
func Unpaged(t *Table) *PagedTable { return &PagedTable{Table: t, holding: &Holding{store: &Store{}}} }

// Find looks a key up, on disk too. The hash is rowcode.Hash of the key.
func (t *PagedTable) Find(key []byte, hash uint64) (ID, bool) {
	if t.holding.shelf != nil && t.err == nil {
		t.err = t.fetch(PartitionOf(hash))
	}
	return t.Table.Find(key, hash)
}

func (t *PagedTable) fetch(p Partition) error {
	if _, done := t.fetched[p]; done {
		return nil
	}
	if err := t.survey(); err != nil {
		return err
	}
	t.fetched[p] = struct{}{}
	return t.holding.Load(p)
}

func (t *PagedTable) survey() error {
	h := t.holding
	return h.Survey(func(partitions []Partition) error {
		for i, p := range partitions {
			err := h.Load(p)
			if err == nil && (i+1 == len(partitions) || h.Bytes() >= h.RoundBytes()) {
				err = h.Evict(nil)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Settle charges the table, and moves it to disk if it must. It returns any error that Find has met.
func (t *PagedTable) Settle() error {
	h := t.holding
	if t.err != nil {
		return t.err
	}
	if err := h.Charge(0); err != nil {
		return err
	}
	switch {
	case h.Pressed():
		return h.Evict(nil)
	case h.shelf == nil:
		return nil
	case h.Bytes()+derivedBytes*len(t.fetched) >= h.RoundBytes():
		return t.evict()
	default:
		return nil
	}
}

// evict empties a table that has spilled.
func (t *PagedTable) evict() error {
	if t.holding.shelf == nil {
		return nil
	}
	if err := t.survey(); err != nil {
		return err
	}
	clear(t.fetched)
	return t.holding.Evict(nil)
}

// SettlePaged settles each PagedTable, and brings back those that fit.
func (s *Store) SettlePaged() error {
	for _, t := range s.paged {
		if h := t.holding; h.shelf != nil && len(t.fetched) == 0 && h.Fits() {
			t.err = h.Return()
		}
		if err := t.Settle(); err != nil {
			return err
		}
	}
	return nil
}
