package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/cmd/internal/child"
	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/sql"
)

const spendScript = `-- A view and a function, which the client must find in the catalog.
CREATE TABLE orders (customer text, amount int);
CREATE FUNCTION taxed(x int) RETURNS int LANGUAGE sql AS 'SELECT x * 2';
CREATE VIEW priced AS SELECT customer, taxed(amount) AS price FROM orders;
CREATE STREAMING QUERY spend WITH (parallelism = 2) AS SELECT customer, sum(price) AS total FROM priced GROUP BY customer;
INSERT INTO orders VALUES ('ada', 20), ('ada', 1);
SELECT * FROM spend;
`

const spendOutput = "customer | total\nada      | 42\n(1 row)\n"

func writeScript(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "job.sql")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// command runs millrace in this process, and returns its standard output.
func command(ctx context.Context, messages io.Writer, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(messages)
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

func runArgs(t *testing.T, script string, flags ...string) []string {
	return append([]string{"run", writeScript(t, script), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)
}

func wantOutput(t *testing.T, suffix string, args ...string) {
	t.Helper()
	if out, err := command(t.Context(), t.Output(), args...); err != nil || !strings.HasSuffix(out, suffix) {
		t.Fatalf("millrace %s gave %v and\n%s\nwant it to end with\n%s", args[0], err, out, suffix)
	}
}

func wantFailure(t *testing.T, part string, args ...string) {
	t.Helper()
	if _, err := command(t.Context(), t.Output(), args...); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("millrace %s gave %v, want an error with %q", args[0], err, part)
	}
}

// awaitMessage runs a command in the background until it says something that starts with prefix, and returns the rest of that.
func awaitMessage(ctx context.Context, t *testing.T, prefix string, args []string) (rest string, wait func() (string, error)) {
	said, messages := io.Pipe()
	var out string
	ended := make(chan error, 1)
	go func() {
		var err error
		out, err = command(ctx, messages, args...)
		messages.Close()
		ended <- err
	}()
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if rest, found := strings.CutPrefix(lines.Text(), prefix); found {
			return rest, func() (string, error) {
				_, _ = io.Copy(io.Discard, said)
				err := <-ended
				return out, err
			}
		}
	}
	t.Fatalf("millrace ended with %v before it said %q", <-ended, prefix)
	return "", nil
}

func startQuietServer(t *testing.T) *server.Server {
	running, err := server.Start(server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { running.Close() })
	return running
}

func TestSubmitLeavesItsQueriesRunning(t *testing.T) {
	running := startQuietServer(t)
	submit := func(script string) []string {
		return []string{"submit", writeScript(t, script), "--http", running.HTTPAddr()}
	}
	wantOutput(t, spendOutput, submit("\ufeff"+strings.ReplaceAll(spendScript, "\n", "\r\n"))...)
	wantOutput(t, "RUNNING | 2\n(1 row)\n", submit(`SELECT state, parallelism FROM millrace.queries`)...)

	wantFailure(t, `job.sql:2:36: column "nope" does not exist`, submit("SELECT 1;\nCREATE STREAMING QUERY q AS SELECT nope FROM orders")...)
	wantFailure(t, `job.sql:2:10: column "nope" does not exist`, submit("SET application_name = 'x';\n  SELECT nope")...)
	wantFailure(t, `job.sql:2:24: relation "spend" already exists`, submit("\nCREATE STREAMING QUERY spend AS SELECT 1")...)
	wantFailure(t, `job.sql:2:1: syntax error`, submit("DROP TABLE orders CASCADE;\nSELEKT 1")...)
	wantOutput(t, spendOutput, submit(`SELECT * FROM spend`)...)
}

func TestAScriptHasItsOwnTimeZone(t *testing.T) {
	const script = `SET TIME ZONE 'Asia/Tokyo';
		CREATE TABLE t (at timestamptz);
		CREATE STREAMING QUERY days AS SELECT date_trunc('day', at) AS day FROM t;
		PREPARE put AS INSERT INTO t VALUES ($1);
		EXECUTE put ('2026-01-01 02:00');
		SELECT * FROM days`
	const want = "day\n2026-01-01 00:00:00+09\n(1 row)\n"
	wantOutput(t, want, runArgs(t, script)...)
	wantOutput(t, want, "submit", writeScript(t, script), "--http", startQuietServer(t).HTTPAddr())
}

func TestRunEndsWithItsScript(t *testing.T) {
	wantOutput(t, spendOutput, runArgs(t, spendScript)...)
	wantFailure(t, `streaming query "q" has failed: division by zero`, runArgs(t, `
		CREATE TABLE t (n int) WITH (connector = 'datagen', 'fields.n.min' = 0, 'fields.n.max' = 0);
		CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 1 / n FROM t`)...)
	wantFailure(t, "needs 2, with 1 free", runArgs(t, spendScript, "--slots", "1")...)
}

func TestASecondRunResumesTheFirst(t *testing.T) {
	dataDir := []string{"--data-dir", t.TempDir()}
	wantFailure(t, "job.sql:8:1: division by zero", runArgs(t, spendScript+"INSERT INTO orders VALUES ('ada', 1 / 0);", dataDir...)...)
	wantOutput(t, "ada      | 50\n(1 row)\n", runArgs(t, spendScript+"INSERT INTO orders VALUES ('ada', 4); SELECT * FROM spend", dataDir...)...)
	wantFailure(t, "does not begin with the statements", runArgs(t, spendScript, dataDir...)...)
}

func TestAnEndlessRunEndsWithASignal(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, wait := awaitMessage(ctx, t, "Running q until Ctrl-C",
		runArgs(t, `CREATE TABLE t (n int) WITH (connector = 'datagen'); CREATE STREAMING QUERY q AS SELECT count(*) FROM t`))
	interrupt()
	if _, err := wait(); !errors.Is(err, errInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestRunWaitsForRemoteWorkers(t *testing.T) {
	rescaling := strings.Replace(spendScript, "SELECT * FROM spend", "FLUSH; ALTER STREAMING QUERY spend SET (parallelism = 1); SELECT * FROM spend", 1)
	address, wait := awaitMessage(t.Context(), t, "Workers join with: millrace taskmanager --jobmanager ", runArgs(t, rescaling, "--rpc", "127.0.0.1:0"))
	for range 2 {
		worker, err := child.StartTaskManager(t.Context(), t.TempDir(), address, "--slots", "1")
		if err != nil {
			t.Fatal(err)
		}
		defer worker.Kill()
	}
	if out, err := wait(); err != nil || !strings.HasSuffix(out, spendOutput) {
		t.Errorf("got %v and\n%s", err, out)
	}
}

func TestRestoreFillsAFolderForStart(t *testing.T) {
	backups, dataDir := t.TempDir(), filepath.Join(t.TempDir(), "restored")
	wantFailure(t, "no complete backup", "restore", backups, "--data-dir", dataDir)
	wantOutput(t, "(1 row)\n", runArgs(t, spendScript+"BACKUP TO '"+backups+"'")...)
	wantOutput(t, "RESUME.\n", "restore", backups, "--data-dir", dataDir)
	serving(t, func(conn *pgx.Conn) {
		if total := queryNumber(t, conn, `SELECT total FROM spend, millrace.queries WHERE state = 'PAUSED'`); total != 42 {
			t.Errorf("the total is %d", total)
		}
	}, "--data-dir", dataDir)
}

func TestScriptsAreUTF8UnlessMarked(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("SELECT 'Zo", ""), "\x00") + "\x00\xeb\x00'\x00"
	wantOutput(t, "Zoë\n(1 row)\n", runArgs(t, utf16)...)
	_, err := command(t.Context(), t.Output(), runArgs(t, "SELECT 'Zo\xeb'")...)
	if err == nil || !strings.Contains(err.Error(), "job.sql:1:11") || !strings.Contains(sql.AsError(err).Hint, "UTF-8") {
		t.Errorf("a script in windows-1252 gave %v", err)
	}
}
