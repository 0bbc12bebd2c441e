package server_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server/internal/slt"
	"github.com/millrace-sql/millrace/server/internal/sqlgen"
)

const (
	queriesPerSeed = 16
	nestedColumns  = "id INT, k INT, name TEXT, price NUMERIC(10,2)"

	// These stand among a scenario's statements. The queries start at createStep.
	createStep, flushStep, restartStep, checkStep = "-- create", "FLUSH", "-- restart", "-- check"
)

// documented matches the refusals that the docs list and that a random query can meet.
var documented = regexp.MustCompile(`both sides in the ON of a FULL JOIN|that can be updated or deleted`)

// A scenario is a history of changes, which any queries can be put through.
type scenario struct {
	seed    uint64
	grammar sqlgen.Grammar
	// options are those of every streaming query.
	options                         string
	definitions, steps, beforeCheck []string
	// newOracle connects to an empty PostgreSQL schema. If it is nil, the ad-hoc answer is taken as true.
	newOracle func(*testing.T) *slt.Session
}

// A fault is the first thing that went wrong with a query. Its kind stays the same while the query is shrunk.
type fault struct{ kind, detail string }

func TestNestedQueriesEqualTheirBatchAnswers(t *testing.T) {
	tryNestedQueries(t, newChangingScenario, nil)
}

func tryNestedQueries(t *testing.T, newScenario func(*rand.Rand) scenario, newOracle func(*testing.T) *slt.Session) {
	var tried, withRows, beyondOracle, refused atomic.Int64
	t.Cleanup(func() {
		t.Logf("tried %d queries; %d had rows, %d were refused as documented, and PostgreSQL could not run %d",
			tried.Load(), withRows.Load(), refused.Load(), beyondOracle.Load())
	})
	first, last := seeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 1))
			s := newScenario(rng)
			s.seed, s.newOracle = seed, newOracle
			queries := make([]*sqlgen.Phrase, queriesPerSeed)
			for i := range queries {
				queries[i] = s.grammar.Expand(rng, "<start>", 1+rng.IntN(5))
			}
			for i, outcome := range s.play(t, queries) {
				tried.Add(1)
				if outcome.hadRows {
					withRows.Add(1)
				}
				if outcome.beyondOracle {
					beyondOracle.Add(1)
				}
				switch {
				case outcome.fault == nil || t.Failed():
				case strings.HasSuffix(outcome.fault.kind, "0A000") && documented.MatchString(outcome.fault.detail):
					refused.Add(1)
				default:
					s.steps = s.steps[:outcome.steps]
					s.report(t, queries[i], *outcome.fault)
				}
			}
		})
	}
}

func nestedTables() []string {
	return []string{
		"CREATE TABLE bag (" + nestedColumns + ")",
		"CREATE TABLE keyed (" + nestedColumns + ", PRIMARY KEY (id))",
		"CREATE TABLE paired (" + nestedColumns + ", PRIMARY KEY (k, id))",
		"CREATE TABLE log (" + nestedColumns + ", ts TIMESTAMP DEFAULT '2024-01-01', WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)",
	}
}

// newChangingScenario inserts, updates and deletes, and checks after each round. Half of the time the queries start on rows.
func newChangingScenario(rng *rand.Rand) scenario {
	const rounds = 5
	write := func(text string) string { return sqlgen.Relational.Expand(rng, text, 1).String() }
	s := scenario{grammar: sqlgen.Relational}
	s.definitions = append(nestedTables(), write("CREATE VIEW shown AS <stored>"), write("CREATE STREAMING QUERY kept AS <stored>"))
	change := func(count int) {
		for range count {
			s.steps = append(s.steps, write("<change>"))
		}
	}
	change(rng.IntN(2) * 10)
	s.steps = append(s.steps, createStep, checkStep)
	for range rounds {
		change(1 + rng.IntN(14))
		if rng.IntN(4) == 0 {
			s.steps = append(s.steps, restartStep)
		}
		s.steps = append(s.steps, checkStep)
	}
	return s
}

// An outcome is how one query fared in a scenario.
type outcome struct {
	query                 string
	fault                 *fault
	hadRows, beyondOracle bool
	// steps counts those up to the fault.
	steps int
}

// play runs the scenario on a server of its own.
func (s scenario) play(t *testing.T, queries []*sqlgen.Phrase) []outcome {
	server := startRestartable(t, settingsOf(s.seed))
	session := connectTo(t, server)
	var oracle *slt.Session
	if s.newOracle != nil {
		oracle = s.newOracle(t)
	}
	change := func(statement string) {
		sortedRows(t, session, statement)
		if oracle != nil {
			sortedRows(t, oracle, forPostgres(statement))
		}
	}
	outcomes := make([]outcome, len(queries))
	for n, step := range slices.Concat(s.definitions, s.steps) {
		switch step {
		case createStep:
			for i, query := range queries {
				outcomes[i].query = query.String()
				if _, err := session.Run(t.Context(), fmt.Sprintf("CREATE STREAMING QUERY q%d %s AS %s", i, s.options, query)); err != nil {
					outcomes[i].fault = failure("CREATE", err)
					outcomes[i].steps = n + 1 - len(s.definitions)
				}
			}
		case restartStep:
			if err := server.Restart(); err != nil {
				t.Fatal(err)
			}
			session = connectTo(t, server)
			fallthrough // Only the session that wrote is sure to see its writes without FLUSH.
		case flushStep:
			if _, err := session.Run(t.Context(), flushStep); err != nil {
				t.Log(err) // The query that failed also fails its check.
			}
		case checkStep:
			for _, statement := range s.beforeCheck {
				change(statement)
			}
			session.Extended = n%2 == 0
			for i := range outcomes {
				if o := &outcomes[i]; o.fault == nil {
					o.fault, o.steps = o.check(t, session, oracle, fmt.Sprint("q", i)), n+1-len(s.definitions)
				}
			}
		default:
			change(step)
		}
	}
	if err := server.stop(); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// check compares the query's sink table with its ad-hoc answer, and that with the oracle's. No row may be rejected.
func (o *outcome) check(t *testing.T, session, oracle *slt.Session, sink string) *fault {
	adHoc, err := session.Run(t.Context(), o.query)
	if err != nil {
		return failure("the ad-hoc query", err)
	}
	o.hadRows = o.hadRows || len(adHoc.Rows) > 0
	if oracle != nil && !o.beyondOracle {
		want, err := oracle.Run(t.Context(), forPostgres(o.query))
		switch {
		// It has no FULL JOIN without an equality, and may move a division below the join that keeps zero from it.
		case sqlState(err) == "0A000" || sqlState(err) == "22012":
			o.beyondOracle = true
		case err != nil:
			return failure("PostgreSQL", err)
		default:
			if f := difference("the ad-hoc answer is not PostgreSQL's", adHoc.Rows, want.Rows); f != nil {
				return f
			}
		}
	}
	stored, err := session.Run(t.Context(), "SELECT * FROM "+sink)
	if failed := sortedRows(t, session, "SELECT error FROM millrace.queries WHERE restarts > 0 AND name = '"+sink+"'"); len(failed) > 0 {
		return &fault{"the streaming query failed", failed[0]}
	}
	if err != nil {
		return failure("reading the sink table", err)
	}
	if f := difference("the sink table is not the ad-hoc answer", stored.Rows, adHoc.Rows); f != nil {
		return f
	}
	return difference("rows were rejected", sortedRows(t, session, "SELECT * FROM millrace.rejected_rows WHERE query = '"+sink+"'"), nil)
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func failure(what string, err error) *fault {
	return &fault{what + " failed with " + sqlState(err), err.Error()}
}

func difference(kind string, got, want []string) *fault {
	slices.Sort(got)
	slices.Sort(want)
	if slices.Equal(got, want) {
		return nil
	}
	const shown = 20
	return &fault{kind, fmt.Sprintf("got  %d rows %q\nwant %d rows %q", len(got), got[:min(shown, len(got))], len(want), want[:min(shown, len(want))])}
}

// report fails the test with the shortest query and history that it finds to have the same kind of fault.
func (s scenario) report(t *testing.T, query *sqlgen.Phrase, f fault) {
	t.Errorf("%s\n%s\nbefore shrinking: %s", f.kind, f.detail, query)
	// shows plays the candidates, and keeps the first that has the fault.
	shows := func(s scenario, candidates ...*sqlgen.Phrase) (found bool) {
		t.Run("shrink", func(t *testing.T) {
			for i, o := range s.play(t, candidates) {
				if !found && o.fault != nil && o.fault.kind == f.kind {
					query, f, found = candidates[i], *o.fault, true
				}
			}
		})
		return found
	}
	dropSteps := func() {
		for size := len(s.steps) / 2; size > 0; size /= 2 {
			for end := len(s.steps); end >= size; end -= size {
				shorter := s
				shorter.steps = slices.Delete(slices.Clone(s.steps), end-size, end)
				if slices.Contains(shorter.steps, createStep) && shows(shorter, query) {
					s = shorter
				}
			}
		}
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for candidates := range slices.Chunk(s.grammar.Simpler(query), queriesPerSeed) {
			if shrunk = shows(s, candidates...); shrunk {
				break
			}
		}
	}
	dropSteps()
	t.Errorf("%s\n%s\nquery %s: %s\nwith seed %d and %v, after:\n%s",
		f.kind, f.detail, s.options, query, s.seed, settingsOf(s.seed), strings.Join(slices.Concat(s.definitions, s.steps), ";\n"))
}
