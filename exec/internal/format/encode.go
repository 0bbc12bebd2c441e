package format

import (
	"github.com/millrace-sql/millrace/sql/types"
)

// AppendEpoch appends a timestamp as an exact count of EpochUnit, which is not zero.
func (s Spelling) AppendEpoch(dst []byte, micros int64) []byte {
	count := types.DecimalFromInt(micros)
	for nanos := s.EpochUnit.Nanoseconds(); nanos > 1000; nanos /= 10 {
		count.Scale++
	}
	dst = types.AppendText(dst, types.Of(types.Numeric), types.Value{Decimal: count.Normalize()})
	if s.EpochUnit.Nanoseconds() == 1 && micros != 0 {
		dst = append(dst, "000"...)
	}
	return dst
}
