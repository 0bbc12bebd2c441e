package planner_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected outputs in testdata; read the diff before you commit it")

const schema = `
CREATE TABLE a (id INT PRIMARY KEY, k INT, x INT, n NUMERIC);
CREATE TABLE b (id INT PRIMARY KEY, k INT, y INT);
CREATE TABLE c (k INT, z INT, tags TEXT[]);
CREATE TABLE clicks (page TEXT, who INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE TABLE rates (who INT PRIMARY KEY, rate INT, note TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE feed (k INT, x INT) WITH (connector = 'file', path = 'feed');
CREATE TABLE totals (k INT PRIMARY KEY, total BIGINT)`

type tables map[string]*catalog.Table

func (c tables) Table(_, name string) *catalog.Table { return c[name] }
func (c tables) Names(string) []string               { return slices.Sorted(maps.Keys(c)) }

func bind(t *testing.T, known tables, text string) statement.Statement {
	t.Helper()
	parsed, err := binder.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	bound, err := binder.Bind(parsed[0], binder.Env{Catalog: known})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return bound.Statement
}

func newTables(t *testing.T) tables {
	known := tables{}
	for definition := range strings.SplitSeq(schema, ";") {
		table := bind(t, known, definition).(*statement.CreateTable).Table
		table.ID = catalog.TableID(len(known) + 1)
		known[table.Name] = table
	}
	return known
}

// TestGolden runs testdata/*.txt. A case is comments, a command, a statement, a line of ----, the output and an empty line.
// The command lists what to show: logical, job and output are the parts of EXPLAIN, and graph is a streaming job's settings.
func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("found no golden files", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { runGolden(t, path) })
	}
}

func runGolden(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	known := newTables(t)
	var cases []string
	for block := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		input, want, _ := strings.Cut(block+"\n", "----\n")
		command, text, _ := strings.Cut(input, "\n")
		for strings.HasPrefix(command, "#") {
			command, text, _ = strings.Cut(text, "\n")
		}
		got := strings.Join(show(t, bind(t, known, text), strings.Fields(command)), "\n") + "\n"
		if got != want && !*rewrite {
			t.Errorf("%sgot:\n%swant:\n%s", input, got, want)
		}
		cases = append(cases, input+"----\n"+got)
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func show(t *testing.T, s statement.Statement, parts []string) (shown []string) {
	lines, err := planner.Explain(s, planner.Defaults{})
	if refusal, ok := errors.AsType[*sql.Error](err); ok {
		return []string{strings.TrimSpace(fmt.Sprintf("error %s at %d: %s\n%s", refusal.Code, refusal.Pos, refusal.Message, refusal.Hint))}
	} else if err != nil {
		t.Fatal(err)
	}
	wanted := false
	for _, line := range lines {
		if text, indented := strings.CutPrefix(line, "  "); !indented {
			wanted = slices.Contains(parts, strings.ToLower(strings.Fields(line)[0]))
		} else if wanted {
			shown = append(shown, text)
		}
	}
	job := plan(t, s)
	checkGraph(t, job.Graph)
	if slices.Contains(parts, "graph") {
		shown = append(shown, settings(job)...)
	}
	return shown
}

func plan(t *testing.T, s statement.Statement) *planner.Job {
	job := &planner.Job{}
	var err error
	if query, ok := s.(*statement.CreateQuery); ok {
		job, err = planner.Streaming(query, planner.Defaults{})
	} else {
		job.Graph, err = planner.Batch(s.(*statement.Select).Plan)
	}
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func settings(job *planner.Job) []string {
	g := job.Graph
	lines := []string{fmt.Sprintf("every %s, fail on error %t, slot sharing %t, append-only %t",
		g.CheckpointInterval, g.FailOnError, g.SlotSharing, job.AppendOnly)}
	for _, source := range g.Sources() {
		lines = append(lines, fmt.Sprintf("source %s: event time %t, rejects the future %t", source.Table.Name, source.EventTime, source.JudgesTime))
	}
	if table := job.Table; table != nil {
		lines = append(lines, fmt.Sprintf("table: key %v, watermark %t", table.Key, table.Watermark != nil))
	}
	return lines
}

// checkGraph checks what package jobgraph promises of every graph, and that the graph can be stored.
func checkGraph(t *testing.T, graph *jobgraph.Graph) {
	taskOf := map[int]int{}
	for i, task := range graph.Tasks {
		for j, op := range task.Operators {
			for _, input := range op.Inputs {
				from, earlier := taskOf[input.Operator]
				uneven := input.Exchange == jobgraph.Forward && graph.Tasks[from].Parallelism != task.Parallelism
				if !earlier || (j > 0) != (from == i) || uneven {
					t.Errorf("operator %d of task %q cannot have the input %+v", op.ID, task.Name, input)
				}
			}
			taskOf[op.ID] = i
		}
	}
	stored, err := graph.Encode()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := jobgraph.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := loaded.Encode(); !bytes.Equal(stored, again) {
		t.Errorf("%s\nwas stored again as (%v)\n%s", stored, err, again)
	}
	for id := range taskOf {
		if before, after := graph.Operator(id).Types(), loaded.Operator(id).Types(); !reflect.DeepEqual(before, after) {
			t.Errorf("the types %v of operator %d were loaded as %v", before, id, after)
		}
	}
}

func TestDecodeRefusesOtherFormats(t *testing.T) {
	for stored, want := range map[string]string{`{"version": 2}`: "format version 2", `{"version": 1, "tasks": [`: "decoding job graph"} {
		if _, err := jobgraph.Decode([]byte(stored)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", stored, err, want)
		}
	}
}

func TestUpdatesSentOutsideFailOnErrorByDefault(t *testing.T) {
	known := newTables(t)
	for text, want := range map[string]bool{
		"AS SELECT k FROM a":                            true,
		"WITH (on_error = 'reject') AS SELECT k FROM a": false,
		"AS SELECT page FROM clicks":                    false,
	} {
		query := bind(t, known, "CREATE STREAMING QUERY q "+text).(*statement.CreateQuery)
		job, err := planner.Streaming(query, planner.Defaults{Sink: jobgraph.BlackholeSink})
		if err != nil || job.Graph.FailOnError != want {
			t.Errorf("%s: got %+v and %v, want FailOnError %t", text, job, err, want)
		}
	}
}

// Each of these subqueries reads the rows outside twice, so copying those would double the plan each time.
func TestPlanGrowsInStepWithItsSubqueries(t *testing.T) {
	const subqueries = 20
	text := "CREATE STREAMING QUERY q AS SELECT id"
	for i := range subqueries {
		text += fmt.Sprintf(", (SELECT count(*) FROM b WHERE b.y < a.x + %d) AS n%[1]d", i)
	}
	if tasks := len(plan(t, bind(t, newTables(t), text+" FROM a")).Graph.Tasks); tasks > 5*subqueries {
		t.Errorf("%d subqueries took %d tasks", subqueries, tasks)
	}
}
