package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// serving runs "millrace start" in this process until use returns.
func serving(t *testing.T, use func(*pgx.Conn), flags ...string) {
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	root := newRootCommand()
	root.SetArgs(append([]string{"start", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...))
	root.SetOut(out)
	root.SetErr(t.Output())
	ended := make(chan error)
	go func() {
		err := root.ExecuteContext(ctx)
		out.Close()
		ended <- err
	}()
	defer func() {
		stop()
		_, _ = io.Copy(io.Discard, printed)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()

	var match []string
	for lines := bufio.NewScanner(printed); match == nil; {
		if !lines.Scan() {
			t.Fatal("no psql command was printed")
		}
		match = regexp.MustCompile(`psql -h (\S+) -p (\d+)`).FindStringSubmatch(lines.Text())
	}
	conn, err := pgx.Connect(ctx, "postgres://ada@"+match[1]+":"+match[2])
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	use(conn)
}

func queryNumber(t *testing.T, conn *pgx.Conn, query string) (n int64) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(query, err)
	}
	return n
}

func TestTheDemoGoesOnWhereItStopped(t *testing.T) {
	t.Chdir(t.TempDir())
	var rides int64
	for range 2 {
		serving(t, func(conn *pgx.Conn) {
			const total = `SELECT coalesce(sum(rides), 0)::bigint FROM demo_totals`
			if got := queryNumber(t, conn, total); got < rides {
				t.Fatalf("the demo has %d rides, but had %d", got, rides)
			}
			for before := rides; rides == before; rides = queryNumber(t, conn, total) {
				if _, err := conn.Exec(t.Context(), "FLUSH"); err != nil {
					t.Fatal(err)
				}
			}
			if got := queryNumber(t, conn, `SELECT count(*) FROM millrace.queries WHERE state = 'RUNNING'`); got != 2 {
				t.Errorf("%d queries run, want 2", got)
			}
			for _, suggestion := range regexp.MustCompile(`(?m)^  [^;]+`).FindAllString(demoGuide, -1) {
				if _, err := conn.Exec(t.Context(), suggestion); err != nil {
					t.Error(suggestion, err)
				}
			}
		}, "--demo")
	}
}

func TestFlagsWinOverTheirVariables(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data")
	t.Setenv("MILLRACE_DATA_DIR", dataDir)
	t.Setenv("MILLRACE_MEMORY", "64MB")
	t.Setenv("MILLRACE_SLOTS", "2")
	serving(t, func(conn *pgx.Conn) {
		if got := queryNumber(t, conn, `SELECT slot_memory FROM millrace.task_managers`); got != 16<<20 {
			t.Errorf("a slot has %d bytes, want a quarter of 64 MiB", got)
		}
	}, "--slots", "4")
	if _, err := os.Stat(dataDir); err != nil {
		t.Error(err)
	}

	t.Setenv("MILLRACE_MEMORY", "plenty")
	root := newRootCommand()
	root.SetArgs([]string{"start"})
	if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "MILLRACE_MEMORY") {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}

func TestByteSizes(t *testing.T) {
	for text, want := range map[string]byteSize{
		"1048576": 1 << 20, "2048k": 2 << 20, "512MB": 512 << 20, "1.5 GiB": 3 << 29, "2tb": 2 << 40,
		"": 0, "0": 0, "512": 0, "-1GB": 0, "1XB": 0, "99999999TB": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}
