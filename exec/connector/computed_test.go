package connector

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestComputedColumns(t *testing.T) {
	table := fileTable(t, "t.csv", "6,2\n1,0\nx,1\n9,3\n", "ratio int, a int, b int", "header=false")
	integer := types.Of(types.Int4)
	table.Columns[0].Computed = new(must(scalar.Call("/", scalar.Column(1, integer), scalar.Column(2, integer)))(t))

	for _, batchRows := range []int{1, 10} {
		got := readAll(t, prepare(t, table, 1, 2, 0), batchRows, true)
		wantLines(t, got.rows, "2|3", "3|3")
		if len(got.bad) != 2 || !got.bad[0].Computing || got.bad[0].Raw != `{"a":1,"b":0}` || got.bad[1].Computing {
			t.Fatalf("got the bad records %+v", got.bad)
		}
		wantError(t, got.bad[0].Err, "22012")
	}
	// What the query does not read cannot fail.
	wantLines(t, readTable(t, table, 2).rows, "2", "0", "1", "3")
}
