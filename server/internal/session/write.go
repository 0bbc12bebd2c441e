package session

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

// errRedefined asks for a statement to be bound again: while it waited, a table of its was altered or dropped.
var errRedefined = errors.New("a table was redefined")

func stillDefined(current bool, err error) error {
	if err == nil && !current {
		return errRedefined
	}
	return err
}

// A mutation is a statement that changes the rows of one table.
type mutation struct {
	table *catalog.Table
	// plans are all that it evaluates, besides returning.
	plans []logical.Node
	// produce may run more than once if reads is set, which says that the changes depend on the table's rows.
	produce   func(*writer) error
	reads     bool
	returning *statement.Returning
	deletes   bool
}

// A writer is one run of a mutation. It counts the rows for the command tag.
type writer struct {
	engine *Engine
	ctx    context.Context
	table  *catalog.Table
	write  func(*batch.Batch) error
	rows   int
	// view has the tables as they were before the statement, and tables reads them.
	view   *cluster.View
	tables table.Scanner
}

func (s *session) insert(ctx context.Context, st *statement.Insert, result pgwire.Result) (int, error) {
	m := mutation{
		table: st.Table, plans: []logical.Node{st.Plan}, returning: st.Returning,
		produce: func(w *writer) error { return w.evaluate(st.Plan, w.insert) },
		reads:   slices.ContainsFunc(tablesOf(st.Plan), func(t *catalog.Table) bool { return t.ID == st.Table.ID }),
	}
	if st.OnConflict != nil {
		m.reads, m.produce = true, func(w *writer) error {
			u := newUpsert(st.OnConflict)
			return w.evaluate(st.Plan, func(b *batch.Batch) error { return u.propose(w, b) })
		}
		if update := st.OnConflict.Update; update != nil {
			m.plans = append(m.plans, update)
		}
	}
	return s.mutate(ctx, m, result)
}

func (s *session) update(ctx context.Context, st *statement.Update, result pgwire.Result) (int, error) {
	return s.mutate(ctx, mutation{
		table: st.Table, plans: []logical.Node{st.Plan}, returning: st.Returning, reads: true,
		produce: func(w *writer) error { return w.evaluate(st.Plan, w.replace) },
	}, result)
}

func (s *session) delete(ctx context.Context, st *statement.Delete, result pgwire.Result) (int, error) {
	return s.mutate(ctx, mutation{
		table: st.Table, plans: []logical.Node{st.Plan}, returning: st.Returning, reads: true, deletes: true,
		produce: func(w *writer) error { return w.evaluate(st.Plan, w.remove) },
	}, result)
}

func (s *session) mutate(ctx context.Context, m mutation, result pgwire.Result) (int, error) {
	if m.returning != nil {
		m.plans = append(m.plans, m.returning.Plan)
	}
	for _, plan := range m.plans {
		if err := s.await(ctx, plan); err != nil {
			return 0, err
		}
	}
	tx := s.tx
	if err := stillDefined(tx.work.Enter(ctx, m.table)); err != nil {
		return 0, err
	}
	var before *cluster.View
	if m.returning != nil {
		before = s.view()
		defer before.Release()
	}
	var w *writer
	change := cluster.Change{
		Table: m.table, Reads: m.reads, Final: tx.final && m.returning == nil,
		Produce: func(view *cluster.View, write func(*batch.Batch) error) error {
			w = &writer{engine: s.engine, ctx: ctx, table: m.table, write: write, view: view, tables: s.scanner(view)}
			return m.produce(w)
		},
	}
	// A statement by itself is not held to the bound on a transaction, or there would be no way to load a large table.
	if tx.block || tx.wrote {
		change.Reserve = tx.reserve
	}
	written, err := tx.work.Change(ctx, change)
	if err != nil {
		return 0, err
	}
	if tx.wrote = true; m.returning == nil {
		return w.rows, nil
	}
	if err := result.Columns(resultColumns(m.returning.Plan)); err != nil {
		return 0, err
	}
	rows := tx.work.Rows(written, m.deletes)
	defer rows.Close()
	gathered := gathering{emit: result.Rows}
	if err := s.engine.evaluate(ctx, m.returning.Plan, withRows{s.scanner(before), m.returning.Rows, rows}, gathered.add); err != nil {
		return 0, err
	}
	return w.rows, gathered.flush()
}

// withRows serves the one scan of a virtual table, and leaves the tables of subqueries to another Scanner.
type withRows struct {
	others table.Scanner
	table  *catalog.Table
	rows   table.Reader
}

func (r withRows) Scan(ctx context.Context, request table.Scan) (table.Reader, error) {
	if request.Table != r.table {
		return r.others.Scan(ctx, request)
	}
	return scan.Project(r.rows, request.Columns), nil
}

func (w *writer) evaluate(plan logical.Node, apply func(*batch.Batch) error) error {
	return w.engine.evaluate(w.ctx, plan, w.tables, apply)
}

func (w *writer) insert(b *batch.Batch) error {
	w.rows += b.Len
	return w.write(b)
}

func (w *writer) remove(b *batch.Batch) error {
	w.rows += b.Len
	return w.write(&batch.Batch{Len: b.Len, Cols: b.Cols, Weights: slices.Repeat([]int64{-1}, b.Len)})
}

// replace writes each pair of an old and a new row as -old, +new.
func (w *writer) replace(pairs *batch.Batch) error {
	before, after := halves(pairs)
	both := before.Clone()
	both.Append(after)
	order := make([]int32, 0, both.Len)
	for row := range int32(pairs.Len) {
		order = append(order, row, int32(pairs.Len)+row)
	}
	changes := batch.New(both.Types())
	changes.AppendRows(both, order)
	changes.Weights = slices.Repeat([]int64{-1, 1}, pairs.Len)
	w.rows += pairs.Len
	return w.write(changes)
}

// halves returns views of the two whole rows that make up each row of pairs.
func halves(pairs *batch.Batch) (first, second *batch.Batch) {
	width := len(pairs.Cols) / 2
	return &batch.Batch{Len: pairs.Len, Cols: pairs.Cols[:width]}, &batch.Batch{Len: pairs.Len, Cols: pairs.Cols[width:]}
}

func (s *session) truncate(ctx context.Context, st *statement.Truncate) error {
	work := s.tx.work
	for _, t := range byID(st.Tables) {
		if err := stillDefined(work.Own(ctx, t)); err != nil {
			return err
		}
	}
	for _, t := range st.Tables {
		if _, err := work.Enter(ctx, t); err != nil {
			return err
		}
		if err := work.Clear(t); err != nil {
			return err
		}
	}
	return nil
}

// byID is the order in which one statement locks tables, so that two such cannot deadlock.
func byID(tables []*catalog.Table) []*catalog.Table {
	return slices.SortedFunc(slices.Values(tables), func(a, b *catalog.Table) int { return int(a.ID) - int(b.ID) })
}
