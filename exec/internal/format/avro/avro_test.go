package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig writes messages with the library's encoder, which shares no code with the decoder.
type rig struct {
	*testing.T
	fake     *srfake.Registry
	registry *Registry
	ids      int
}

func newRig(t *testing.T) *rig {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	return &rig{T: t, fake: fake, registry: NewRegistry(option.NewSet(map[string]string{"registry": fake.URL()}, nil))}
}

func (r *rig) header(schema sr.Schema) []byte {
	r.ids++
	r.fake.SeedSchema(fmt.Sprint("s", r.ids), 1, r.ids, schema)
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(r.ids))
}

func (r *rig) message(schema string, value any) []byte {
	return must(avro.MustParse(schema).AppendEncode(r.header(sr.Schema{Schema: schema}), value))
}

func record(fields string) string {
	return `{"type":"record","name":"r","namespace":"shop","fields":[` + fields + `]}`
}

func (r *rig) expect(table *catalog.Table, messages [][]byte, want ...string) {
	r.Helper()
	rows, bad, err := must(NewDecoder(r.registry, format.Spelling{}, table, formattest.All(table))).Decode(r.Context(), messages)
	if err != nil {
		r.Fatal(err)
	}
	got := formattest.Lines(rows)
	for _, record := range bad {
		got = append(got, fmt.Sprintf("bad %d: %s", record.Position, record.Err.Message))
	}
	if !slices.Equal(got, want) {
		r.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTypes(t *testing.T) {
	r := newRig(t)
	at := time.Date(1969, 12, 31, 23, 59, 58, 123456789, time.UTC)
	for _, c := range []struct {
		schema, column string
		value          any
		want           string
	}{
		{`"long"`, "bigint", int64(math.MinInt64), "-9223372036854775808"},
		{`"long"`, "integer", 1 << 40, `bad 0: column "v": value "1099511627776" is out of range for type integer`},
		{`"float"`, "real", float32(1.1), "1.1"},
		{`"double"`, "double precision", math.Inf(-1), "-Infinity"},
		{`"string"`, "text", "a\"\n\\é", "a\"\n\\é"},
		{`"string"`, "jsonb", `{"a":1}`, `{"a": 1}`},
		{`"bytes"`, "bytea", []byte{0, 255}, `\x00ff`},
		{`{"type":"enum","name":"e","symbols":["A","B"]}`, "text", "B", "B"},
		{`{"type":"int","logicalType":"date"}`, "date", -1, "1969-12-31"},
		{`{"type":"int","logicalType":"time-millis"}`, "time without time zone", 3_723_004, "01:02:03.004"},
		{`{"type":"long","logicalType":"timestamp-millis"}`, "timestamp without time zone", at, "1969-12-31 23:59:58.123"},
		{`{"type":"long","logicalType":"timestamp-millis"}`, "bigint", at, "-1877"},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, "timestamp with time zone", at, "1969-12-31 23:59:58.123456+00"},
		{`{"type":"long","logicalType":"timestamp-millis"}`, "timestamp without time zone", int64(1) << 62,
			"bad 0: invalid Avro message: 4611686018427387904 times 1ms is out of range for type timestamp with time zone"},
		{`"long"`, "timestamp without time zone", 5, `bad 0: column "v": the time "5" is ambiguous without the option epoch_unit`},
		{`{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}`, "numeric", big.NewRat(-5, 1000), "-0.005"},
		{`{"type":"fixed","name":"d","size":8,"logicalType":"decimal","precision":9,"scale":2}`, "text", big.NewRat(128, 1), "128.00"},
		{`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, "uuid", [16]byte{15: 1}, "00000000-0000-0000-0000-000000000001"},
		{`{"type":"fixed","name":"i","size":12,"logicalType":"duration"}`, "interval", avro.Duration{Months: 1, Days: 2, Milliseconds: 3}, "1 mon 2 days 00:00:00.003"},
		{`["null","int","string"]`, "text", "x", "x"},
		{`{"type":"array","items":["null","long"]}`, "bigint[]", []any{int64(1), nil}, "{1,NULL}"},
		{`{"type":"map","values":"string"}`, "jsonb", map[string]string{"a": "1"}, `{"a": "1"}`},
		{`["null","r"]`, "jsonb", map[string]any{"v": map[string]any{"v": nil}}, `{"v": {"v": null}}`},
	} {
		message := r.message(record(`{"name":"v","type":`+c.schema+`}`), map[string]any{"v": c.value})
		r.expect(formattest.Table(t, "v "+c.column), [][]byte{message}, c.want)
	}
}

func TestEvolution(t *testing.T) {
	r := newRig(t)
	r.expect(formattest.Table(t, "id bigint", "name text", "price numeric"), [][]byte{
		r.message(record(`{"name":"id","type":"int"},{"name":"name","type":"string"}`), map[string]any{"id": 1, "name": "a"}),
		r.message(record(`{"name":"tags","type":{"type":"array","items":"string"}},{"name":"price","type":"double"},{"name":"ID","type":"long"}`),
			map[string]any{"tags": []string{"x", "y"}, "price": 2.5, "ID": 2}),
		r.message(record(`{"name":"id","type":"long"},{"name":"title","aliases":["name"],"type":"string"}`), map[string]any{"id": 3, "title": "c"}),
		r.message(`["null",`+record(`{"name":"id","type":"long"}`)+`]`, map[string]any{"id": 4}),
		r.message(record(`{"name":"other","type":"long"}`), map[string]any{"other": 5}),
		r.message(`"string"`, "x"),
		nil, []byte(`{"id":1}`), {0, 0, 0, 9, 9, 0},
		r.header(sr.Schema{Schema: `{}`, Type: sr.TypeJSON}),
	}, "1|a|∅", "2|∅|2.5", "3|c|∅", "4|∅|∅",
		"bad 4: none of the declared columns was found in the Avro record r",
		"bad 5: the Avro value is a single string, but 3 columns are declared for it",
		"bad 7: the message does not start with a zero byte and a schema's id",
		"bad 8: the schema registry has no schema 2313",
		"bad 9: schema 7 is JSON, not Avro")
	r.expect(formattest.Table(t, "id text"), [][]byte{r.message(`"string"`, "a key")}, "a key")
}

func TestReferences(t *testing.T) {
	r := newRig(t)
	r.header(sr.Schema{Schema: `{"type":"record","name":"geo.point","fields":[{"name":"x","type":"int"},{"name":"y","type":"int"}]}`})
	header := r.header(sr.Schema{
		Schema:     record(`{"name":"a","type":"geo.point"},{"name":"b","type":"geo.point"}`),
		References: []sr.SchemaReference{{Name: "geo.point", Subject: "s1", Version: 1}},
	})
	table := formattest.Table(t, "a jsonb", "b jsonb")
	table.Columns[1].Type = must(types.RowOf(types.Field{Name: "y", Type: types.Of(types.Int8)}))
	r.expect(table, [][]byte{append(header, 2, 4, 6, 8)}, `{"x": 1, "y": 2}|(4)`)
}

func TestDamagedMessages(t *testing.T) {
	r := newRig(t)
	table := formattest.Table(t, "a text", "next jsonb")
	r.expect(table, [][]byte{
		binary.AppendVarint(r.header(sr.Schema{Schema: record(`{"name":"a","type":{"type":"array","items":"null"}}`)}), math.MaxInt64),
		append(r.header(sr.Schema{Schema: record(`{"name":"next","type":["null","r"]}`)}), slices.Repeat([]byte{2}, 5000)...),
		append(r.header(sr.Schema{Schema: record(`{"name":"a","type":"string"}`)}), 0, 0),
		// A block may give its size.
		append(r.header(sr.Schema{Schema: record(`{"name":"a","type":{"type":"array","items":"int"}}`)}), 3, 4, 2, 4, 2, 6, 0),
	}, "[1,2,3]|∅",
		"bad 0: invalid Avro message: it is larger than the limit of 16 MiB as JSON",
		"bad 1: invalid Avro message: it is nested more than 1000 deep",
		"bad 2: invalid Avro message: 1 bytes follow the value")

	whole := r.message(record(`{"name":"a","type":"string"},{"name":"next","type":{"type":"map","values":["double","boolean","bytes"]}}`),
		map[string]any{"a": "text", "next": map[string]any{"x": 1.5}})
	decoder, rng := must(NewDecoder(r.registry, format.Spelling{}, table, formattest.All(table))), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		damaged := slices.Clone(whole[:len(whole)-rng.IntN(3)])
		damaged[headerBytes+rng.IntN(len(damaged)-headerBytes)] = byte(rng.IntN(24) * (1 + 10*rng.IntN(2)))
		if rows, bad, err := decoder.Decode(t.Context(), [][]byte{damaged}); err != nil || rows.Len+len(bad) != 1 {
			t.Fatalf("%x gave neither one row nor one bad record: %v", damaged, err)
		}
	}
}

func TestTheLibraryReadsWhatIsWritten(t *testing.T) {
	r := newRig(t)
	table := formattest.Table(t, "id bigint", "price numeric(10,2)", "at timestamp with time zone", "tags text[]", "point text", "ok boolean")
	table.Columns[0].NotNull, table.Columns[4].Type = true, must(types.RowOf(types.Field{Name: "x", Type: types.Of(types.Float4)}))
	rows := batch.New(table.Types())
	for i, text := range []string{"-7", "-1.28", "2026-03-04 05:06:07.000008", "{a,NULL}", "(1.5)", "t"} {
		rows.Cols[i].AppendValue(must(types.Parse(rows.Cols[i].Type, text)))
	}
	message := must(must(NewEncoder(t.Context(), r.registry, "orders-value", table, formattest.All(table))).AppendRow(nil, rows, 0))
	registered, _ := r.fake.GetSchema("orders-value", 1)
	var value map[string]any
	rest := must(avro.MustParse(registered.Schema.Schema).Decode(message[headerBytes:], &value))
	const want = "map[at:2026-03-04 05:06:07.000008 +0000 UTC id:-7 ok:true point:map[x:1.5] price:-32/25 tags:[a <nil>]]"
	if got := fmt.Sprint(value); got != want || len(rest) > 0 || int(binary.BigEndian.Uint32(message[1:])) != registered.ID {
		t.Fatalf("%x is %s, want %s", message, got, want)
	}
}

func TestRegistryFaults(t *testing.T) {
	r := newRig(t)
	table := formattest.Table(t, "id bigint")
	message := r.message(`"long"`, 1)
	for status, want := range map[int]sql.Code{401: sql.InvalidAuthorization, 404: sql.InvalidParameterValue, 503: sql.UnableToConnect} {
		r.fake.ClearInterceptors()
		r.fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(status)
			return true
		})
		// None of these is the message's fault, so none may reject it.
		_, _, err := must(NewDecoder(r.registry, format.Spelling{}, table, []int{0})).Decode(t.Context(), [][]byte{message})
		if err == nil || sql.AsError(err).Code != want || driver.Passing(err) != (status == 503) {
			t.Errorf("status %d gave %v, want code %s", status, err, want)
		}
	}

	guarded := srfake.New(srfake.WithAuth("Basic YWRhOmh1bnRlcjI="))
	defer guarded.Close()
	for _, options := range []map[string]string{
		{"registry_user": "ada", "registry_password": "hunter2"},
		{"avro-confluent.basic-auth.credentials-source": "USER_INFO", "avro-confluent.basic-auth.user-info": "ada:hunter2"},
	} {
		options["registry"] = guarded.URL()
		o := option.NewSet(options, nil)
		if err := errors.Join(NewRegistry(o).Probe(t.Context()), o.Finish("kafka")); err != nil {
			t.Error(err)
		}
	}
}
