package connector

import (
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file"
	"github.com/millrace-sql/millrace/exec/internal/kafka"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Lag returns how much of a split lies past a position, or no unit if that is not known. Listed is what the last survey
// found of the split, or nil. It touches nothing outside, and serves package exec alone.
func Lag(source *jobgraph.Source, split jobgraph.Split, position []byte, listed *driver.Extent) (int64, gauge.Unit) {
	switch name := connectorName(source.Table); {
	case name == "kafka":
		return kafka.Lag(split, position, listed)
	case name == "file" && source.Bounded:
		return file.RangeLag(split, position)
	case name == "file" && listed != nil:
		return file.TailLag(listed.Size, position)
	default:
		return 0, ""
	}
}
