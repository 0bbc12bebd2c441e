//go:build integration

package server_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server"
)

func TestCopyToAgreesWithPostgres(t *testing.T) {
	postgres, err := pgconn.Connect(t.Context(), newPostgresSchema(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	defer postgres.Close(t.Context())
	if _, err := postgres.Exec(t.Context(), copySamples).ReadAll(); err != nil {
		t.Fatal(err)
	}
	c := newClient(t)
	c.run(copySamples)
	outcome := func(conn *pgconn.PgConn, statement string) string {
		data, tag, err := copyOut(t.Context(), conn, statement)
		if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
			return fault.Code
		}
		return fmt.Sprintf("%q %s %v", data, tag, err)
	}
	for _, what := range []string{
		"samples", `samples ("a,b")`, "samples (id, id)", "samples (nope)", "nope", "(SELECT * FROM samples ORDER BY id DESC)",
		"(SELECT id FROM samples WHERE false)", "(SELECT FROM samples)", `(SELECT '€' AS "a,b", NULL, ROW(1, 'a b'::text), 1::int2, 1.5::real, TIME '01:02')`,
	} {
		for _, options := range []string{
			"", "(HEADER)", "(DELIMITER ';', NULL 'NA', HEADER)", "(DELIMITER E'\\001')", "(DELIMITER '-')", "(ENCODING 'latin1')", "(ENCODING 'win1252', FORMAT csv)",
			"CSV", "WITH CSV HEADER FORCE QUOTE *", `(FORMAT csv, FORCE_QUOTE ("a,b"))`, "(FORMAT csv, QUOTE '''', ESCAPE '\\', NULL 'NA', DELIMITER ';')",
			"BINARY", "(FORMAT binary, HEADER)", "(HEADER match)", "(FORMAT csv, FORCE_NULL (id))", "(QUOTE '\"')", "(FORMAT json)", "(FORMAT csv, FORCE_QUOTE (nope))",
		} {
			if (strings.Contains(what, "nope") || strings.Contains(what, "id, id")) && options != "" {
				continue // Which of two faults is named does not matter.
			}
			statement := "COPY " + what + " TO STDOUT " + options
			if got, want := outcome(c.PgConn(), statement), outcome(postgres, statement); got != want {
				t.Errorf("%s\n got %s\nwant %s", statement, got, want)
			}
		}
	}
}

func TestCopyBothWaysInPsql(t *testing.T) {
	running := startServer(t, server.Config{})
	c, folder := connect(t, running), t.TempDir()
	c.run(copySamples)
	want := c.run("SELECT * FROM samples ORDER BY id")
	psql := func(script string) string {
		cmd := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", urlOf(running))
		cmd.Dir, cmd.Stdin, cmd.Env = folder, strings.NewReader(script), append(os.Environ(), "PGCLIENTENCODING=UTF8")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("psql: %v\n%s", err, out)
		}
		return string(out)
	}
	for _, options := range []string{"", "csv header", "with (format binary)"} {
		if got := psql("\\copy samples to 'saved' " + options + "\nDELETE FROM samples;\n\\copy samples from 'saved' " + options); got != "COPY 7\nDELETE 7\nCOPY 7\n" {
			t.Errorf("psql says %q", got)
		}
		c.expect("SELECT * FROM samples ORDER BY id", want)
	}
	psql(`\copy (SELECT id, "a,b" FROM samples WHERE id > 5 ORDER BY id) to 'some.csv' csv header`)
	if got, err := os.ReadFile(filepath.Join(folder, "some.csv")); string(got) != "id,\"a,b\"\n6,NA\n7, padded \n" {
		t.Errorf("got %q, %v", got, err)
	}
}
