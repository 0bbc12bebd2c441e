package session

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

// A writer changes one table within a transaction, and counts the rows for the command tag.
type writer struct {
	engine *Engine
	ctx    context.Context
	tx     *cluster.Tx
	table  *catalog.Table
	rows   int
	// view is the table as it was before an exclusive transaction.
	view *cluster.View
	// tables reads every table as of that view.
	tables table.Scanner
}

func (s *session) insert(ctx context.Context, st *statement.Insert) (int, error) {
	readsTarget := slices.ContainsFunc(tablesOf(st.Plan), func(t *catalog.Table) bool { return t.ID == st.Table.ID })
	switch {
	case st.OnConflict != nil:
		if update := st.OnConflict.Update; update != nil {
			if err := s.await(ctx, update); err != nil {
				return 0, err
			}
		}
		u := newUpsert(st.OnConflict)
		return s.writeExclusive(ctx, st.Table, st.Plan, u.propose)
	case readsTarget:
		return s.writeExclusive(ctx, st.Table, st.Plan, (*writer).insert)
	default:
		return s.writeShared(ctx, st.Table, func(emit func(*batch.Batch) error) error { return s.query(ctx, st.Plan, emit) })
	}
}

func (s *session) update(ctx context.Context, st *statement.Update) (int, error) {
	return s.writeExclusive(ctx, st.Table, st.Plan, (*writer).replace)
}

func (s *session) delete(ctx context.Context, st *statement.Delete) (int, error) {
	return s.writeExclusive(ctx, st.Table, st.Plan, (*writer).remove)
}

// writeShared adds the rows that produce emits. It holds no lock, so it commits together with other such writes.
func (s *session) writeShared(ctx context.Context, target *catalog.Table, produce func(emit func(*batch.Batch) error) error) (int, error) {
	w := &writer{ctx: ctx, tx: s.engine.Cluster.Begin(), table: target}
	defer w.tx.Abort()
	if err := produce(w.insert); err != nil {
		return 0, err
	}
	return w.rows, s.committed(w.tx.Commit(ctx))
}

// writeExclusive applies the rows of a plan while no other statement can change what it read of the target.
func (s *session) writeExclusive(ctx context.Context, target *catalog.Table, plan logical.Node, apply func(*writer, *batch.Batch) error) (int, error) {
	// A checkpoint may need the lock, so the wait for checkpoints comes first.
	if err := s.await(ctx, plan); err != nil {
		return 0, err
	}
	tx, view, err := s.engine.Cluster.BeginExclusive(ctx, target.ID)
	if err != nil {
		return 0, err
	}
	defer tx.Abort()
	w := &writer{ctx: ctx, engine: s.engine, tx: tx, table: target, view: view, tables: s.scanner(view)}
	if err := s.engine.evaluate(ctx, plan, w.tables, func(b *batch.Batch) error { return apply(w, b) }); err != nil {
		return 0, err
	}
	return w.rows, s.committed(tx.Commit(ctx))
}

func (w *writer) insert(b *batch.Batch) error {
	w.rows += b.Len
	return w.tx.Write(w.ctx, w.table.ID, b)
}

func (w *writer) remove(b *batch.Batch) error {
	w.rows += b.Len
	return w.tx.Write(w.ctx, w.table.ID, &batch.Batch{Len: b.Len, Cols: b.Cols, Weights: slices.Repeat([]int64{-1}, b.Len)})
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
	return w.tx.Write(w.ctx, w.table.ID, changes)
}

// halves returns views of the two whole rows that make up each row of pairs.
func halves(pairs *batch.Batch) (first, second *batch.Batch) {
	width := len(pairs.Cols) / 2
	return &batch.Batch{Len: pairs.Len, Cols: pairs.Cols[:width]}, &batch.Batch{Len: pairs.Len, Cols: pairs.Cols[width:]}
}
