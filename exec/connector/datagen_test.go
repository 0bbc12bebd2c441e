package connector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

const everyType = "a bool, b smallint, c bigint, d real, e float8, f numeric, g numeric(3,2), h text, i varchar(2), j date, k timestamp(0), l timestamptz, m interval"

func TestDatagenWithNoOptions(t *testing.T) {
	table := newTable(t, "id int, "+everyType, "connector=datagen")
	table.Key = []int{0}
	source := prepare(t, table, 4)
	rows := readAll(t, source, 7, true).rows
	if source.Bounded || len(rows) != 100 {
		t.Fatalf("bounded is %v, with %d rows in a second", source.Bounded, len(rows))
	}
	for n, row := range rows {
		texts := strings.Split(row, "|")
		if texts[0] != fmt.Sprint(n+1) {
			t.Errorf("the key of row %d is %s", n, texts[0])
		}
		for i, column := range table.Columns {
			if fitted := types.AppendText(nil, column.Type, must(types.Parse(column.Type, texts[i]))(t)); string(fitted) != texts[i] {
				t.Errorf("%s is not a value of type %s", texts[i], column.Type)
			}
		}
	}
}

func TestDatagenFieldOptions(t *testing.T) {
	for _, c := range []struct{ column, options, want string }{
		{"int", "kind=sequence start=-1 end=2", "-1 0 1 2"},
		{"text", "start=9 end=10", "10 9"},
		{"smallint", "min=32766", "32766 32767"},
		{"smallint", "max=-32767", "-32767"},
		{"bigint", "min=-1 max=1", "-1 0 1"},
		{"numeric(4,1)", "min=0.9 max=1.1", "0.9 1.0 1.1"},
		{"numeric", "min=0.001 max=0.002", "0.001 0.002"},
		{"float8", "min=2.5 max=2.5", "2.5"},
		{"date", "min=2026-02-28 max=2026-03-01", "2026-02-28 2026-03-01"},
		{"interval", "min=1h max=1h", "01:00:00"},
		{"text", "values=x,y null_rate=0.5", "NULL x y"},
		{"bool", "null-rate=1", "NULL"},
		{"text", "length=1", "a b c d e f g h i j k l m n o p q r s t u v w x y z"},
	} {
		t.Run(c.column+" "+c.options, func(t *testing.T) {
			options := strings.Fields("connector=datagen number_of_rows=500 fields.my_col." + replaced(c.options, " ", " fields.my_col."))
			rows := readTable(t, newTable(t, "my_col "+c.column, options...)).rows
			slices.Sort(rows)
			wantLines(t, slices.Compact(rows), strings.Fields(c.want)...)
		})
	}
}

func TestDatagenValuesDependOnlyOnSeedAndRow(t *testing.T) {
	const count = 100_000
	valuesOf := func(seed string, parallelism int, columns ...int) []string {
		source := prepare(t, newTable(t, "a text, b bigint", "connector=datagen", fmt.Sprint("number-of-rows=", count), "seed="+seed), parallelism, columns...)
		got, values := readAll(t, source, batch.DefaultRows, true), make([]string, count)
		if !source.Bounded || len(source.Splits) != parallelism || len(got.rows) != count {
			t.Fatalf("%d rows from %+v", len(got.rows), source)
		}
		for i, row := range got.rows {
			values[got.positions[i]], _, _ = strings.Cut(row, "|")
		}
		return values
	}
	want := valuesOf("1", 1, 1, 0)
	if wantLines(t, valuesOf("1", 3, 1), want...); slices.Equal(valuesOf("2", 1, 1), want) {
		t.Error("the seed changes nothing")
	}
}

func TestDatagenWakesItsReader(t *testing.T) {
	source, woken := prepare(t, newTable(t, "n int", "connector=datagen"), 1), make(chan struct{}, 1)
	reader := must(Open(Request{Source: source, Split: source.Splits[0], Wake: func() { woken <- struct{}{} }}))(t)
	defer reader.Close()
	for next, waits := int64(0), 0; waits < 2; {
		rows, _, err := reader.Read()
		if succeed(t, err); rows == nil {
			<-woken
			waits++
		} else if next += int64(rows.Len); rows.Positions[rows.Len-1] != next-1 {
			t.Fatalf("got rows %v, want them to end at %d", rows.Positions, next-1)
		}
	}
}
