package server_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server/internal/slt"
)

// seeds returns the first and the last seed to try. MILLRACE_TEST_SEEDS is a count, or a range such as 500-600.
func seeds(t *testing.T) (first, last uint64) {
	text := cmp.Or(os.Getenv("MILLRACE_TEST_SEEDS"), "8")
	if !strings.Contains(text, "-") {
		text = "1-" + text
	}
	if _, err := fmt.Sscanf(text, "%d-%d", &first, &last); err != nil || first > last {
		t.Fatal("MILLRACE_TEST_SEEDS must be a count, or a range such as 500-600")
	}
	return first, last
}

func settingsOf(seed uint64) variant {
	return variant{batchRows: []int{0, 1, 3, 7}[seed%4], parallelism: 1 + int(seed%3), spill: seed%5 == 3}
}

// A trial is one seed's server, with a batch size and a parallelism of its own.
type trial struct {
	t       *testing.T
	rng     *rand.Rand
	server  *restartable
	session *slt.Session
	// history is a script that repeats the trial so far.
	history []string
}

func forEachSeed(t *testing.T, test func(*trial)) {
	first, last := seeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			settings := settingsOf(seed)
			x := &trial{t: t, rng: rand.New(rand.NewPCG(seed, 0)), server: startRestartable(t, settings)}
			x.session = connectTo(t, x.server)
			defer func() {
				if t.Failed() {
					t.Logf("with %v, after:\n%s", settings, strings.Join(x.history, ";\n"))
				}
			}()
			test(x)
		})
	}
}

func connectTo(t *testing.T, server slt.Server) *slt.Session {
	session, err := slt.Connect(t.Context(), server.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func sortedRows(t *testing.T, session *slt.Session, statement string) []string {
	t.Helper()
	result, err := session.Run(t.Context(), statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	slices.Sort(result.Rows)
	return result.Rows
}

func (x *trial) exec(statement string) {
	x.t.Helper()
	x.history = append(x.history, statement)
	sortedRows(x.t, x.session, statement)
}

// expect fails the trial unless query returns want, in any order.
func (x *trial) expect(query string, want []string, source string) {
	x.t.Helper()
	slices.Sort(want)
	if got := sortedRows(x.t, x.session, query); !slices.Equal(got, want) {
		x.t.Fatalf("%s\nreturned %q\nbut want %q\nfrom %s", query, got, want, source)
	}
}

// endRound may restart the server, with changes still on their way. After it, the sink tables are up to date.
func (x *trial) endRound() {
	x.t.Helper()
	switch x.rng.IntN(4) {
	case 0:
		x.history = append(x.history, "-- restart")
		if err := x.server.Restart(); err != nil {
			x.t.Fatal(err)
		}
		x.session = connectTo(x.t, x.server)
		x.exec("FLUSH")
	case 1:
		x.exec("FLUSH")
	default: // A session sees its own writes without FLUSH.
	}
	x.session.Extended = x.rng.IntN(2) == 0
}

func TestRandomQueriesEqualTheirBatchAnswers(t *testing.T) {
	forEachSeed(t, func(x *trial) { tryRandomQueries(x, nil) })
}

// tryRandomQueries compares sink tables with ad-hoc queries after each round of changes.
// An oracle, if there is one, gets the same changes and must give the same answers.
func tryRandomQueries(x *trial, oracle *slt.Session) {
	change := func(statement string) {
		x.exec(statement)
		if oracle != nil {
			sortedRows(x.t, oracle, statement)
		}
	}
	answer := func(query string) []string {
		if oracle == nil {
			return sortedRows(x.t, x.session, query)
		}
		want := sortedRows(x.t, oracle, query)
		x.expect(query, want, "PostgreSQL")
		return want
	}
	for _, statement := range randomTables {
		change(statement)
	}
	var queries []randomQuery
	create := func(q randomQuery) {
		x.exec(fmt.Sprintf("CREATE STREAMING QUERY q%d AS %s", len(queries), q.streaming))
		queries = append(queries, q)
	}
	for round := range 10 {
		if round%3 == 0 {
			for range 3 {
				create(newRandomQuery(x.rng))
			}
		}
		if round == 0 || round == 4 {
			groups, sink := expand(x.rng, "<groups>"), fmt.Sprint("q", len(queries))
			create(infallible(groups))
			stacked := expand(x.rng, "SELECT <value> AS a, <aggregate> AS b FROM @ <where> GROUP BY 1")
			q := infallible(strings.Replace(stacked, "@", "("+groups+") AS groups", 1))
			q.streaming = strings.Replace(stacked, "@", sink, 1)
			create(q)
		}
		for range 1 + x.rng.IntN(8) {
			change(expand(x.rng, "<change>"))
		}
		x.endRound()
		for i, q := range queries {
			x.expect(fmt.Sprint("SELECT * FROM q", i), answer(q.batch), q.batch)
			x.expect(fmt.Sprintf("SELECT count(*) FROM millrace.rejected_rows WHERE query = 'q%d'", i), answer(q.rejections), q.rejections)
		}
	}
}
