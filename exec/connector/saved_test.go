package connector

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

const (
	orderColumns = "id int, full_name text, amount numeric(10,2), ts timestamp"
	orderHeader  = "id,full_name,amount,ts\n"
	orderRecords = "1,Zoë,1234.5,2026-03-04 05:06:07\n2,,-2,\n"
	orderCSV     = orderHeader + orderRecords
	orderJSON    = `{"id":1,"full_name":"Zoë","amount":1234.5,"ts":"2026-03-04 05:06:07"}` + "\n" + `{"id":2,"full_name":null,"amount":-2,"ts":null}` + "\n"
)

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

func encoded(t *testing.T, charset encoding.Encoding, text string) string {
	return must(charset.NewEncoder().String(text))(t)
}

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	type variant struct{ content, options string }
	variants := map[string]variant{
		"semicolons.csv":      {content: replaced(orderCSV, ",", ";")},
		"tabs.tsv":            {content: replaced(orderCSV, ",", "\t")},
		"pipes.csv":           {content: replaced(orderCSV, ",", "|")},
		"colon.csv":           {replaced(orderCSV, ",", "~"), "delimiter=~"},
		"title.csv":           {content: "Orders by \"id\n\nExported:,2026-03-05,,\nid\n" + orderCSV},
		"sep line.csv":        {content: "sep=;\n" + replaced(orderCSV, ",", ";")},
		"header spelling.csv": {content: ` ID ,"Full Name", Amount,TS ` + "\n" + orderRecords},
		"header order.csv":    {content: "ts,note,amount,full_name,id\n2026-03-04T05:06:07Z,x,1234.50,Zoë,1\n,y,-2,,2\n"},
		"all quoted.csv":      {content: `"id","full_name","amount","ts"` + "\n" + `"1","Zoë","1234.5","2026-03-04 05:06:07"` + "\n" + `"2",,"-2",""`},
		"typed spaces.csv":    {content: replaced(orderCSV, ",", ", ", "Zoë", `"Zoë"`)},
		"some spaces.csv":     {content: replaced(orderCSV, ",1234.5", `,"1234.5"`, ",", ", ")},
		"french.csv":          {replaced(orderCSV, ",", ";", "1234.5", "1234,5", "-2", "\u22122"), "decimal_separator=,"},
		"empty rows.csv":      {content: ",,,\n" + orderCSV + ",,,\n , ,,\n"},
		"last delimiter.csv":  {content: replaced(orderCSV, "\n", ",\n")},
		"joined.csv":          {content: replaced(orderCSV, "\n2", "\n\uFEFF"+orderHeader+"2")},
		"no header.csv":       {orderRecords, "header=false"},
		"no header.tsv":       {replaced(orderRecords, ",", "\t"), "header=false"},
		"null word.csv":       {replaced(orderCSV, ",,-2,", ",NA,-2,NA"), "null=NA"},
		"ragged.csv":          {replaced(orderCSV, "07\n", "07,,\n", "-2,", "-2"), "ragged_rows=true"},
		"whole floats.csv":    {content: replaced(orderCSV, "\n1,", "\n1.0,")},
		"german.csv":          {replaced(orderCSV, ",", ";", "1234.5", "1.234,5", "2026-03-04", "04.03.2026"), "decimal_separator=, thousands_separator=. date_order=dmy"},
		"american.csv":        {replaced(orderCSV, "1234.5", `"1,234.5"`, "2026-03-04 05:06:07", "3/4/2026 5:06:07 AM"), "thousands_separator=, date_order=mdy"},
		"keys.json":           {content: replaced(orderJSON, `"id"`, `" ID "`, "full_name", "Full-Name")},
		"exact key wins.json": {content: replaced(orderJSON, `"id":1`, `"ID":8,"id":1,"Id":9`)},
		"key order.ndjson":    {content: `{"ts":"2026-03-04T07:06:07+02:00","x":[{"id":9}],"amount":"1234.50","full_name":"Zo\u00eb","id":"1"}` + "\n" + `{ "amount": -2e0, "id": 2.0 }`},
		"epoch.jsonl":         {replaced(orderJSON, `"2026-03-04 05:06:07"`, "1772600767000"), "epoch_unit=milliseconds"},
		"any name.log":        {orderJSON, "format=json"},
	}
	for extension, clean := range map[string]string{".csv": orderCSV, ".json": orderJSON} {
		for name, v := range map[string]variant{
			"clean":            {content: clean},
			"bom":              {content: format.ByteOrderMark + clean},
			"crlf":             {content: replaced(clean, "\n", "\r\n")},
			"doubled cr":       {content: replaced(clean, "\n", "\r\r\n")},
			"cr":               {content: replaced(clean, "\n", "\r")},
			"blank lines":      {content: "\n" + replaced(clean, "\n", "\n\n \r\n")},
			"no final newline": {content: strings.TrimSpace(clean)},
			"offset":           {content: replaced(clean, " 05:06:07", "T00:06:07-0500")},
			"utf-16 with bom":  {content: encoded(t, utf16LE, replaced(clean, "\n", "\r\n"))},
			"utf-16be":         {encoded(t, utf16BE, strings.TrimSpace(clean)), "encoding=utf-16be"},
			"windows-1252":     {encoded(t, charmap.Windows1252, clean), "encoding=latin1"},
		} {
			variants[name+extension] = v
		}
	}
	for name, v := range variants {
		t.Run(name, func(t *testing.T) {
			options := strings.Fields(v.options)
			following := slices.Concat(options, []string{"follow=true", "last_line_after=1 hour"})
			packedFollower := follow(t, fileTable(t, name+".gz", gzipped(t, v.content), orderColumns, following...))

			// The file grows in pieces that end anywhere, and at last has been quiet for long.
			growing := fileTable(t, name, "", orderColumns, following...)
			follower := follow(t, growing)
			for piece := range slices.Chunk([]byte(v.content), 3) {
				appendFile(t, growing.Options["path"], string(piece))
				succeed(t, follower.catchUp())
			}
			age(t, growing.Options["path"], 2*time.Hour)
			succeed(t, errors.Join(follower.catchUp(), packedFollower.catchUp()))

			for way, got := range map[string]result{
				"plain":    readTable(t, fileTable(t, name, v.content, orderColumns, options...)),
				"gzip":     readTable(t, fileTable(t, name+".gz", gzipped(t, v.content), orderColumns, options...)),
				"zstd":     readTable(t, fileTable(t, name+".zst", zstdPacked(t, v.content), orderColumns, options...)),
				"followed": follower.result, "followed gzip": packedFollower.result,
			} {
				if want := []string{"1|Zoë|1234.50|2026-03-04 05:06:07", "2|NULL|-2.00|NULL"}; !slices.Equal(got.rows, want) {
					t.Errorf("%s: got %q", way, got.rows)
				}
				for _, bad := range got.bad {
					t.Errorf("%s: rejected %q: %s", way, bad.Raw, describe(bad.Err))
				}
			}
		})
	}
}

func TestValuesInFiles(t *testing.T) {
	for _, c := range []struct{ name, columns, content, options, want string }{
		{"quoted.csv", "a text, b text", "a,b\r\n\"x\r\n\"\"y\"\",\",\"\"\r\n5\" disk, z\r\n", "", "x\r\n\"y\",|;5\" disk| z"},
		{"no quotes.csv", "a text, b text", "a,b\n\"x,y\"\n", "quote=", `"x|y"`},
		{"one column.csv", "a text", "Title\na\na\n\"\"\n", "", "a;"},
		{"missing column.csv", "a int, b int", "a\n1\n", "", "1|NULL"},
		{"shift-jis.csv", "a text, b text", encoded(t, japanese.ShiftJIS, "a|b\nポ表|本\n"), "encoding=shift_jis", "ポ表|本"},
		{"halves like line ends.csv", "č text, Ċ text", encoded(t, utf16LE, "č,Ċ\r\n\"a\r\nĊ\",č\r\n"), "", "a\r\nĊ|č"},
		{"nested.json", "a text, b text, c text", `{"a":{"k": [1, "\n"]},"b":1.50,"c":true}`, "", `{"k": [1, "\n"]}|1.50|true`},
		{"types.json", "a bool, b real, c interval, d date, e timestamptz, f bigint",
			`{"a":"yes","b":0.1,"c":"90 min","d":20260304,"e":"2026-03-04 05:06:07.1234567 Europe/Paris","f":-9223372036854775808}`,
			"", "t|0.1|01:30:00|2026-03-04|2026-03-04 04:06:07.123457+00|-9223372036854775808"},
		{"numbers keep their point.json", "a float8, b float8", `{"a":1.5,"b":"1,5"}`, "decimal_separator=,", "1.5|1.5"},
		{"short years.csv", "a date, b timestamp", "a,b\n3/4/69,3/4/70 5:06 PM\n", "date_order=mdy", "2069-03-04|1970-03-04 17:06:00"},
		{"logged times.json", "a timestamp, b timestamp", `{"a":"2026-03-04 05:06:07,123","b":"2026-03-04T05:06:07+01:00[Europe/Paris]"}`,
			"", "2026-03-04 05:06:07.123|2026-03-04 04:06:07"},
		{"epochs.json", "a timestamp, b date", `{"a":-1.5,"b":"86400"}`, "epoch_unit=seconds", "1969-12-31 23:59:58.5|1970-01-02"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantLines(t, readTable(t, fileTable(t, c.name, c.content, c.columns, strings.Fields(c.options)...)).rows, strings.Split(c.want, ";")...)
		})
	}
}

func TestBadRecords(t *testing.T) {
	const first, last = "1,a,1,\n", "2,b,2,\n"
	for _, c := range []struct{ record, options, want string }{
		{record: "x,a,1,", want: `22P02 column "id": invalid input syntax for type integer: "x" | Line 3 of`},
		{record: ",a,1,", want: `23502 null value in column "id"`},
		{record: "1.5,a,1,", want: `invalid input syntax for type integer: "1.5"`},
		{record: "1.000,a,1,", want: "thousands_separator"},
		{record: "9999999999,a,1,", want: `22003 column "id": value "9999999999" is out of range`},
		{record: "1,a,123456789012,", want: `column "amount": numeric field overflow in "123456789012"`},
		{record: `1,a,"1,5",`, want: `the number "1,5" cannot be read without the right options decimal_separator`},
		{record: `1,a,"1,5",`, options: "thousands_separator=,", want: "decimal_separator"},
		{record: "1,a,1.234,", options: "decimal_separator=,", want: "thousands_separator"},
		{record: "1,a,1,03/04/2026", want: `column "ts": the date "03/04/2026" is ambiguous without the option date_order`},
		{record: "1,a,1,03/04/26", want: "ambiguous without the option date_order"},
		{record: "1,a,1,13/04/2026", options: "date_order=mdy", want: `22008 column "ts": invalid date or time "13/04/2026"`},
		{record: "1,a,1,1772600767", want: "ambiguous without the option epoch_unit"},
		{record: "1,a,1,1772600767000000", options: "epoch_unit=seconds", want: "or the option epoch_unit"},
		{record: "1,a,1,2026-02-30 00:00:00", want: "22008"},
		{record: "1,Zo\xeb,1,", want: `in "Zo\xeb"; a file that is not UTF-8 needs the option encoding`},
		{record: "1,a\x00,1,", want: `22021 column "full_name"`},
		{record: "1,a,1", want: "22P04 the record has 3 fields, but 4 were expected"},
		{record: "1,a,b,1,", want: "the record has 5 fields"},
		{record: "1,a,1,,x", options: "ragged_rows=true", want: "the record has 5 fields"},
		{record: `1,"a"b,1,`, want: "a quoted field is not closed"},
		{record: `1,"a,1,`, want: "a quoted field is not closed"},
		{record: `{"id":1,"ts":20260304}`, want: "epoch_unit"},
		{record: `{"id":{"a":1}}`, want: `invalid input syntax for type integer: "{"a":1}"`},
		{record: `{"id":1,"full_name":"\u0000"}`, want: "22021"},
		{record: `{"full_name":"a"}`, want: "23502"},
		{record: `{"id":1,"other":01}`, want: "22P02 invalid JSON: invalid character '1'"},
		{record: `{"id":1,"full_name":"cut`, want: "invalid JSON: unexpected end"},
		{record: `{"id":1}{"id":1}`, want: "invalid JSON"},
	} {
		t.Run(c.record, func(t *testing.T) {
			name, before, after := "f.csv", orderHeader+first, last
			if c.record[0] == '{' {
				name, before, after = "f.json", "\n"+`{"id":1,"full_name":"a","amount":1}`+"\n", `{"id":2,"full_name":"b","amount":2}`
			}
			got := readTable(t, fileTable(t, name, before+c.record+"\r\n"+after, replaced(orderColumns, "int", "int!"), strings.Fields(c.options)...))
			wantLines(t, got.rows, "1|a|1.00|NULL", "2|b|2.00|NULL")
			if len(got.bad) != 1 || got.bad[0].Position != int64(len(before)) || got.bad[0].Raw != format.Printable(c.record, 100) || got.bad[0].Err.Hint == "" {
				t.Fatalf("got %+v", got.bad)
			}
			wantError(t, got.bad[0].Err, c.want, "Line 3 of")
		})
	}
}

func TestOnlyColumnsThatAreReadCanFail(t *testing.T) {
	table := fileTable(t, "f.json", `{"a":"x","b":1}`+"\n"+`{"b":2}`+"\n"+`{"a":x,"b":3}`, "a int!, b int")
	if got := readTable(t, table, 1); len(got.bad) != 1 {
		t.Errorf("got %+v, want only the malformed line", got.bad)
	} else {
		wantLines(t, got.rows, "1", "2")
	}
	wantLines(t, readTable(t, table, []int{}...).rows, "", "")
}

func TestFilesThatAreRefusedWhole(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"other keys.json":     {`{"x":1}`, `42703 cannot read file`},
		"csv.json":            {orderCSV, "none of the declared columns was found"},
		"json.csv":            {orderJSON, "none of the declared columns was found"},
		"no header.csv":       {orderRecords, "header = false"},
		"a value named.csv":   {orderRecords + "3,id,1,\n" + orderRecords, "header = false"},
		"named twice.csv":     {"id,ts,id\n1,,2\n", `42702`},
		"array.json":          {`[{"id":1},{"id":2}]`, "it is a JSON array"},
		"long array.json":     {"[\n" + strings.Repeat(`{"id":1},`+"\n", 30_000) + `{"id":2}` + "\n]", "it is a JSON array"},
		"pretty.json":         {"{\n  \"id\": 1\n}\n{\n  \"id\": 2\n}\n", "it is pretty-printed JSON"},
		"utf-16 no mark.csv":  {encoded(t, utf16BE, orderCSV), "needs the option encoding"},
		"packed.csv.gz":       {"\x1f\x8b\x08\x00", "is cut short"},
		"packed.json":         {"\x28\xb5\x2f\xfd", "is cut short"},
		"damaged.csv.gz":      {replaced(gzipped(t, orderCSV), "\x08", "\x09"), "is damaged"},
		"other keys.json.zst": {zstdPacked(t, `{"x":1}`), "42703"},
		"packed.csv":          {"\xfd7zXZ\x00", "0A000 reading the xz-compressed file"},
		"text.parquet":        {orderCSV, "not a Parquet file"},
		"unknown.txt":         {orderCSV, "does not tell its format"},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, Check(fileTable(t, name, c.content, orderColumns), nil), c.want, name)
		})
	}
}
