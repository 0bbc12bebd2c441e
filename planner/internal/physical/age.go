package physical

// AgeColumn returns the place of the column that best tells a row's age, or -1: an event time,
// or else the bound of a window that is nearest to its end.
func (s Stream) AgeColumn() int {
	best := s.EventTime()
	if best >= 0 {
		return best
	}
	for position, c := range s.Columns {
		if b, ok := s.bounds[c.ID]; ok && (best < 0 || b.after < s.bounds[s.Columns[best].ID].after) {
			best = position
		}
	}
	return best
}
