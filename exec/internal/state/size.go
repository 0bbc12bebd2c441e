package state

// Size returns the bytes of an operator's state that are in memory, and those that have spilled.
func (s *Store) Size(operator int) (resident, spilled int64) {
	for _, h := range s.holdings {
		if h.operator != operator {
			continue
		}
		if resident += int64(h.Bytes()); h.shelf != nil {
			spilled += h.shelf.bytes
		}
	}
	return resident, spilled
}
