//go:build integration

package connector

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/sql"
)

// Random runs of the characters that mean something to COPY must give PostgreSQL's rows, or its error on its line.
func TestCopyAgreesWithPostgres(t *testing.T) {
	url := os.Getenv("MILLRACE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL 15")
	}
	conn := must(pgconn.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), "CREATE TEMPORARY TABLE t (n serial, a text, b text)").ReadAll())(t)
	table, random := newTable(t, "a text, b text"), rand.New(rand.NewPCG(1, 0))
	pieces := []string{",", ",", ",", "\n", "\n", "\r", "\r\n", "a,b\n", "a,b\r\n", `\`, `\.`, `\N`, `"`, `""`, "'", "x", "x4", "101", "n", " "}
	for _, options := range []string{
		"format=text delimiter=,", "format=text delimiter=, null=x header=true", "format=csv", "format=csv header=match", `format=csv quote=' escape=\ null=x`,
	} {
		clause := strings.ReplaceAll(strings.ReplaceAll(options, " ", "', "), "=", " '") + "'"
		clause = strings.ReplaceAll(clause, "'''", "''''")
		for range 1500 {
			var data string
			for range random.IntN(8) {
				data += pieces[random.IntN(len(pieces))]
			}
			rows, err := copyRows(t, table, strings.NewReader(data), strings.Fields(options)...)
			got := fmt.Sprintf("%q", rows)
			if err != nil {
				got = copyOutcome(string(sql.AsError(err).Code), err.Error(), sql.AsError(err).Detail)
			}
			if want := postgresCopy(t, conn, clause, data); got != want {
				t.Errorf("%s, %q:\ngot  %s\nwant %s", options, data, got, want)
			}
		}
	}
}

var lineNumber = regexp.MustCompile(`line \d+`)

func copyOutcome(code, message, context string) string {
	return fmt.Sprint(code, " ", message, " at ", lineNumber.FindString(context))
}

func postgresCopy(t *testing.T, conn *pgconn.PgConn, clause, data string) string {
	_, err := conn.CopyFrom(t.Context(), strings.NewReader(data), "COPY t (a, b) FROM STDIN ("+clause+")")
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
		return copyOutcome(fault.Code, fault.Message, fault.Where)
	}
	succeed(t, err)
	const takeRows = "WITH gone AS (DELETE FROM t RETURNING *) SELECT coalesce(a, 'NULL') || '|' || coalesce(b, 'NULL') FROM gone ORDER BY n"
	var rows []string
	for _, row := range must(conn.Exec(t.Context(), takeRows).ReadAll())(t)[0].Rows {
		rows = append(rows, string(row[0]))
	}
	return fmt.Sprintf("%q", rows)
}
