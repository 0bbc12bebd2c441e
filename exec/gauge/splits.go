package gauge

import (
	"cmp"
	"slices"
)

// OtherSplits is the name of the entry that sums up the splits past MaxSplits.
const OtherSplits = "(others)"

// BehindFirst orders splits by how much they hold a job back.
func BehindFirst(a, b Split) int {
	switch {
	case a.Idle == b.Idle:
		return cmp.Or(cmp.Compare(a.Watermark, b.Watermark), cmp.Compare(b.Lag, a.Lag), a.MovedAt.Compare(b.MovedAt))
	case a.Idle:
		return 1
	default:
		return -1
	}
}

// Merge returns s with the rows and the lag of other, and the watermark of whichever is behind.
func (s Split) Merge(other Split) Split {
	if other.Watermark < s.Watermark {
		s.Watermark, s.MovedAt = other.Watermark, other.MovedAt
	}
	if other.LastRowAt.After(s.LastRowAt) {
		s.LastRowAt = other.LastRowAt
	}
	s.Rows, s.Lag, s.LagUnit = s.Rows+other.Rows, s.Lag+other.Lag, cmp.Or(s.LagUnit, other.LagUnit)
	s.CaughtUp, s.Idle = s.CaughtUp && other.CaughtUp, s.Idle && other.Idle
	return s
}

// Abridge sorts splits, and sums up those past MaxSplits.
func Abridge(splits []Split) []Split {
	if slices.SortFunc(splits, BehindFirst); len(splits) <= MaxSplits {
		return splits
	}
	others := splits[MaxSplits]
	for _, split := range splits[MaxSplits+1:] {
		others = others.Merge(split)
	}
	others.Name = OtherSplits
	return append(splits[:MaxSplits], others)
}
