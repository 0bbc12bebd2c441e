//go:build integration

package server_test

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/clienttest"
)

var driversOnPostgres = flag.Bool("drivers-on-postgres", false, "run the clients' programs against PostgreSQL, to check the programs")

const clientPrograms = "testdata/clients/"

func readProgram(t *testing.T, name string) string {
	content, err := os.ReadFile(clientPrograms + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// serverForDriver returns the URL of a server that has the tables of schema.sql.
func serverForDriver(t *testing.T) (address string) {
	if *driversOnPostgres {
		base, schema, _ := strings.Cut(newPostgresSchema(t).URL(), "search_path=")
		address = base + "options=--search_path%3D" + schema
	} else {
		address = urlOf(startServer(t, server.Config{}))
	}
	conn, err := pgconn.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), readProgram(t, "schema.sql")).Close(); err != nil {
		t.Fatal(err)
	}
	return address
}

func TestDrivers(t *testing.T) {
	want := strings.Fields("batches cancel copy failures parameters transactions types")
	for program, command := range map[string]func(testing.TB, string, string, ...string) *exec.Cmd{
		"psycopg_client.py": clienttest.Python, "sqlalchemy_client.py": clienttest.Python,
		"node_client.js": clienttest.Node, "JdbcClient.java": clienttest.Java,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, clientPrograms+program, serverForDriver(t))
			cmd.Env = append(cmd.Env, "TZ=America/New_York")
			if output := clienttest.Output(t, cmd); !slices.Equal(slices.Sorted(strings.FieldsSeq(output)), want) {
				t.Errorf("it printed\n%s\nwant only the words %s", output, want)
			}
		})
	}
}

func TestPsqlSession(t *testing.T) {
	for name, program := range clienttest.Psqls(t) {
		t.Run(name, func(t *testing.T) {
			cmd := clienttest.Psql(t, program, serverForDriver(t))
			cmd.Stdin = strings.NewReader(readProgram(t, "session.psql"))
			if got, want := clienttest.Output(t, cmd), readProgram(t, "session.out"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestPsqlPipelines(t *testing.T) {
	cmd := clienttest.Psql(t, clienttest.Psqls(t)["psql18"], serverForDriver(t), "--no-align", "--tuples-only", "--set=VERBOSITY=sqlstate")
	cmd.Stdin = strings.NewReader(`\startpipeline
		INSERT INTO items VALUES ($1) \parse put
		\bind_named put 1 \sendpipeline
		\syncpipeline
		\bind_named put 2 \sendpipeline
		\bind_named put 1 \sendpipeline
		\endpipeline
		\close_prepared put
		SELECT sum(id) + $1 FROM items \bind 10 \g`)
	if got := clienttest.Output(t, cmd); strings.Join(strings.Fields(got), " ") != "INSERT 0 1 INSERT 0 1 ERROR: 23505 11" {
		t.Errorf("got\n%s", got)
	}
}

// Ctrl-C sends a cancel request, whose key is longer in protocol 3.2.
func TestPsqlCancels(t *testing.T) {
	programs := clienttest.Psqls(t)
	for _, c := range []struct{ psql, protocol string }{{"psql15", "3.0"}, {"psql18", "3.0"}, {"psql18", "3.2"}} {
		t.Run(c.psql+"/"+c.protocol, func(t *testing.T) {
			cmd := clienttest.Psql(t, programs[c.psql], serverForDriver(t), "-c", `\conninfo`, "-c", `\warn ready`, "-c", longCount)
			cmd.Env = append(cmd.Env, "PGMAXPROTOCOLVERSION="+c.protocol)
			var out strings.Builder
			cmd.Stdout = &out
			stderr, err := cmd.StderrPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("cannot start", cmd, err)
			}
			lines, ended := bufio.NewScanner(stderr), make(chan string)
			lines.Scan()
			go func() {
				var rest string
				for lines.Scan() {
					rest += lines.Text() + "\n"
				}
				ended <- rest
			}()
			// A signal that comes before the statement has reached the server cancels nothing.
			for {
				select {
				case <-time.After(200 * time.Millisecond):
					_ = cmd.Process.Signal(os.Interrupt) // It fails only once psql has ended.
				case said := <-ended:
					if cmd.Wait() == nil || !strings.Contains(said, "canceling statement due to user request") {
						t.Errorf("psql said %s", said)
					}
					if c.psql == "psql18" && !*driversOnPostgres && !strings.Contains(out.String(), "| "+c.protocol+"\n") {
						t.Errorf("the protocol is not %s:\n%s", c.protocol, &out)
					}
					return
				}
			}
		})
	}
}
