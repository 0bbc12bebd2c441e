package server_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server/internal/sqlgen"
)

func TestTimedQueriesEqualTheirBatchAnswers(t *testing.T) { tryNestedQueries(t, newTimedScenario, nil) }

// newTimedScenario has no late row, and one check: when the watermarks are past every row, a sink table holds the batch answer.
func newTimedScenario(rng *rand.Rand) scenario {
	s := scenario{grammar: sqlgen.Timed, definitions: append(nestedTables(),
		"CREATE TABLE lagging ("+nestedColumns+", ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '6' SECOND)",
		"CREATE TABLE revised ("+nestedColumns+", ts TIMESTAMP, PRIMARY KEY (id), WATERMARK FOR ts AS ts - INTERVAL '3600' SECOND)",
		"CREATE VIEW drafts AS SELECT * FROM revised WHERE ts < '2024-01-02'",
		"CREATE VIEW events AS SELECT * FROM log WHERE ts < '2024-01-02'",
		"CREATE VIEW others AS SELECT * FROM lagging WHERE ts < '2024-01-02'",
	)}
	for _, table := range []string{"log", "lagging", "revised"} {
		s.beforeCheck = append(s.beforeCheck, "INSERT INTO "+table+" (id, ts) VALUES (-1, '2024-01-02')")
	}
	if rng.IntN(5) == 0 {
		s.options = "WITH (emit = 'updates')"
	}
	s.steps = []string{createStep}
	second := 0
	for range 28 {
		second += rng.IntN(3)
		clock := fmt.Sprintf("TIMESTAMP '2024-01-01 00:00:%02d'", second)
		s.steps = append(s.steps, strings.ReplaceAll(s.grammar.Expand(rng, "<change>", 1).String(), "CLOCK", clock))
		switch n := rng.IntN(16); {
		case n == 0:
			s.steps = append(s.steps, restartStep)
		case n < 6:
			s.steps = append(s.steps, flushStep)
		}
	}
	s.steps = append(s.steps, checkStep)
	return s
}

// postgresForms spell what only millrace has in PostgreSQL's SQL. They apply in order.
var postgresForms = []struct {
	pattern *regexp.Regexp
	form    string
}{
	{regexp.MustCompile(`STREAMING QUERY`), "VIEW"},
	{regexp.MustCompile(`, WATERMARK .* SECOND`), ""},
	{regexp.MustCompile(`TUMBLE\((\w+), ts, ([^,)]+)\)`), "HOP($1, ts, $2, $2)"},
	{regexp.MustCompile(`HOP\((\w+), ts, ([^,)]+), ([^,)]+)\)`), withWindows(`
		SELECT s, s + $3 FROM generate_series(date_bin($2, r.ts, '1970-01-01'), r.ts - $3 + INTERVAL '1 us', -$2) s`)},
	{regexp.MustCompile(`CUMULATE\((\w+), ts, ([^,)]+), ([^,)]+)\)`), withWindows(`
		SELECT s, e FROM date_bin($3, r.ts, '1970-01-01') s, generate_series(date_bin($2, r.ts, '1970-01-01') + $2, s + $3, $2) e`)},
	{regexp.MustCompile(`SESSION\(TABLE (\w+) PARTITION BY (\w+), DESCRIPTOR\(ts\), ([^,)]+)\)`), withWindows(`
		SELECT max(ts) FILTER (WHERE ts <= r.ts AND (before >= ts - $3) IS NOT TRUE),
			min(ts) FILTER (WHERE ts >= r.ts AND (after <= ts + $3) IS NOT TRUE) + $3
		FROM (SELECT ts, lag(ts) OVER (ORDER BY ts) AS before, lead(ts) OVER (ORDER BY ts) AS after
			FROM $1 p WHERE p.$2 IS NOT DISTINCT FROM r.$2) times`)},
}

// withWindows gives each row r of the input the windows that a query lists for it.
func withWindows(windows string) string {
	return "(SELECT *, window_end - INTERVAL '1 ms' AS window_time FROM $1 r, LATERAL (" + windows + ") w (window_start, window_end))"
}

func forPostgres(statement string) string {
	for _, f := range postgresForms {
		statement = f.pattern.ReplaceAllString(statement, f.form)
	}
	return statement
}
