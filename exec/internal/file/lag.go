package file

import (
	"encoding/binary"
	"encoding/json"

	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// RangeLag returns what is left of a split that ends. A compressed file counts whole until it has ended.
func RangeLag(split jobgraph.Split, saved []byte) (int64, gauge.Unit) {
	var r Range
	if driver.DecodeSpec(split, &r) != nil {
		return 0, ""
	}
	at := startOf(&r).progress
	if _, err := binary.Decode(saved, binary.LittleEndian, &at); err != nil && len(saved) > 0 {
		return 0, ""
	}
	switch {
	case r.End == openEnd:
		return r.FileSize, gauge.Bytes
	case r.Format == Parquet:
		return r.End - at.Next, gauge.Records
	default:
		return r.End - at.Next, gauge.Bytes
	}
}

// TailLag returns what is left of a followed file of the given size.
// One that is compressed, or Parquet, counts whole until it is drained.
func TailLag(size int64, saved []byte) (int64, gauge.Unit) {
	var mark bookmark
	if len(saved) > 0 && json.Unmarshal(saved, &mark) != nil {
		return 0, ""
	}
	switch r := mark.Range; {
	case r == nil:
		return size, gauge.Bytes
	case mark.Drained:
		return max(0, size-r.FileSize), gauge.Bytes
	case r.Compression != "" || r.Format == Parquet:
		return size, gauge.Bytes
	default:
		return max(size, r.FileSize) - mark.At.Next, gauge.Bytes
	}
}
