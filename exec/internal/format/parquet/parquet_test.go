package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// readFrom returns a line for each row, and after those of each batch one for each bad record.
func readFrom(data []byte, table *catalog.Table, from int64) (lines []string, _ error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)), table)
	if err != nil {
		return nil, err
	}
	r := f.NewReader(formattest.All(table), format.Spelling{}, from)
	defer r.Close()
	for _, end := f.RowGroups(); from < end; {
		rows, bad, err := r.Read(int(min(end-from, 32)))
		if err != nil {
			return nil, err
		}
		lines, from = append(lines, formattest.Lines(rows)...), from+int64(rows.Len+len(bad))
		for _, record := range bad {
			lines = append(lines, fmt.Sprintf("bad %d %s %s", record.Position, record.Err.Code, record.Raw))
		}
	}
	return lines, nil
}

func rowsTable(t *testing.T) *catalog.Table {
	return formattest.Table(t, "n integer", "f double precision", "s text", "b boolean", "l integer[]")
}

func TestEncodingsAndCodecsOfOtherWriters(t *testing.T) {
	var want []string
	for i := range 120 {
		fields := []string{fmt.Sprint(i * i), fmt.Sprint(float64(i) / 4), fmt.Sprint("name ", i%9), "tff"[i%3:][:1], []string{"{}", "{0}", "{0,1}", "{0,1,2}"}[i%4]}
		for column, period := range []int{7, 5, 11, 13, 6} {
			if i%period == 0 {
				fields[column] = "∅"
			}
		}
		want = append(want, strings.Join(fields, "|"))
	}
	for _, name := range strings.Fields("plain snappy gzip-v2 brotli lz4-delta zstd-split duckdb duckdb-v2") {
		data := sample(t, "rows/"+name+".parquet")
		for from := range len(want) {
			if got, err := readFrom(data, rowsTable(t), int64(from)); !slices.Equal(got, want[from:]) {
				t.Errorf("%s from row %d: got %.300q, %v", name, from, strings.Join(got, "; "), err)
				break
			}
		}
	}
}

func TestTypesOfOtherWriters(t *testing.T) {
	const timestamp = " timestamp without time zone"
	for files, columns := range map[string]map[string]string{
		"types types-old": {
			"i8 smallint": "-128", "i8 text": "-128", "i8 numeric(5,1)": "-128.0", "u32 bigint": "4294967295", "u32 integer": "bad 0 22003 {}",
			"u64 numeric": "18446744073709551615", "u64 bigint": "bad 0 22003 {}", "u32" + timestamp: "bad 0 22007 {}",
			"f16 real": "1.5", "f32 real": "0.1", "f32 numeric": "0.1", "f64 double precision": "-Infinity", "f16 integer": "bad 0 22P02 {}", "flag boolean": "t",
			"small numeric": "-1.50", "small double precision": "-1.5", "large numeric(38,3)": "-123456789012345678901234567890.120", "large numeric(9,2)": "bad 0 22003 {}",
			"day date": "1969-12-31", "day" + timestamp: "1969-12-31 00:00:00", "clock time without time zone": "01:02:03.004", "fine time without time zone": "01:02:03.000004",
			"ms" + timestamp: "1969-12-31 23:59:58.123", "ns timestamp(1) with time zone": "1969-12-31 23:59:58.1+00", "ms date": "1969-12-31",
			"full_name text": "Zoë", "full_name character varying(2)": "bad 0 22001 {}", "raw bytea": `\x00ff`, "raw text": "bad 0 22021 {}", "nothing text": "∅",
			"list bigint[]": "{1,NULL}", "list text": "[1,null]", "grid jsonb": "[[1], [], null, [2, 3]]", "map jsonb": `{"1": "x", "2": null}`,
			"item jsonb": `{"a": null, "b": [{"c": "2026-03-04"}, null]}`, "item integer": "bad 0 22P02 {}",
		},
		"duckdb": {
			"id uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "id text": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "span interval": "1 year 2 mons 2 days 00:00:03.004",
			"doc jsonb": `{"a": [1]}`, "choice text": "b", "amount numeric": "-12.345", "ts" + timestamp: "2026-03-04 05:06:07.000008",
			"item jsonb": `{"doc": [true], "list": ["x"]}`,
		},
	} {
		for _, name := range strings.Fields(files) {
			data := sample(t, name+".parquet")
			for column, value := range columns {
				want := []string{value, "∅"}
				if name == "duckdb" {
					want = want[:1]
				}
				got, err := readFrom(data, formattest.Table(t, column), 0)
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("%s, %s: got %q, %v; want %q", name, column, got, err, want)
				}
			}
		}
	}
}

func TestColumnsThatAreMissingOrNull(t *testing.T) {
	data, table := sample(t, "rows/plain.parquet"), formattest.Table(t, "other text", "s text", "n integer")
	table.Columns[2].NotNull = true
	if got, err := readFrom(data, table, 118); !slices.Equal(got, []string{"∅|name 1|13924", `bad 119 23502 {"s":"name 2"}`}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := readFrom(data, formattest.Table(t, "other text"), 0); err == nil || sql.AsError(err).Detail != "The file has n, f, s, b, l." {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheColumnsThatAreReadAreDecoded(t *testing.T) {
	data := sample(t, "rows/snappy.parquet")
	data[bytes.Index(data, []byte("name"))] ^= 1
	if _, err := readFrom(data, rowsTable(t), 0); err == nil || sql.AsError(err).Code != sql.DataCorrupted {
		t.Errorf("a page with a wrong checksum gives %v", err)
	}
	if got, err := readFrom(data, formattest.Table(t, "n integer"), 0); len(got) != 120 {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(1, 0)), 0
	for _, name := range []string{"plain", "lz4-delta", "zstd-split", "duckdb"} {
		whole := sample(t, "rows/"+name+".parquet")
		for range 200 {
			data := bytes.Clone(whole)
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			if _, err := readFrom(data, rowsTable(t), 0); err != nil {
				if refused++; sql.AsError(err).Code != sql.DataCorrupted {
					t.Errorf("%s: got %v", name, err)
				}
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestManyRowsReadBack(t *testing.T) {
	table, few := formattest.Awkward(t)
	rows := few.Clone()
	for rows.Len < 3*rowsAtOnce {
		rows.Append(few)
	}
	data, err := Encode(table, formattest.All(table), rows, "gzip")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := readFrom(data, table, 5); !slices.Equal(got, formattest.Lines(rows)[5:]) {
		t.Errorf("got %d other rows, %v", len(got), err)
	}
}
