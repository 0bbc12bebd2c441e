package connector

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// written places the options at positions 10, 20 and so on.
func written(options ...string) (list []statement.Option) {
	for i, option := range options {
		key, value, _ := strings.Cut(option, "=")
		list = append(list, statement.Option{Key: key, Value: value, Pos: 10 * (i + 1)})
	}
	return list
}

// binaryCopy encodes lines of values with commas between them, and no trailer. An empty value is NULL.
func binaryCopy(t testing.TB, table *catalog.Table, lines string) string {
	data := []byte(binaryHeader)
	for line := range strings.Lines(lines) {
		fields := strings.Split(strings.TrimSpace(line), ",")
		data = binary.BigEndian.AppendUint16(data, uint16(len(fields)))
		for i, field := range fields {
			if field == "" {
				data = append(data, "\xff\xff\xff\xff"...)
				continue
			}
			value := types.AppendBinary(nil, table.Columns[i].Type, must(types.Parse(table.Columns[i].Type, field))(t))
			data = append(binary.BigEndian.AppendUint32(data, uint32(len(value))), value...)
		}
	}
	return string(data)
}

func copyRows(t *testing.T, table *catalog.Table, in io.Reader, options ...string) (rows []string, _ error) {
	reader, err := NewCopyReader(in, table, written(options...), types.Zone{})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for {
		b, err := reader.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, showRows(b)...)
	}
}

func TestCopy(t *testing.T) {
	table := newTable(t, "id int, s text")
	const csv, bin = "format=csv", "format=binary"
	for name, c := range map[string]struct{ options, data, rows, err string }{
		"text":                 {data: "1\ta\n\\N\t\\N\n3\t", rows: "1|a;NULL|NULL;3|"},
		"escapes":              {data: "1\t\\t\\\\N\\101\\x41\\xz\\q\\\n\\\t\n", rows: "1|\t\\NAAxzq\n\t"},
		"crlf":                 {data: "1\ta\r\n2\tb\r\n", rows: "1|a;2|b"},
		"byte order mark":      {data: "\uFEFF1\t\uFEFFa\n", rows: "1|\uFEFFa"},
		"marked header":        {options: csv + " header=match", data: "\uFEFF\"id\",s\n1,a\n", rows: "1|a"},
		"end marker":           {data: "1\ta\n\\.\nignored\n", rows: "1|a"},
		"delimiter and null":   {options: "delimiter=| null=-", data: "-|\\-\n", rows: "NULL|-"},
		"latin1":               {options: "encoding=LATIN1", data: "1\t\xe9\x80\n", rows: "1|é\u0080"},
		"win1252":              {options: "encoding=WIN1252", data: "1\t\x80\n", rows: "1|€"},
		"csv":                  {options: csv, data: "1,\n2,\"\"\n3,\"a,\"\"b\"\"\n\"\n4,a\"b,\"c\n", rows: "1|NULL;2|;3|a,\"b\"\n;4|ab,c"},
		"csv escape":           {options: csv + " quote=' escape=\\", data: `1,'a\'b\\c\d'`, rows: `1|a'b\c\d`},
		"csv marker":           {options: csv, data: "1,\\.\n\\.\n2,b\n", rows: `1|\.`},
		"header":               {options: csv + " header=true", data: "x\n1,a\n", rows: "1|a"},
		"header match":         {options: csv + " header=match", data: "id,s\n1,a\n", rows: "1|a"},
		"force null":           {options: csv + " force_null=id force_not_null=s", data: "\"\",\n", rows: "NULL|"},
		"binary":               {options: bin, data: binaryCopy(t, table, "1,a\n,\n") + "\xff\xff", rows: "1|a;NULL|NULL"},
		"binary, no trailer":   {options: bin, data: binaryCopy(t, table, "1,a\n"), rows: "1|a"},
		"bad value":            {data: "1\ta\nx\tb\n", err: `22P02 invalid input syntax for type integer: "x" | COPY t, line 2, column id: "x"`},
		"extra data":           {data: "1\ta\tb\n", err: "22P04 extra data after last expected column | COPY t, line 1"},
		"missing data":         {data: "1\n", err: `22P04 missing data for column "s"`},
		"mixed line ends":      {data: "1\ta\n2\tb\r\n", err: "22P04 literal carriage return found in data | COPY t, line 2"},
		"corrupt marker":       {data: "\\.x\n", err: "22P04 end-of-copy marker corrupt"},
		"invalid utf-8":        {data: "1\t\xff\n", err: "22021 invalid byte sequence"},
		"escaped nul":          {data: "1\t\\0\n", err: "22021 invalid byte sequence"},
		"other encoding":       {data: "1\tZo\xeb\n", err: "ENCODING 'WIN1252'"},
		"blank line":           {options: csv, data: "1,a\n\n", err: "Remove the blank line"},
		"semicolons":           {options: csv + " header=true", data: "id;s\n1;a,b\n", err: "DELIMITER ';'"},
		"unannounced header":   {options: csv, data: "ID,s\n1,a\n", err: "Add the option HEADER"},
		"other order":          {options: csv + " header=true", data: "s,id\na,1\n", err: "in the order of the header"},
		"title":                {options: csv + " header=true", data: "Report\nid,s\n1,a\n", err: "connector = 'file'"},
		"open quote":           {options: csv, data: "1,\"a\n", err: "22P04 unterminated CSV quoted field"},
		"header mismatch":      {options: csv + " header=match", data: "id,x\n", err: `22P04 column name mismatch in header line field 2: got "x", expected "s"`},
		"binary signature":     {options: bin, data: "1\ta\n", err: "22P04 COPY file signature not recognized"},
		"binary field count":   {options: bin, data: binaryCopy(t, table, "1\n"), err: "22P04 row field count is 1, expected 2"},
		"binary cut short":     {options: bin, data: binaryHeader + "\x00\x02\x00\x00\x00\x04\x00", err: "22P04 unexpected EOF in COPY data"},
		"binary value":         {options: bin, data: binaryHeader + "\x00\x02\x00\x00\x00\x01\x00", err: "line 1, column id"},
		"binary huge field":    {options: bin, data: binaryHeader + "\x00\x02\x7f\xff\xff\xff", err: "54000"},
		"binary after trailer": {options: bin, data: binaryHeader + "\xff\xffx", err: "22P04 received copy data after EOF marker"},
		"unknown option":       {options: "delimeter=,", err: `42601 option "delimeter" not recognized |  | Perhaps you meant "delimiter".`},
		"unknown format":       {options: "format=json", err: `22023 COPY format "json" not recognized`},
		"quote in text":        {options: "quote='", err: "0A000 COPY quote available only in CSV mode"},
		"long delimiter":       {options: "delimiter=ab", err: "0A000 COPY delimiter must be a single one-byte character"},
		"letter delimiter":     {options: "delimiter=a", err: `22023 COPY delimiter cannot be "a"`},
		"binary delimiter":     {options: bin + " delimiter=,", err: "42601 cannot specify DELIMITER in BINARY mode"},
		"force unknown":        {options: csv + " force_null=x", err: `42703 FORCE_NULL column "x" not referenced by COPY`},
	} {
		t.Run(name, func(t *testing.T) {
			for _, in := range []io.Reader{strings.NewReader(c.data), iotest.OneByteReader(strings.NewReader(c.data))} {
				rows, err := copyRows(t, table, in, strings.Fields(c.options)...)
				if c.err != "" {
					wantError(t, err, c.err)
					continue
				}
				succeed(t, err)
				wantLines(t, rows, strings.Split(c.rows, ";")...)
			}
		})
	}
}

func TestCopyPassesOnTheClientsFailure(t *testing.T) {
	failure := errors.New("the client gave up")
	for _, data := range []string{"1\n2", "1\n\\.\n"} {
		if _, err := copyRows(t, newTable(t, "id int"), io.MultiReader(strings.NewReader(data), iotest.ErrReader(failure))); !errors.Is(err, failure) {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestCopyOfManyRowsAndLongOnes(t *testing.T) {
	table := newTable(t, "s text")
	if rows := must(copyRows(t, table, strings.NewReader(strings.Repeat("row\n", 50_000))))(t); len(rows) != 50_000 {
		t.Errorf("got %d rows", len(rows))
	}
	_, err := copyRows(t, table, strings.NewReader(strings.Repeat("x", format.MaxRecordBytes)))
	wantError(t, err, "54000", "16 MiB")
}
