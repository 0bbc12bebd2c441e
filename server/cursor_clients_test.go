//go:build integration

package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/clienttest"
)

func TestCursorsAgreeWithPostgres(t *testing.T) {
	postgres, err := pgconn.Connect(t.Context(), newPostgresSchema(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	defer postgres.Close(t.Context())
	c, random := newClient(t), rand.New(rand.NewPCG(1, 2))
	outcome := func(conn *pgconn.PgConn, text string) string {
		results, err := conn.Exec(t.Context(), text).ReadAll()
		if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
			return fault.Code
		}
		return fmt.Sprintf("%s %s %v", results[0].Rows, results[0].CommandTag, err)
	}
	moves := strings.Split("|NEXT|PRIOR|FIRST|LAST|ALL|FORWARD|FORWARD ALL|BACKWARD|BACKWARD ALL|#|#|#|FORWARD #|BACKWARD 2|BACKWARD -2|ABSOLUTE #|RELATIVE #", "|")
	for range 300 {
		script := []string{"CLOSE ALL", fmt.Sprintf("DECLARE c NO SCROLL CURSOR WITH HOLD FOR SELECT generate_series(1, %d)", random.IntN(7))}
		for i := 0; i < 8; i++ {
			if i == len(script) {
				move := strings.ReplaceAll(moves[random.IntN(len(moves))], "#", fmt.Sprint(random.IntN(7)-1))
				script = append(script, []string{"FETCH ", "MOVE "}[random.IntN(2)]+move+[]string{" c", " FROM c", " IN c"}[random.IntN(3)])
			}
			got, want := outcome(c.PgConn(), script[i]), outcome(postgres, script[i])
			if got != want {
				t.Errorf("%s\n got %s\nwant %s", strings.Join(script, "; "), got, want)
			}
			if got != want || want == "55000" {
				break // PostgreSQL's cursor is of no use after a refusal.
			}
		}
	}
}

func TestSubscribePrintsLiveInPsql(t *testing.T) {
	for name, program := range clienttest.Psqls(t) {
		t.Run(name, func(t *testing.T) {
			running := startServer(t, server.Config{})
			c := connect(t, running)
			c.run(spendSchema + "; FLUSH")
			// Psql writes line by line to a terminal, for which this stands in.
			psql := clienttest.Psql(t, program, urlOf(running), "--command", "SUBSCRIBE spend")
			psql.Path, psql.Args = "/usr/bin/stdbuf", append([]string{"stdbuf", "-oL"}, psql.Args...)
			output, err := psql.StdoutPipe()
			psql.Stderr = psql.Stdout
			if err = errors.Join(err, psql.Start()); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(output)
			expectLines(t, lines, `NOTICE:  subscribed to "spend" at checkpoint \d+`, "HINT: .* Ctrl-C to stop.", "checkpoint\tdiff\tcustomer\ttotal", `\d+\t1\tada\t20`)
			c.run("INSERT INTO orders VALUES (2, 'ada', 22)")
			expectLines(t, lines, `\d+\t-1\tada\t20`, `\d+\t1\tada\t42`)
			if err := psql.Process.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
			expectLines(t, lines, "Cancel request sent", "ERROR:  canceling statement due to user request")
			if psql.Wait() == nil {
				t.Error("psql reported success")
			}
		})
	}
}

func TestPsqlFetchesInParts(t *testing.T) {
	running := startServer(t, server.Config{})
	for name, program := range clienttest.Psqls(t) {
		psql := clienttest.Psql(t, program, urlOf(running), "-At", "--set", "FETCH_COUNT=2", "--command", "SELECT generate_series(1, 5)")
		if got := clienttest.Output(t, psql); got != "1\n2\n3\n4\n5\n" {
			t.Errorf("%s printed %q", name, got)
		}
	}
}

func TestCursorsAndSubscriptionsInPsycopg(t *testing.T) {
	running := startServer(t, server.Config{})
	connect(t, running).run(spendSchema + "; FLUSH")
	clienttest.Output(t, clienttest.Python(t, "../testdata/clients/cursors.py", urlOf(running)))
}
