package server_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// copySamples is valid in PostgreSQL too.
const copySamples = `
CREATE TABLE samples (id int PRIMARY KEY, "a,b" text, n numeric, f float8, ok boolean, at timestamptz, raw bytea, doc jsonb, list text[],
	d date, span interval, u uuid, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO samples VALUES
	(1, E'tab\t "quote" ''it'' back\\ line\r\n\b\f\013\001;é', -1.50, 1e-7, true, '2026-03-04 05:06:07.8+02', '\x005c', '{"a": ["\n"]}', '{"a b",NULL}',
		'2026-03-04', '1 day 02:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11');
INSERT INTO samples (id, "a,b") VALUES (2, ''), (3, NULL), (4, '\.'), (5, '\N'), (6, 'NA'), (7, ' padded ');`

func copyOut(ctx context.Context, conn *pgconn.PgConn, statement string) (data, tag string, _ error) {
	var out strings.Builder
	result, err := conn.CopyTo(ctx, &out, statement)
	return out.String(), result.String(), err
}

func TestCopyToStdout(t *testing.T) {
	c := newClient(t)
	c.run(copySamples + `CREATE VIEW few AS SELECT id, "a,b" FROM samples WHERE id BETWEEN 2 AND 4 ORDER BY id`)
	for statement, want := range map[string]string{
		`COPY few TO STDOUT`:                              "2\t\n3\t\\N\n4\t\\\\.\nCOPY 3",
		`COPY few ("a,b") TO STDOUT CSV HEADER`:           "\"a,b\"\n\"\"\n\n\"\\.\"\nCOPY 3",
		`COPY (SELECT 1 AS a LIMIT 0) TO STDOUT (HEADER)`: "a\nCOPY 0",
		`COPY (VALUES (1::int2)) TO STDOUT BINARY`:        "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x02\x00\x01\xff\xffCOPY 1",
	} {
		if data, tag, err := copyOut(t.Context(), c.PgConn(), statement); data+tag != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", statement, data+tag, err, want)
		}
	}
	want := c.run("SELECT * FROM samples ORDER BY id")
	for _, options := range []string{"", "(FORMAT csv, HEADER, NULL 'NA', ESCAPE '\\', ENCODING 'latin1')", "(FORMAT binary)"} {
		data, _, err := copyOut(t.Context(), c.PgConn(), "COPY samples TO STDOUT "+options)
		c.run("DELETE FROM samples")
		if _, inErr := c.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY samples FROM STDIN "+options); errors.Join(err, inErr) != nil {
			t.Fatal(options, err, inErr)
		}
		c.expect("SELECT * FROM samples ORDER BY id", want)
	}
	for statement, code := range map[string]string{
		"COPY samples TO 'f.csv'": "0A000", "COPY (DELETE FROM samples) TO STDOUT": "0A000", "COPY (SELECT 1) FROM STDIN": "42601",
		"COPY (SELECT 1 / (50000 - n) FROM generate_series(1, 50000) n) TO STDOUT": "22012",
	} {
		_, _, err := copyOut(t.Context(), c.PgConn(), statement)
		withCode(t, err, code)
		c.expect("SELECT 1", "1")
	}
}

type hangsUp struct{}

func (hangsUp) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

// The result would never be complete, so its first row comes only if rows are sent as they are made.
func TestCopyToStdoutStreams(t *testing.T) {
	_, err := newClient(t).PgConn().CopyTo(t.Context(), hangsUp{}, "COPY (SELECT * FROM generate_series(1, 1000000000000000)) TO STDOUT")
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(err)
	}
}
