// Package planner turns bound statements into job graphs. It rewrites the logical plan, chooses operators,
// puts a keyBy exchange where rows must change subtask, and chains the rest into tasks.
// It reads no data and no clock: the same statement over the same tables gives the same graph.
package planner

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/internal/physical"
	"github.com/millrace-sql/millrace/planner/internal/rewrite"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Defaults are what a streaming query gets where it sets no option. Zero values are usable.
type Defaults struct {
	Parallelism, BatchRows int
	// Sink is the kind of the query's INTO table, if that is external.
	Sink jobgraph.SinkKind
}

// A Job is a planned streaming query.
type Job struct {
	Graph *jobgraph.Graph
	// Table describes the sink table to create, but for its ID. It is nil for a query with INTO.
	Table *catalog.Table
	// AppendOnly reports that the query never retracts a row.
	AppendOnly bool
	// Notices say where the query will not do what its text may suggest.
	Notices []string
	// FromSavepoint is the URL of the savepoint to start from, or is empty.
	FromSavepoint string
	// Upgrade says how the job is to replace a query of its name.
	Upgrade Upgrade
}

// Batch plans an ad-hoc query, which exec.Query runs.
func Batch(plan logical.Node) (*jobgraph.Graph, error) {
	builder := physical.Builder{Mode: physical.Mode{Parallelism: 1, Chaining: true}}
	result, err := build(&builder, plan)
	if err != nil {
		return nil, err
	}
	builder.Sink(result, jobgraph.Sink{Kind: jobgraph.ResultSink}, 0)
	return &jobgraph.Graph{Version: jobgraph.Version, Tasks: builder.Tasks, BatchRows: jobgraph.DefaultBatchRows}, nil
}

// Streaming checks a streaming query's options and plans it. Its sources still lack their splits.
func Streaming(query *statement.CreateQuery, defaults Defaults) (*Job, error) {
	opts, err := parseOptions(query.Options, defaults)
	if err != nil {
		return nil, err
	}
	builder := physical.Builder{Mode: opts.mode}
	result, err := build(&builder, query.Plan)
	if err != nil {
		return nil, err
	}
	job := &Job{AppendOnly: result.AppendOnly, Notices: slices.Compact(builder.Notices), FromSavepoint: opts.fromSavepoint, Upgrade: Upgrade(opts.upgrade)}
	sink := jobgraph.Sink{Kind: cmp.Or(defaults.Sink, jobgraph.TableSink)}
	if query.Into == nil {
		job.Table = sinkTable(query, result)
		sink.KeepsWatermarks = job.Table.Watermark != nil
	} else if err := checkInto(query, result); err != nil {
		return nil, err
	}
	if sink.Kind == jobgraph.ExternalSink {
		if sink.Table, err = externalTable(query, result); err != nil {
			return nil, err
		}
	}
	if opts.retention != 0 {
		if err := retain(job.Table, query, result, opts.retention); err != nil {
			return nil, err
		}
	}
	builder.Sink(result, sink, opts.sinkParallelism)

	// To a reader outside, a rejected +new after its -old would look like a delete.
	sendsUpdatesOutside := !result.AppendOnly && sink.Kind != jobgraph.TableSink
	job.Graph = &jobgraph.Graph{
		Version: jobgraph.Version, Tasks: builder.Tasks,
		CheckpointInterval: opts.checkpointInterval, SlotSharing: opts.slotSharing,
		FailOnError: opts.onError == onErrorFail || opts.onError == "" && sendsUpdatesOutside,
		BatchRows:   cmp.Or(defaults.BatchRows, jobgraph.DefaultBatchRows), ResultKey: result.KeyPositions(), ResultClosing: result.Closing(),
	}
	return job, nil
}

func build(builder *physical.Builder, plan logical.Node) (physical.Stream, error) {
	optimized, err := rewrite.Optimize(plan)
	if err != nil {
		return physical.Stream{}, err
	}
	return builder.BuildWithClock(optimized)
}

// Explain describes the plan of a Select or a CreateQuery, a line at a time.
func Explain(s statement.Statement, defaults Defaults) ([]string, error) {
	switch s := s.(type) {
	case *statement.Select:
		graph, err := Batch(s.Plan)
		if err != nil {
			return nil, err
		}
		return afterLogical(s.Plan, section("Job graph", explain.Tasks(graph, false)))
	case *statement.CreateQuery:
		job, err := Streaming(s, defaults)
		if err != nil {
			return nil, err
		}
		return afterLogical(s.Plan, slices.Concat(
			section("Job graph", explain.Tasks(job.Graph, true)),
			section("Output", append(explain.Timing(job.Graph), job.Notices...)),
		))
	default:
		return nil, sql.Unsupported("EXPLAIN of this statement")
	}
}

func afterLogical(plan logical.Node, lines []string) ([]string, error) {
	optimized, err := rewrite.Optimize(plan)
	if err != nil {
		return nil, err
	}
	return append(section("Logical plan", explain.Logical(optimized)), lines...), nil
}

func section(title string, lines []string) []string {
	return slices.Insert(explain.Indent(lines), 0, title)
}
