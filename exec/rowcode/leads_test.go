package rowcode_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestALesserLeadSortsFirst(t *testing.T) {
	for kind, values := range map[types.Kind][]types.Value{
		types.Int8:   {{Int: math.MinInt64}, {Int: -1}, {}, {Int: 1}, {Int: math.MaxInt64}},
		types.Float8: {{Float: math.Inf(-1)}, {Float: math.Copysign(0, -1)}, {}, {Float: 0.5}, {Float: math.NaN()}},
		types.Bool:   {{}, {Bool: true}},
		types.Text:   {{}, {Text: "a"}, {Text: "a\x00"}, {Text: "ab"}, {Text: "abcdefgh1"}, {Text: "abcdefgh2"}, {Text: "b"}},
	} {
		v := batch.NewVector(types.Of(kind))
		for _, value := range append(values, types.Value{Null: true}) {
			v.AppendValue(value)
		}
		for direction := range 4 {
			descending, nullsFirst := direction&1 != 0, direction&2 != 0
			leads := rowcode.Leads(nil, v, descending, nullsFirst)
			if leads[0] == leads[1] {
				t.Errorf("%v: the first two values share a lead", kind)
			}
			for x := range leads {
				for y := range leads {
					order := bytes.Compare(rowcode.AppendOrdered(nil, v, x, descending, nullsFirst), rowcode.AppendOrdered(nil, v, y, descending, nullsFirst))
					if leads[x] < leads[y] && order >= 0 {
						t.Errorf("%v, direction %d: row %d has a lesser lead than row %d", kind, direction, x, y)
					}
				}
			}
		}
	}
}
