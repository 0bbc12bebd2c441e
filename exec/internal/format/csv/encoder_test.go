package csv

import (
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestNumbersAndTimesAreQuotedOnlyWhereTheyMustBe(t *testing.T) {
	table := &catalog.Table{Columns: []catalog.Column{{Type: types.Of(types.Int8)}, {Type: types.Of(types.Timestamp)}}}
	b := batch.New(table.Types())
	b.AppendValues(types.Value{Int: -1}, types.Value{Int: 1500})
	for want, options := range map[string]Options{
		`-1,1970-01-01 00:00:00.0015`:     {Quote: '"'},
		`-1 "1970-01-01 00:00:00.0015"`:   {Quote: '"', Delimiter: ' '},
		`"-1"-"1970-01-01 00:00:00.0015"`: {Quote: '"', Delimiter: '-'},
		`"-1",1970-01-01 00:00:00.0015`:   {Quote: '"', Null: "-1"},
	} {
		if got, err := NewEncoder(table, []int{0, 1}, options, format.Spelling{}).AppendRow(nil, b, 0); string(got) != want || err != nil {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}
