//go:build integration

package server_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server"
)

func TestProtocolCasesHoldOnPostgres(t *testing.T) {
	runProtocolCases(t, func(t *testing.T) string { return newPostgresSchema(t).URL() })
}

var wireSamples = map[string][]string{
	"bool": {"t", "f"}, "int2": {"-32768"}, "int4": {"2147483647"}, "int8": {"-9223372036854775808"},
	"float4": {"1.1", "NaN"}, "float8": {"-0", "1e-300", "-Infinity"}, "numeric": {"0.000", "-12345678901234567890.00012", "1e8"},
	"text": {"", `né "x" \`}, "varchar": {"NULL"}, "bytea": {`\x00ff`, ""}, "uuid": {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	"date": {"0001-01-01", "2026-03-04"}, "time": {"24:00", "01:02:03.000004"}, "timestamp": {"1999-12-31 23:59:59.999999"},
	"timestamptz": {"2026-07-01 12:00", "1900-01-01 00:00+05:30"}, "interval": {"-1 year 2 days -00:00:00.5", "0"},
	"jsonb": {`{"b": [1.50, null], "a": "é"}`, "null"}, "oid": {"4294967295"}, "name": {"ada"},
}

// Each value goes in as text and comes out in both formats: alone, in an array and in a row. The first two go in again as binary.
func TestEveryTypeHasPostgresBytes(t *testing.T) {
	var conns [2]*pgconn.PgConn
	for i, address := range []string{newPostgresSchema(t).URL() + "&TimeZone=Europe/Berlin", urlOf(startServer(t, server.Config{})) + "?TimeZone=Europe/Berlin"} {
		var err error
		if conns[i], err = pgconn.Connect(t.Context(), address); err != nil {
			t.Fatal(err)
		}
		defer conns[i].Close(t.Context())
	}
	compare := func(text string, params [][]byte, in, out int16) [][]byte {
		var results [2]*pgconn.Result
		var summaries [2]string
		for i, conn := range conns {
			if results[i] = conn.ExecParams(t.Context(), text, params, nil, []int16{in}, []int16{out}).Read(); results[i].Err != nil {
				t.Fatalf("%s with %q fails on server %d: %v", text, params, i, results[i].Err)
			}
			summaries[i] = fmt.Sprintf("%v %q", results[i].FieldDescriptions, results[i].Rows)
		}
		if summaries[0] != summaries[1] {
			t.Errorf("%s with %q\n got %s\nwant %s", text, params, summaries[1], summaries[0])
		}
		return results[0].Rows[0]
	}
	for name, samples := range wireSamples {
		for _, sample := range samples {
			text := fmt.Sprintf(`SELECT $1::%[1]s AS a, ARRAY[$1::%[1]s, NULL] AS b, ROW($1::%[1]s, NULL::int) AS c, '{}'::%[1]s[] AS d`, name)
			compare(text, texts(sample), 0, 0)
			binary := compare(text, texts(sample), 0, 1)
			compare(fmt.Sprintf(`SELECT $1::%[1]s AS a, $2::%[1]s[] AS b`, name), binary[:2], 1, 0)
		}
	}
}
