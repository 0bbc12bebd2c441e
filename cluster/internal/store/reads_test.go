package store

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestReadsCostOnlyWhatTheyAskFor(t *testing.T) {
	options := tiny()
	options.CacheBytes = 1
	f := openFixture(t, newDisk(), options)
	desc, value := f.create("t", catalog.Sink, 0), strings.Repeat("x", 1000)
	const segments, rows = 10, 1000
	for first := int64(0); first < segments*rows; first += rows {
		f.check(f.appendRows(desc, toBatch(series(first, first+rows, value)...)))
		f.tidy(desc)
	}
	size := int(f.stats(desc).Bytes)
	v := f.View()
	defer v.Release()
	costs := func(what string, limit int, scan table.Scan, wantRows int) {
		t.Helper()
		scan.Table, f.disk.bytesRead = desc, 0
		r, err := v.Scan(t.Context(), scan)
		f.check(err)
		defer r.Close()
		for b, err := r.Next(t.Context()); err == nil; b, err = r.Next(t.Context()) {
			wantRows -= b.Len
		}
		if f.wantAtMost("bytes read for "+what, f.disk.bytesRead, limit); wantRows != 0 {
			t.Errorf("%s lacks %d rows", what, wantRows)
		}
	}
	costs("a range", size/segments+100, table.Scan{Columns: bothColumns, Ranges: []table.Range{{Min: 3000, Max: 3999}}}, rows)
	costs("the first key", 2*size, table.Scan{Columns: bothColumns, Key: []types.Value{{Int: 1}}}, 1)
	costs("a later key", size/segments/3, table.Scan{Columns: bothColumns, Key: []types.Value{{Int: 7777}}}, 1)
	costs("one column", size/50, table.Scan{Columns: []int{0}}, segments*rows)
	costs("a count", size/50, table.Scan{}, segments*rows)
}
