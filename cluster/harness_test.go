package cluster

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

var bigint = types.Of(types.Int8)

// A harness is a cluster and one session. Every table in it has one bigint column, n.
type harness struct {
	*testing.T
	*Cluster
	ctx       context.Context
	options   Options
	lastWrite table.Seq
}

func start(t *testing.T, slots int) *harness {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	h := &harness{T: t, ctx: ctx, options: Options{DataDir: t.TempDir(), Slots: slots, Memory: 600, Logger: slog.New(slog.DiscardHandler)}}
	h.open()
	t.Cleanup(func() {
		defer cancel()
		h.must(h.Close())
	})
	return h
}

func (h *harness) open() {
	var err error
	h.Cluster, err = Start(h.ctx, h.options)
	h.must(err)
}

func (h *harness) restart() {
	h.must(h.Close())
	h.open()
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) wrote(seq table.Seq, err error) error {
	h.lastWrite = max(h.lastWrite, seq)
	return err
}

// refused checks the SQLSTATE of err, and that its message or detail has the given text.
func (h *harness) refused(err error, code sql.Code, text string) {
	h.Helper()
	var refusal *sql.Error
	if !errors.As(err, &refusal) || refusal.Code != code || !strings.Contains(refusal.Message+"\n"+refusal.Detail, text) {
		h.Fatalf("got %#v, want %s with %q", err, code, text)
	}
}

func describeTable(name string, kind catalog.Kind) *catalog.Table {
	return &catalog.Table{Name: name, Kind: kind, Columns: []catalog.Column{{Name: "n", Type: bigint}}}
}

func (h *harness) createStored(names ...string) {
	for _, name := range names {
		h.must(h.wrote(h.CreateTable(h.ctx, describeTable(name, catalog.Stored))))
	}
}

func (h *harness) createExternal(name string, options map[string]string) {
	desc := describeTable(name, catalog.External)
	desc.Options = options
	h.must(h.wrote(h.CreateTable(h.ctx, desc)))
}

func (h *harness) table(name string) *catalog.Table {
	view := h.View()
	defer view.Release()
	return view.Table(name)
}

func rowsOf(values ...int64) *batch.Batch {
	rows := batch.New([]types.Type{bigint})
	rows.Cols[0].Ints, rows.Len = values, len(values)
	return rows
}

func (h *harness) write(name string, rows *batch.Batch) error {
	work, desc := h.Begin(), h.table(name)
	defer work.Abort()
	if _, err := work.Enter(h.ctx, desc); err != nil {
		return err
	}
	produce := func(_ *View, write func(*batch.Batch) error) error { return write(rows) }
	if _, err := work.Change(h.ctx, Change{Table: desc, Produce: produce}); err != nil {
		return err
	}
	return h.wrote(work.Commit(h.ctx))
}

func (h *harness) insert(name string, values ...int64) {
	h.Helper()
	h.must(h.write(name, rowsOf(values...)))
}

// expect reads a table as the session would, and returns the queries upstream of it.
func (h *harness) expect(name string, want ...int64) []Query {
	h.Helper()
	desc := h.table(name)
	chain, err := h.AwaitTable(h.ctx, desc.ID, h.lastWrite)
	h.must(err)
	view := h.View()
	defer view.Release()
	reader, err := view.Scan(h.ctx, table.Scan{Table: desc, Columns: []int{0}})
	h.must(err)
	defer reader.Close()
	var got []int64
	for rows, err := reader.Next(h.ctx); !errors.Is(err, io.EOF); rows, err = reader.Next(h.ctx) {
		h.must(err)
		got = append(got, rows.Cols[0].Ints[:rows.Len]...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		h.Fatalf("%s holds %v, want %v; upstream is %+v", name, got, want, chain)
	}
	return chain
}

func (h *harness) expectState(name string, want State) Query {
	h.Helper()
	q, err := h.Query(name)
	h.must(err)
	if q.State != want {
		h.Fatalf("%s is %s (%v), want %s", name, q.State, q.Error, want)
	}
	return q
}

func (h *harness) drop(kind statement.ObjectKind, cascade bool, names ...string) (Dropped, error) {
	drop := &statement.Drop{Kind: kind, Cascade: cascade}
	for _, name := range names {
		drop.Names = append(drop.Names, statement.Name{Text: name})
	}
	return h.Drop(h.ctx, drop)
}

// A plan is the middle of a job: what it does with n, and how widely.
type plan struct {
	operator    jobgraph.Operator
	parallelism int
}

// copyOf is SELECT n, failing on a NULL.
func copyOf(parallelism int) plan {
	message := "n is null"
	required := scalar.Expr{Op: scalar.OpRequire, Type: bigint, Args: []scalar.Expr{
		scalar.Column(0, bigint), {Op: scalar.OpConst, Type: types.Of(types.Text), Literal: &message},
	}}
	return plan{jobgraph.Operator{Calc: &jobgraph.Calc{Exprs: []scalar.Expr{required}}, AppendOnly: true}, parallelism}
}

// countOf is SELECT count(*).
func countOf() plan {
	return plan{jobgraph.Operator{Aggregate: &jobgraph.Aggregate{
		Phase: jobgraph.Complete, Retracts: true,
		Calls: []scalar.Aggregate{{Func: "count", Type: bigint}}, ArgTypes: []types.Type{types.Of(types.Unknown)},
	}}, 1}
}

// create makes a query with an interval so long that only a wait or an end brings on a checkpoint.
// It owns its sink table if into is empty.
func (h *harness) create(name string, p plan, from, into string) error {
	columns := []jobgraph.Column{{Name: "n", Type: bigint}}
	source := &jobgraph.Source{Table: h.table(from), Columns: []int{0}}
	if source.Table.Kind == catalog.External {
		h.must(connector.Prepare(source, 1))
	}
	middle := p.operator
	middle.ID, middle.Columns = 2, columns
	middle.Inputs = []jobgraph.Input{{Operator: 1, Exchange: jobgraph.Hash, Keys: []int{0}}}
	spec := QuerySpec{Name: name, Definition: "the text of " + name, Into: h.table(into), Graph: &jobgraph.Graph{
		Version: jobgraph.Version, CheckpointInterval: time.Hour, FailOnError: true, SlotSharing: true, BatchRows: batch.DefaultRows,
		Tasks: []jobgraph.Task{
			{Name: "source", Parallelism: 1, Operators: []jobgraph.Operator{{ID: 1, Columns: columns, Source: source}}},
			{Name: "sink", Parallelism: p.parallelism, Operators: []jobgraph.Operator{middle, {
				ID: 3, Columns: columns, AppendOnly: middle.AppendOnly,
				Inputs: []jobgraph.Input{{Operator: 2, Exchange: jobgraph.Chain}}, Sink: &jobgraph.Sink{Kind: jobgraph.TableSink},
			}}},
		},
	}}
	if into == "" {
		spec.Sink = describeTable(name, catalog.Sink)
	}
	return h.wrote(h.CreateQuery(h.ctx, spec))
}
