package kafka

import (
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Lag counts the offsets from a position to the end that a survey listed, or else to the one that was planned.
func Lag(split jobgraph.Split, saved []byte, listed *driver.Extent) (int64, gauge.Unit) {
	s, err := resume(split, saved)
	if err != nil {
		return 0, ""
	}
	if listed != nil {
		s.End = listed.End
	}
	return max(0, s.End-s.Start), gauge.Records
}
