package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

var (
	crashKills = flag.Int("kills", 25, "how many times each crash test kills a working server")
	crashSeed  = flag.Uint64("seed", 1, "the seed of the crash tests' statements and moments")
)

// TestMain lets the test binary stand in for millrace, so that package child starts real servers with no second build.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
		return
	}
	m.Run()
}

// A victim is a data folder, and the process that is to be killed on it.
type victim struct {
	t      *testing.T
	rng    *rand.Rand
	dir    string
	server *child.Server
	conn   *pgconn.PgConn
	// startUp is how long the last start took.
	startUp time.Duration
	kills   int
}

func newVictim(t *testing.T) *victim {
	v := &victim{t: t, rng: rand.New(rand.NewPCG(*crashSeed, 0)), dir: t.TempDir()}
	t.Cleanup(func() {
		t.Logf("seed %d, %d kills", *crashSeed, v.kills)
		if v.server == nil {
			return
		}
		if log := v.server.Kill().Log; t.Failed() {
			t.Logf("the last server logged:\n%s", log)
		}
	})
	v.start()
	return v
}

func (v *victim) launch() {
	var err error
	if v.server, err = child.Start(v.t.Context(), v.dir); err != nil {
		v.t.Fatal(err)
	}
}

func (v *victim) start() {
	began := time.Now()
	v.launch()
	v.conn = v.connect()
	v.startUp = time.Since(began)
}

func (v *victim) connect() *pgconn.PgConn {
	conn, err := v.server.Connect(v.t.Context())
	if err != nil {
		v.t.Fatal(err)
	}
	return conn
}

func (v *victim) kill() {
	if log := v.server.Kill().Log; strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
		v.t.Fatalf("the server logged:\n%s", log)
	}
	v.kills++
}

// recover starts a killed server again, after up to two starts that are themselves cut short.
// Those die while they read the folder, or just after, while their jobs load state.
func (v *victim) recover() {
	v.conn.Close(v.t.Context())
	for range v.rng.IntN(3) {
		v.launch()
		<-time.After(time.Duration((0.5 + v.rng.Float64()) * float64(v.startUp)))
		v.kill()
	}
	v.start()
}

// rows runs statements, and returns the last one's rows as sorted lines.
func (v *victim) rows(format string, args ...any) []string {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), time.Minute)
	defer cancel()
	statements := fmt.Sprintf(format, args...)
	results, err := v.conn.Exec(ctx, statements).ReadAll()
	if err != nil {
		v.t.Fatalf("%s: %v", statements, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, strings.Trim(fmt.Sprintf("%s", row), "[]"))
	}
	slices.Sort(lines)
	return lines
}

// expect fails the test unless the query returns want, in any order.
func (v *victim) expect(query string, want []string) {
	v.t.Helper()
	if got := v.rows("%s", query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		v.t.Fatalf("%s\nreturned %d rows, want %d: %s", query, len(got), len(want), difference(got, want))
	}
}

// difference names the first few lines that are missing from got or too often in it.
func difference(got, want []string) string {
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var notes []string
	for line, n := range surplus {
		if n != 0 {
			notes = append(notes, fmt.Sprintf("%+d × %q", n, line))
		}
	}
	slices.Sort(notes)
	return strings.Join(notes[:min(len(notes), 10)], ", ")
}

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	v.rows("CREATE TABLE notes (n INT)")
	second, err := child.Start(t.Context(), v.dir)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Kill()
	if _, err := second.URL(); err == nil || !strings.Contains(err.Error(), "exit status 1") || !strings.Contains(err.Error(), v.dir) {
		t.Fatalf("got %v, want a refusal that names the folder", err)
	}

	v.rows("INSERT INTO notes VALUES (1)")
	v.kill()
	v.recover()
	v.expect("SELECT n FROM notes", []string{"1"})
}
