package planner

import (
	"encoding/json"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A term numbers a value or a set of rows. Those that are computed alike have the same number, in either graph.
type term = int

type terms struct {
	Comparer
	numbers map[string]term
	// exprs has the terms that a Calc computes. Their columns are terms.
	exprs map[term]scalar.Expr
}

func (t *terms) of(parts ...any) term {
	encoded, _ := json.Marshal(parts) // They are plain data.
	if t.numbers[string(encoded)] == 0 {
		t.numbers[string(encoded)] = len(t.numbers) + 1
	}
	return t.numbers[string(encoded)]
}

// A flow is the output of an operator: those rows of base that pass the filters.
type flow struct {
	base             term
	filters, columns []term
}

func (t *terms) rowsOf(f flow) term { return t.of(f.base, slices.Sorted(slices.Values(f.filters))) }

func (f flow) column(position int) term { return f.columns[position] }

func (f flow) pick(positions []int) (picked []term) {
	for _, position := range positions {
		picked = append(picked, f.columns[position])
	}
	return picked
}

type stateKeeper struct {
	op    *jobgraph.Operator
	state term
}

type traced struct {
	keepers []stateKeeper
	result  flow
}

func (t *terms) trace(graph *jobgraph.Graph) (all traced) {
	flows := map[int]flow{}
	for _, op := range operatorsOf(graph) {
		var inputs []flow
		for _, in := range op.Inputs {
			inputs = append(inputs, flows[in.Operator])
		}
		var out flow
		switch {
		case op.Sink != nil:
			all.result = inputs[0]
		case op.Calc != nil:
			out = t.calc(&op, inputs[0])
		case op.Window != nil:
			out = t.window(&op, inputs[0])
		case op.DropLate != nil:
			out = flow{base: t.of("drop late", t.rowsOf(inputs[0]), inputs[0].column(op.DropLate.EventTime)), columns: inputs[0].columns}
		case op.Union != nil:
			out = t.union(&op, inputs)
		case op.Generate != nil:
			out = t.opaque(&op, inputs)
		default:
			out = t.stateful(&op, inputs)
			all.keepers = append(all.keepers, stateKeeper{&op, out.base})
		}
		flows[op.ID] = out
	}
	return all
}

func (t *terms) calc(op *jobgraph.Operator, in flow) flow {
	out := flow{base: in.base, filters: slices.Clone(in.filters)}
	for _, filter := range op.Calc.Filters {
		for _, condition := range filter.Conjuncts() {
			if !t.OverlookFilters || !op.AppendOnly {
				out.filters = append(out.filters, t.expr(condition.Renumber(in.column)))
			}
		}
	}
	for _, e := range op.Calc.Exprs {
		out.columns = append(out.columns, t.expr(e.Renumber(in.column)))
	}
	return out
}

func (t *terms) expr(e scalar.Expr) term {
	if e.Op == scalar.OpColumn {
		return e.Column
	}
	e.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = scalar.Column(t.expr(arg), arg.Type)
	}
	computed := t.of(e)
	t.exprs[computed] = e
	return computed
}

func (t *terms) window(op *jobgraph.Operator, in flow) flow {
	spec := *op.Window
	if spec.EventTime = in.column(spec.EventTime); spec.FirstEnd != nil {
		spec.FirstEnd = new(in.column(*spec.FirstEnd))
	}
	return t.numbered(t.of(spec, t.rowsOf(in)), slices.Clone(in.columns), op)
}

// numbered returns the rows of base, with a new term for each column of op after those given.
func (t *terms) numbered(base term, columns []term, op *jobgraph.Operator) flow {
	for added := range len(op.Columns) - len(columns) {
		columns = append(columns, t.of("column", base, added))
	}
	return flow{base: base, columns: columns}
}

func (t *terms) union(op *jobgraph.Operator, inputs []flow) flow {
	rows, columns := []term{}, make([][]term, len(op.Columns))
	for _, in := range inputs {
		rows = append(rows, t.rowsOf(in))
		for i := range columns {
			columns[i] = append(columns[i], in.column(i))
		}
	}
	out := flow{base: t.of("union", rows)}
	for _, merged := range columns {
		out.columns = append(out.columns, t.of("union column", out.base, merged))
	}
	return out
}

func (t *terms) stateful(op *jobgraph.Operator, inputs []flow) flow {
	switch {
	case op.Source != nil:
		return t.source(op)
	case op.Aggregate != nil:
		return t.aggregate(op, inputs[0])
	default:
		return t.opaque(op, inputs)
	}
}

// source depends on the columns that are read only if it remembers rows.
func (t *terms) source(op *jobgraph.Operator) flow {
	s := op.Source
	var out flow
	var origin string
	for _, position := range s.Columns {
		out.columns = append(out.columns, t.field(s.Table, position))
	}
	if s.Table.Kind == catalog.External {
		origin = t.Origin(s.Table)
	}
	var time, remembered []term
	if w := s.Table.Watermark; s.EventTime {
		time = []term{t.field(s.Table, w.Column), t.of(w.Delay)}
	}
	if !op.AppendOnly && (s.Table.Kind == catalog.External || s.JudgesTime) {
		remembered = out.columns
	}
	out.base = t.of(s.Table.ID, origin, op.AppendOnly, time, s.JudgesTime, remembered)
	return out
}

func (t *terms) field(table *catalog.Table, position int) term {
	column := table.Columns[position]
	if table.Kind != catalog.External {
		return t.of("stored", table.ID, position)
	}
	if column.Computed != nil {
		column.Computed = new(column.Computed.Renumber(func(from int) int { return t.field(table, from) }))
	}
	return t.of(table.ID, column)
}

func (t *terms) aggregate(op *jobgraph.Operator, in flow) flow {
	spec := *op.Aggregate
	spec.Keys, spec.Calls = in.pick(spec.Keys), nil
	if spec.Phase == jobgraph.Final { // Its calls are those of the Partial that packed this column.
		spec.Packed = in.column(spec.Packed)
	} else {
		for _, call := range op.Aggregate.Calls {
			spec.Calls = append(spec.Calls, call.Renumber(in.column))
		}
	}
	return t.numbered(t.of(spec, t.rowsOf(in), op.AppendOnly, op.StateTTL), nil, op)
}

// opaque takes an operator to depend on every column of its inputs, and on their order.
func (t *terms) opaque(op *jobgraph.Operator, inputs []flow) flow {
	spec, parts := *op, []any{}
	spec.ID, spec.Inputs = 0, nil
	for i, in := range inputs {
		parts = append(parts, t.rowsOf(in), in.columns, op.Inputs[i].Keys)
	}
	return t.numbered(t.of(meaning(spec), parts), nil, op)
}
