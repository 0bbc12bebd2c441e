package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Text columns show each value as the decoder found it. The column "unread" is declared, but never read.
var textTable = &catalog.Table{Name: "t", Columns: []catalog.Column{
	{Name: "a", Type: types.Of(types.Text)},
	{Name: "b", Type: types.Of(types.Text)},
	{Name: "a_key_longer_than_two_words", Type: types.Of(types.Text)},
	{Name: "unread", Type: types.Of(types.Int8)},
}}

const readColumns = 3

func padded(text string) []byte {
	return append([]byte(text), bytes.Repeat([]byte(`"`), format.Padding)...)[:len(text)]
}

// decodeAll returns the row, or "bad", at each position.
func decodeAll(text string) (map[int64]string, *Decoder) { return decodeFrom(shapes{}, text) }

func decodeFrom(known shapes, text string) (map[int64]string, *Decoder) {
	out := format.NewBuilder(textTable, []int{0, 1, 2}, format.Spelling{})
	out.Reset(len(text))
	d, data := NewDecoder(textTable, out), padded(text)
	d.shapes = known
	for at := 0; at < len(data); {
		at += d.Decode(data[at:], int64(at))
	}
	got := map[int64]string{}
	for row, position := range out.Batch.Positions {
		var values [readColumns]types.Value
		for i := range values {
			values[i] = out.Batch.Cols[i].Value(row)
		}
		got[position] = showRow(values)
	}
	for _, bad := range out.Bad {
		got[bad.Position] = "bad"
	}
	return got, d
}

func showRow(values [readColumns]types.Value) (row string) {
	for _, v := range values {
		if v.Null {
			row += " NULL"
		} else {
			row += fmt.Sprintf(" %q", v.Text)
		}
	}
	return row
}

// oracle reads one line with encoding/json. It returns "" for a blank line.
func oracle(t *testing.T, line string) string {
	line = strings.Trim(strings.TrimPrefix(line, format.ByteOrderMark), whitespace)
	if line == "" {
		return ""
	}
	if line[0] != '{' || !json.Valid([]byte(line)) {
		return "bad"
	}
	must := func(err error) {
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
	}
	raws, exactly, names := map[int]json.RawMessage{}, map[int]bool{}, format.NewNames(textTable)
	parser := json.NewDecoder(strings.NewReader(line))
	_, err := parser.Token()
	for must(err); parser.More(); {
		key, err := parser.Token()
		must(err)
		var raw json.RawMessage
		must(parser.Decode(&raw))
		if column, exact := names.Find([]byte(key.(string))); exact || !exactly[column] {
			raws[column], exactly[column] = raw, exact
		}
	}
	var values [readColumns]types.Value
	for i := range values {
		raw := raws[i]
		values[i] = types.Value{Null: raw == nil || string(raw) == "null", Text: string(raw)}
		if raw != nil && raw[0] == '"' {
			must(json.Unmarshal(raw, &values[i].Text))
		}
		if !utf8.Valid(raw) || strings.Contains(values[i].Text, "\x00") {
			return "bad"
		}
	}
	return showRow(values)
}

func compareWithOracle(t *testing.T, text string) {
	got, _ := decodeAll(text)
	if scanned, _ := decodeFrom(shapes{resting: len(text)}, text); !maps.Equal(scanned, got) {
		t.Errorf("without shapes the rows are %v, and with them %v", scanned, got)
	}
	position := int64(0)
	for line := range strings.Lines(text) {
		if want := oracle(t, line); got[position] != want {
			t.Fatalf("line %q at %d: got %s, want %s", line, position, got[position], want)
		}
		delete(got, position)
		position += int64(len(line))
	}
	if len(got) > 0 {
		t.Fatalf("records that start within a line: %v", got)
	}
}

var (
	sampleKeys   = []string{`"a"`, `"b"`, `"A"`, `" b "`, `"\u0061"`, `"unread"`, `"other"`, `""`, `"a_key_longer_than_two_words"`, `"a_key_longer_than_two_wordz"`}
	sampleValues = []string{
		`1`, `0`, `-0`, `12345678`, `1234567890123456789012`, `-7`, `1.50`, `1e5`, `1E-2`, `true`, `false`, `null`, `""`, `"x"`, `"é日本"`,
		`"a\"b"`, `"\\"`, `"\n\t\/"`, `"\u00e9"`, `"\ud83d\ude00"`, `"\ud83d"`, `"\u0000"`, "\"\xff\"", "\"\x7f\"", `"},"`,
		`"` + strings.Repeat("long ", 40) + `"`, `[]`, `{}`, `[1, "]", {"a": null}]`, `{"a":{"b":"}"}}`,
	}
	sampleFaults = []string{"", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "-", ".", "e", " ", "\t", "\r", "\n", "\x00", "\x80", "\xa0", "\x89", "E", "n", "null"}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// randomLines repeats a few shapes, so that most lines meet a path that an earlier one has taught.
func randomLines(random *rand.Rand) string {
	shapes := make([]string, 1+random.IntN(4))
	for i := range shapes {
		members := make([]string, random.IntN(5))
		for m := range members {
			members[m] = pick(random, sampleKeys) + pick(random, []string{":", ":", ": ", " : ", "\t:          "}) + "@"
		}
		shapes[i] = "{" + strings.Join(members, pick(random, []string{",", ", ", " \t,\t"})) + pick(random, []string{"}\n", "}\r\n", " } \n"})
	}
	var text strings.Builder
	for range 300 {
		line := pick(random, shapes)
		for strings.Contains(line, "@") {
			line = strings.Replace(line, "@", pick(random, sampleValues), 1)
		}
		if at := random.IntN(len(line) - 1); random.IntN(3) == 0 {
			line = line[:at] + pick(random, sampleFaults) + line[at+random.IntN(2):]
		}
		text.WriteString(line)
	}
	return text.String()
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compareWithOracle(t, randomLines(rand.New(rand.NewPCG(seed, 0)))) })
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, value := range slices.Concat(sampleValues, []string{`01`, `1.`, `-`, `nul`, `nullx`, `"open`, "[1,\n2]", `1 2`}) {
		f.Add(`{"a":1,"b":"x"}` + "\n" + `{"a":` + value + `,"b":` + value + `}`)
	}
	f.Add("{}\n{} {}\n\n\uFEFF{\"A\":1}\n[1]\n{\"a\":1,}")
	f.Fuzz(func(t *testing.T, text string) {
		// The second copy is read by the shapes of the first.
		compareWithOracle(t, strings.Repeat(text+"\n", 2))
	})
}

func TestKnownShapesNeedNoParser(t *testing.T) {
	_, d := decodeAll(`{"a":1,"b":"x"}` + "\n" + `{"b": 2}` + "\r\n")
	for _, value := range sampleValues {
		for _, line := range []string{`{"a":` + value + `,"b":` + value + "}\n", `{"b": ` + value + "}\r\n"} {
			data := padded(line)
			if d.stops = markStops(d.stops, data); d.match(data, 0) != len(line) {
				t.Errorf("%q did not match", line)
			}
		}
	}
}

func TestKeysInAnyOrderNeedNoParser(t *testing.T) {
	_, d := decodeAll("")
	for _, value := range sampleValues {
		for _, line := range []string{`{"b":` + value + `,"A":` + value + "}\n", "\t{ \"other\"  :\t" + value + " } \r\n"} {
			data := padded(line)
			if d.stops = markStops(d.stops, data); d.scan(data, 0) != len(line) {
				t.Errorf("%q was not scanned", line)
			}
		}
	}
}

func TestKeysThatShareAPlaceInTheMemoKeepTheirMeanings(t *testing.T) {
	table := &catalog.Table{}
	for i := range 1000 {
		table.Columns = append(table.Columns, catalog.Column{Name: strings.Repeat("k", i%16) + fmt.Sprint(i/16)})
	}
	var memo keyMemo
	names, random := format.NewNames(table), rand.New(rand.NewPCG(1, 0))
	for range 10_000 {
		want := random.IntN(len(table.Columns))
		if got, exact := memo.find(names, padded(table.Columns[want].Name)); got != want || !exact {
			t.Fatalf("%q means column %d, want %d", table.Columns[want].Name, got, want)
		}
	}
}

func TestShapesAreLearntAgainAfterARest(t *testing.T) {
	const line = `{"a":1}` + "\n"
	for lines, want := range map[int]bool{3: false, 4: true} {
		if _, d := decodeFrom(shapes{resting: 3}, strings.Repeat(line, lines)); (d.shapes.first != nil) != want {
			t.Errorf("after %d lines, having a shape is %v", lines, !want)
		}
	}
}

func TestChangingKeysKeepTheTreeSmall(t *testing.T) {
	var text strings.Builder
	for i := range 2 * relearnAfter {
		fmt.Fprintf(&text, `{"k%d":0,"k%d":0,"k%d":0,"a":%d}`+"\n", i%13, i%17, i, i)
	}
	compareWithOracle(t, text.String())
	lines := strings.SplitAfter(text.String(), "\n")
	if _, d := decodeAll(strings.Join(lines[:relearnAfter], "")); d.shapes.steps == 0 || d.shapes.steps > maxSteps {
		t.Errorf("the tree has %d steps", d.shapes.steps)
	}
	if _, d := decodeAll(text.String()); d.shapes.resting == 0 {
		t.Error("the decoder still tries shapes")
	}
}

func TestMarkStops(t *testing.T) {
	data := make([]byte, 256*blockBytes)
	for i := range data {
		data[i] = byte(i + i/256*(i%7))
	}
	for name, mark := range map[string]func(dst, data []byte){"blocks": markBlocks, "words": markWords} {
		stops := make([]byte, len(data)/8)
		mark(stops, data)
		for i, c := range data {
			if got, want := stops[i/8]>>(i%8)&1 == 1, c == '"' || c == '\\' || c < ' ' || c >= utf8.RuneSelf; got != want {
				t.Fatalf("%s: byte %#x at %d is marked %v", name, c, i, got)
			}
		}
	}
}

func BenchmarkMarkStops(b *testing.B) {
	data, stops := make([]byte, format.GroupBytes), make([]byte, format.GroupBytes/8)
	for name, mark := range map[string]func(dst, data []byte){"blocks": markBlocks, "words": markWords} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				mark(stops, data)
			}
		})
	}
}
