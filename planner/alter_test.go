package planner_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

func planWith(query *statement.CreateQuery, options []statement.Option) (*planner.Job, error) {
	changed := *query
	changed.Options = options
	return planner.Streaming(&changed, planner.Defaults{})
}

// goldenQueries returns the streaming queries of the golden files.
func goldenQueries(t *testing.T) (queries []*statement.CreateQuery) {
	paths, _ := filepath.Glob("testdata/*.txt")
	known, pattern := newTables(t), regexp.MustCompile(`(?ms)^(CREATE STREAMING QUERY.*?)^----`)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range pattern.FindAllStringSubmatch(string(content), -1) {
			queries = append(queries, bind(t, known, match[1]).(*statement.CreateQuery))
		}
	}
	if len(queries) < 20 {
		t.Fatalf("found only %d queries", len(queries))
	}
	return queries
}

func TestAlterGivesTheGraphThatPlanningWould(t *testing.T) {
	steps := [][]statement.Option{
		{{Key: "parallelism", Value: "4"}}, {{Key: "parallelism", Value: "1"}}, {{Key: "sink_parallelism", Value: "1"}},
		{{Key: "parallelism", Value: "6"}, {Key: "slot_sharing", Value: "false"}}, {{Key: "sink_parallelism", Value: "6"}},
		{{Key: "checkpoint_interval", Value: "5 s"}, {Key: "on_error", Value: "fail"}, {Key: "sink_parallelism", Value: "2"}},
	}
	for _, query := range goldenQueries(t) {
		job, err := planWith(query, query.Options)
		if err != nil {
			continue
		}
		graph, options := job.Graph, query.Options
		for _, changes := range steps {
			if graph, err = planner.Alter(graph, options, changes); err == nil {
				err = graph.Validate()
			}
			if err != nil {
				t.Fatalf("%s\nSET %v: %v", query.Definition, changes, err)
			}
			options = planner.MergeOptions(options, changes)
			want, err := planWith(query, options)
			if err != nil {
				t.Fatal(err)
			}
			if difference := planner.Difference(want.Graph, graph, "the altered one"); difference != "" {
				t.Errorf("%s\nSET %v: %s", query.Definition, changes, difference)
			}
			// A result of at most one row has no key to go by, and the planner alone knows that it may be gathered.
			if len(graph.ResultKey) > 0 && !reflect.DeepEqual(graph, want.Graph) {
				t.Errorf("%s\nSET %v gave\n%+v, want\n%+v", query.Definition, changes, graph, want.Graph)
			}
		}
	}
}

func mustPlan(t *testing.T, text string) *planner.Job {
	job, err := planner.Streaming(bind(t, newTables(t), "CREATE STREAMING QUERY q "+text).(*statement.CreateQuery), planner.Defaults{Parallelism: 2})
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestDifferenceNamesTheOperator(t *testing.T) {
	saved := mustPlan(t, "AS SELECT k, sum(x) FROM a WHERE x > 1 GROUP BY k").Graph
	for text, want := range map[string]string{
		"WITH (chaining = false, parallelism = 5) AS SELECT k AS key, sum(x) AS total FROM a WHERE x > 1 GROUP BY 1": `^$`,

		"AS SELECT k, sum(x) FROM a WHERE x > 2 GROUP BY k":                             `Calc, differs from that of it in calc\.filters\[0\]`,
		"AS SELECT k, count(x) FROM a WHERE x > 1 GROUP BY k":                           `Aggregate.* in aggregate\.calls\[0\]`,
		"WITH (state_ttl = '1 day') AS SELECT k, sum(x) FROM a WHERE x > 1 GROUP BY k ": `operator 3 is .*, but in it it is`,
		"AS SELECT k, sum(x) FROM feed WHERE x > 1 GROUP BY k":                          `Source\(feed\), differs`,
	} {
		if got := planner.Difference(mustPlan(t, text).Graph, saved, "it"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s\ngave %q, want %s", text, got, want)
		}
	}
}

func TestValidateFindsEachFaultOfShape(t *testing.T) {
	for want, spoil := range map[string]func(g *jobgraph.Graph){
		"format version":      func(g *jobgraph.Graph) { g.Version++ },
		"checkpoint interval": func(g *jobgraph.Graph) { g.CheckpointInterval = 0 },
		"rows of a batch":     func(g *jobgraph.Graph) { g.BatchRows = 1 << 30 },
		"0 sinks":             func(g *jobgraph.Graph) { g.Tasks = g.Tasks[:1] },
		"parallelism":         func(g *jobgraph.Graph) { g.Tasks[0].Parallelism = -1 },
		"no operator":         func(g *jobgraph.Graph) { g.Tasks[1].Operators = nil },
		"shares its id":       func(g *jobgraph.Graph) { g.Tasks[1].Operators[0].ID = 1 },
		"either be a source":  func(g *jobgraph.Graph) { g.Tasks[0].Operators[0].Source.Table = nil },
		"from operator 99":    func(g *jobgraph.Graph) { g.Tasks[1].Operators[0].Inputs[0].Operator = 99 },
		`exchange "hash"`:     func(g *jobgraph.Graph) { g.Tasks[1].Operators[0].Inputs[0].Keys = []int{50} },
		`exchange "gather"`:   func(g *jobgraph.Graph) { g.Tasks[1].Operators[0].Inputs[0].Exchange = jobgraph.Gather },
		`exchange "forward"`: func(g *jobgraph.Graph) {
			g.Tasks[1].Parallelism, g.Tasks[1].Operators[0].Inputs[0].Exchange = 1, jobgraph.Forward
		},
	} {
		graph := mustPlan(t, "AS SELECT k, sum(x) FROM a GROUP BY k").Graph
		spoil(graph)
		if err := graph.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRetentionFindsTheColumnThatTellsARowsAge(t *testing.T) {
	const windows = " FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end"
	for text, want := range map[string]int{
		"SELECT page, ts FROM clicks":                         1,
		"SELECT count(*), window_start" + windows:             1,
		"SELECT window_start, count(*), window_end" + windows: 2,
	} {
		if got := mustPlan(t, "WITH (retention = '2 days') AS "+text).Table.Retention; got.Column != want || got.Micros != 48*3600e6 {
			t.Errorf("%s\ngave %+v, want column %d", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"WITH (retention = '1 day') AS SELECT page, max(ts) FROM clicks GROUP BY page":    "needs an event time",
		"WITH (retention = 90) AS SELECT ts FROM clicks":                                  "invalid value",
		"INTO totals WITH (retention = '1 day') AS SELECT k, sum(x) FROM a GROUP BY k   ": `writes into "totals"`,
	} {
		_, err := planner.Streaming(bind(t, newTables(t), "CREATE STREAMING QUERY q "+text).(*statement.CreateQuery), planner.Defaults{})
		if err == nil || !strings.Contains(err.Error(), want) || sql.AsError(err).Pos == 0 {
			t.Errorf("%s\ngave %v, want an error with %q and a position", text, err, want)
		}
	}
}

func TestDifferenceOverlooksShortcutsThatTheOtherLacks(t *testing.T) {
	for _, text := range []string{
		"AS SELECT k FROM feed JOIN (SELECT max(x) m FROM feed) g ON x = m",
		"AS SELECT x, min(page) FROM feed JOIN clicks ON who = k GROUP BY x",
	} {
		with, without := mustPlan(t, text).Graph, mustPlan(t, text).Graph
		for _, task := range without.Tasks {
			if op := task.Operators[0]; op.Join != nil {
				op.Join.Leading, op.Inputs[0].Leaders = nil, nil
			}
		}
		if difference := planner.Difference(with, without, "it"); difference != "" {
			t.Errorf("%s: %s", text, difference)
		}
		if planner.Difference(without, with, "it") == "" {
			t.Errorf("%s: a shortcut that was not planned went unnoticed", text)
		}
	}
}
