package dispatcher

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// dataExceptions is the class of SQLSTATEs for a value that cannot be computed.
const dataExceptions = "22"

// A rowSet visits the same rows each time it is called.
type rowSet func(visit func(*batch.Batch) error) error

func noRows(func(*batch.Batch) error) error { return nil }

func (rows rowSet) and(more rowSet) rowSet {
	return func(visit func(*batch.Batch) error) error {
		if err := rows(visit); err != nil {
			return err
		}
		return more(visit)
	}
}

// tableRows reads the tables of a view, and writes changes to objects under prefix.
type tableRows struct {
	ctx     context.Context
	view    *store.View
	objects table.Objects
	prefix  string
}

// changesRows reports whether the take-over may change any row.
func (u *upgrade) changesRows() bool {
	return u.method != carry || u.recomputes || !u.keepsTable() || u.convert != nil && !keepsAsIs(u.convert)
}

func keepsAsIs(calc *jobgraph.Calc) bool {
	for position, e := range calc.Exprs {
		if e.Op != scalar.OpColumn || e.Column != position {
			return false
		}
	}
	return len(calc.Filters) == 0
}

// changeOfOutput returns what leads from the rows that the old version has written to those of the new, which has the given states.
func (u *upgrade) changeOfOutput(t tableRows, states [][]table.Part) ([]table.Part, error) {
	if !u.changesRows() {
		return nil, nil
	}
	present, wanted := rowSet(noRows), rowSet(noRows)
	if u.before.keepsResult() && u.keepsTable() {
		present = t.read(u.output)
	}
	switch u.method {
	case carry:
		if wanted = u.converted(t, nil); u.recomputes {
			saved := task.Saved{Graph: u.after.Graph, States: states, Objects: t.objects}
			wanted = u.explainFailure(func(visit func(*batch.Batch) error) error { return saved.Result(t.ctx, visit) })
		}
	case rebuild:
		wanted = t.read(t.view.TableByID(u.candidate.Output))
	case splice:
		if err := u.findSeam(t); err != nil {
			return nil, err
		}
		fresh := t.view.TableByID(u.candidate.Output)
		if u.before.keepsResult() {
			wanted = u.converted(t, []scalar.Expr{closes(u.output, u.before.Graph.ResultClosing, "<=", u.closedUpTo)})
		}
		wanted = wanted.and(t.compute(fresh, []scalar.Expr{closes(fresh, u.after.Graph.ResultClosing, ">", u.closedUpTo)}, columnsOf(fresh)))
	}
	return t.difference(u.after.Graph.Sink().Types(), present, wanted)
}

// converted returns the rows of the old version that pass the filters, with the columns of the new.
func (u *upgrade) converted(t tableRows, filters []scalar.Expr) rowSet {
	calc := cmp.Or(u.convert, &jobgraph.Calc{Exprs: columnsOf(u.output)})
	return u.explainFailure(t.compute(u.output, slices.Concat(filters, calc.Filters), calc.Exprs))
}

// unconvertible is the error for a result on which an expression fails.
type unconvertible struct {
	error
	cause string
}

func (e unconvertible) Unwrap() error { return e.error }

func (u *upgrade) explainFailure(rows rowSet) rowSet {
	return func(visit func(*batch.Batch) error) error {
		err := rows(visit)
		if err == nil || !strings.HasPrefix(string(sql.AsError(err).Code), dataExceptions) {
			return err
		}
		cause := sql.AsError(err)
		return unconvertible{u.refusal(cause.Code, "the new logic fails for a row of its result: %s", cause.Message).
			WithHint("Guard the expression with CASE or NULLIF."), cause.Message}
	}
}

// findSeam sets the watermark up to which the old version's windows stay. If the new windows are others, or no more
// rows were to come, that is the end of the last one that it wrote, so that no time between the two is left out.
func (u *upgrade) findSeam(t tableRows) error {
	last, closing := u.old.master.Status().Checkpoint, u.before.Graph.ResultClosing
	if u.closedUpTo = last.Watermark; u.before.Graph.Sink().Sink.ClosedUpTo != nil {
		u.closedUpTo = max(u.closedUpTo, *u.before.Graph.Sink().Sink.ClosedUpTo)
	}
	sameWindows := slices.Equal(gridsOf(u.before.Graph), gridsOf(u.after.Graph))
	switch {
	case !u.before.keepsResult() && u.closedUpTo == batch.EndOfTime:
		return u.refusal(sql.ObjectNotInPrerequisiteState, "it has finished, and closed every window").WithHint("Drop it, and create the new version.")
	case !u.before.keepsResult() || sameWindows && u.closedUpTo != batch.EndOfTime:
		return nil
	}
	watermark := u.closedUpTo
	u.closedUpTo = batch.NoWatermark
	return t.read(u.output)(func(b *batch.Batch) error {
		for row, bound := range b.Cols[closing.Key].Ints {
			if at := closing.At(bound); at <= watermark && !b.Cols[closing.Key].IsNull(row) {
				u.closedUpTo = max(u.closedUpTo, at)
			}
		}
		return nil
	})
}

// closes compares the watermark that closes a row's window with the one given.
func closes(t *catalog.Table, closing *jobgraph.Closing, op scalar.Op, watermark int64) scalar.Expr {
	bound, boolean := t.Columns[closing.Key].Type, types.Of(types.Bool)
	if watermark == batch.NoWatermark {
		return scalar.Const(boolean, types.Value{Bool: op == ">"})
	}
	limit := scalar.Const(types.Of(bound.Kind), types.Value{Int: watermark - closing.After})
	return scalar.Expr{Op: op, Type: boolean, Args: []scalar.Expr{scalar.Column(closing.Key, bound), limit}}
}

func columnsOf(t *catalog.Table) (columns []scalar.Expr) {
	for position, column := range t.Columns {
		columns = append(columns, scalar.Column(position, column.Type))
	}
	return columns
}

// byName takes each column of to from that of the same name and type in from. If pad is set, one that from lacks
// is NULL. It returns nil if that does not fill them all.
func byName(from, to *catalog.Table, pad bool) *jobgraph.Calc {
	calc := &jobgraph.Calc{}
	for _, column := range to.Columns {
		switch position := from.ColumnIndex(column.Name); {
		case position < 0 && pad:
			calc.Exprs = append(calc.Exprs, scalar.Null(column.Type))
		case position >= 0 && from.Columns[position].Type == column.Type:
			calc.Exprs = append(calc.Exprs, scalar.Column(position, column.Type))
		default:
			return nil
		}
	}
	return calc
}

func sameKeyNames(a, b *catalog.Table) bool {
	return slices.EqualFunc(a.Key, b.Key, func(i, j int) bool { return a.Columns[i].Name == b.Columns[j].Name })
}

func (t tableRows) read(desc *catalog.Table) rowSet {
	return func(visit func(*batch.Batch) error) error { return scanAll(t.ctx, t.view, desc, visit) }
}

func (t tableRows) compute(desc *catalog.Table, filters, exprs []scalar.Expr) rowSet {
	outputs := func(exprs []scalar.Expr) (columns []jobgraph.Column) {
		for _, e := range exprs {
			columns = append(columns, jobgraph.Column{Type: e.Type})
		}
		return columns
	}
	after := func(id int) []jobgraph.Input { return []jobgraph.Input{{Operator: id, Exchange: jobgraph.Chain}} }
	graph := &jobgraph.Graph{BatchRows: jobgraph.DefaultBatchRows, Tasks: []jobgraph.Task{{Parallelism: 1, Operators: []jobgraph.Operator{
		{ID: 1, Columns: outputs(columnsOf(desc)), Source: &jobgraph.Source{Table: desc, Columns: wholeRows(desc).Columns}},
		{ID: 2, Inputs: after(1), Columns: outputs(exprs), Calc: &jobgraph.Calc{Filters: filters, Exprs: exprs}},
		{ID: 3, Inputs: after(2), Columns: outputs(exprs), Sink: &jobgraph.Sink{Kind: jobgraph.ResultSink}},
	}}}}
	return func(visit func(*batch.Batch) error) error { return exec.Query(t.ctx, graph, t.view, nil, visit) }
}

// difference returns the retractions, and then the inserts, that lead from one set of rows to another.
func (t tableRows) difference(columns []types.Type, from, to rowSet) ([]table.Part, error) {
	added := newRowWriter(t.ctx, t.objects, t.prefix+"added/", columns)
	removed := newRowWriter(t.ctx, t.objects, t.prefix+"removed/", columns)
	unmatched := rowCounts{counts: map[xxh3.Uint128]int64{}}
	err := from(unmatched.add)
	if err == nil {
		err = to(func(b *batch.Batch) error { return added.add(unmatched.match(b)) })
	}
	if err == nil {
		err = from(func(b *batch.Batch) error { return removed.add(unmatched.retract(b)) })
	}
	err = cmp.Or(err, removed.cut(), added.cut())
	return slices.Concat(removed.parts, added.parts), err
}
