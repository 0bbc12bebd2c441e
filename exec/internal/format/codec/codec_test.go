package codec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/exec/internal/option"
)

func TestWhatIsEncodedDecodesEqual(t *testing.T) {
	table, rows := formattest.Awkward(t)
	all := formattest.All(table)
	for _, f := range []Format{JSON, CSV} {
		for _, values := range []map[string]string{
			{}, {"epoch_unit": "seconds", "null": "NA"}, {"epoch_unit": "nanoseconds", "csv.field-delimiter": "tab", "quote": "'"},
			{"decimal_separator": ",", "thousands_separator": ".", "epoch_unit": "milliseconds"},
		} {
			options := ReadOptions(option.NewSet(values, nil), true)
			encoder, err := options.NewEncoder(f, table, all)
			if err != nil {
				t.Fatal(err)
			}
			messages, _ := options.NewMessages(f, table, all)
			for row := range rows.Len {
				record, err := encoder.AppendRow(nil, rows, row)
				if err != nil {
					t.Fatal(err)
				}
				messages.Add(record, int64(row))
			}
			got, bad := messages.Decode()
			if want := formattest.Lines(rows); !slices.Equal(formattest.Lines(got), want) {
				t.Errorf("%s %v:\n got %q\nwant %q\n%v", f, values, formattest.Lines(got), want, bad)
			}
		}
	}
}

func TestEachMessageGivesOneRowOrOneBadRecord(t *testing.T) {
	table := formattest.Table(t, "id integer", "name text")
	huge := strings.Repeat("x", format.MaxRecordBytes)
	for _, c := range []struct {
		format   Format
		messages []string
		want     string
	}{
		{JSON, []string{"{\n \"id\": 1\n}\n", "", `{"id":2}` + "\n" + `{"id":3}`, "{\"name\":\"a\nb\"}", `{"id":`, `4}`, huge, `{"id":5}`},
			"[1|∅ 5|∅] [100 107] [101 102 103 104 105 106]"},
		{CSV, []string{"1,\"a\nb\"\r\n", `2,"open`, `3,closed"`, "4,a\n5,b", huge, ",", ""},
			"[1|a\nb 3|closed\" ∅|∅] [100 102 105] [101 103 104 106]"},
	} {
		messages, _ := ReadOptions(option.NewSet(nil, nil), true).NewMessages(c.format, table, []int{0, 1})
		for range 2 {
			for i, message := range c.messages {
				messages.Add([]byte(message), int64(100+i))
			}
			rows, bad := messages.Decode()
			var positions []int64
			for _, record := range bad {
				positions = append(positions, record.Position)
			}
			if got := fmt.Sprint(formattest.Lines(rows), rows.Positions, positions); got != c.want {
				t.Errorf("%s: got %q, want %q", c.format, got, c.want)
			}
		}
	}
}
