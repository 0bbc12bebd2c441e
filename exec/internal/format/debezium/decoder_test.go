package debezium

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// decode shows each row after its message's index and its sign.
func decode(t *testing.T, decimals Decimals, unit time.Duration, table *catalog.Table, texts ...string) []string {
	decoder, err := NewDecoder(decimals, format.Spelling{EpochUnit: unit}, table, formattest.All(table))
	if err != nil {
		t.Fatal(err)
	}
	var messages [][]byte
	for _, text := range texts {
		messages = append(messages, []byte(text))
	}
	rows, bad, err := decoder.Decode(t.Context(), messages)
	if err != nil {
		t.Fatal(err)
	}
	lines := formattest.Lines(rows)
	for i := range lines {
		lines[i] = fmt.Sprintf("%d %+d %s", rows.Positions[i], rows.Weights[i], lines[i])
	}
	for _, record := range bad {
		lines = append(lines, fmt.Sprintf("%d bad %s", record.Position, record.Err.Message))
	}
	return lines
}

func TestEvents(t *testing.T) {
	table := formattest.Table(t, "id integer", "name text")
	events := []string{
		`{"before":null,"after":{"id":1,"name":"a","extra":[1]},"source":{"schema":"public"},"op":"r"}`,
		"{\n \"schema\": null,\n \"payload\": {\"op\": \"u\", \"before\": {\"id\": 1, \"name\": \"a\"},\n \"after\": {\"ID\": 2, \"name\": \"b\"}}\n}",
		`{"before":null,"after":{"id":2,"name":"c"},"op":"u"}`,
		`{"before":{"id":2,"name":""},"after":null,"op":"d"}`,
		`{"schema":null,"payload":null}`,
		`{"op":"m","message":{}}`,
		`{"op":"t"}`,
		`{"id":1,"payload":"x"}`,
		`{"id":1,"kind":"payload"}`,
		`{"op":"c","after":{"id":3}}]`,
		`{"op":"c","after":{"other":3}}`,
		`{"op":"c","after":{"id":3,"name":"__debezium_unavailable_value"}}`,
	}
	faults := []string{
		"6 bad a TRUNCATE in a Debezium topic is not supported",
		"7 bad invalid JSON: the message is not one whole object",
		`8 bad the message is not a Debezium event: its "op" is not c, r, u or d`,
		"9 bad invalid JSON: the message is not one whole object",
		"10 bad none of the declared columns was found",
		`11 bad column "name": Debezium left out a large value that did not change`,
	}
	unkeyed := append([]string{"0 +1 1|a", "1 -1 1|a", "1 +1 2|b", "3 -1 2|", `2 bad the Debezium event has no row in "before"`}, faults...)
	keyed := append([]string{"0 +1 1|a", "1 -1 1|∅", "1 +1 2|b", "2 +1 2|c", "3 -1 2|∅"}, faults...)
	for _, want := range [][]string{unkeyed, keyed} {
		if got := decode(t, "", 0, table, events...); !slices.Equal(got, want) {
			t.Errorf("with key %v: got\n%s\nwant\n%s", table.Key, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		table.Key = []int{0}
	}
}

func TestValues(t *testing.T) {
	const (
		timestamp = "timestamp without time zone"
		timeOfDay = "time without time zone"
		decimal   = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"10"}`
	)
	named := func(name string) string { return `"type":"int64","name":"io.debezium.` + name + `"` }
	for _, c := range []struct {
		column, schema, value, want, fault string
		decimals                           Decimals
		unit                               time.Duration
	}{
		{column: "date", schema: named("time.Date"), value: "20516", want: "2026-03-04"},
		{column: "date", value: "-1", want: "1969-12-31"},
		{column: timestamp, schema: named("time.Timestamp"), value: "1772600767008", want: "2026-03-04 05:06:07.008"},
		{column: timestamp, schema: named("time.MicroTimestamp"), value: "1772600767000008", unit: time.Second, want: "2026-03-04 05:06:07.000008"},
		{column: timestamp, schema: named("time.NanoTimestamp"), value: "-1", want: "1969-12-31 23:59:59.999999"},
		{column: timestamp, value: `"2026-03-04T07:06:07+02:00"`, want: "2026-03-04 05:06:07"},
		{column: timestamp, value: "1772600767008", fault: "ambiguous without the option epoch_unit"},
		{column: timestamp, value: "1772600767008", unit: time.Millisecond, want: "2026-03-04 05:06:07.008"},
		{column: timeOfDay, schema: named("time.MicroTime"), value: "3723000004", want: "01:02:03.000004"},
		{column: timeOfDay, value: "3723004", fault: "ambiguous without the option epoch_unit"},
		{column: timeOfDay, value: "3723004", unit: time.Millisecond, want: "01:02:03.004"},
		{column: "interval", schema: named("time.MicroDuration"), value: "1500000", want: "00:00:01.5"},
		{column: "numeric", schema: decimal, value: `"BOI="`, want: "12.50"},
		{column: "double precision", schema: decimal, value: `"+x4="`, want: "-12.5"},
		{column: "numeric", schema: decimal, value: "12.5", want: "12.5"},
		{column: "numeric", schema: `"type":"string"`, value: `"1234"`, want: "1234"},
		{column: "numeric", value: `{"scale":3,"value":"BOI="}`, want: "1.250"},
		{column: "numeric(10,2)", value: `"12.5"`, want: "12.50"},
		{column: "numeric(10,2)", value: `"1234"`, fault: "ambiguous without the option decimal_handling_mode"},
		{column: "numeric(10,2)", value: `"1234"`, decimals: String, want: "1234.00"},
		{column: "numeric(10,2)", value: `"1234"`, decimals: Precise, want: "-26588.24"},
		{column: "numeric", value: `"BOI="`, decimals: Precise, fault: "has no scale"},
		{column: "bytea", value: `"AP8="`, want: `\x00ff`},
		{column: "jsonb", value: `"{\"a\":1}"`, want: `{"a": 1}`},
		{column: "numeric[]", schema: `"type":"array","items":{` + decimal + `}`, value: `["BOI=", null]`, want: "{12.50,NULL}"},
	} {
		event := `{"op":"c","after":{"v":` + c.value + `}}`
		if c.schema != "" {
			event = `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",` + c.schema + `}]}]},"payload":` + event + `}`
		}
		got := decode(t, c.decimals, c.unit, formattest.Table(t, "v "+c.column), event)
		if len(got) != 1 || c.fault == "" && got[0] != "0 +1 "+c.want || !strings.HasSuffix(got[0], c.fault) {
			t.Errorf("%s as %s: got %q, want %q", event, c.column, got, c.want+c.fault)
		}
	}
}
