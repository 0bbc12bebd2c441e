package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var bigint = types.Of(types.Int8)

func number(n int64) scalar.Expr { return scalar.Const(bigint, types.Value{Int: n}) }

// rowsOf strips a query of what does not decide whether it has a row.
func rowsOf(n logical.Node) logical.Node {
	switch n := n.(type) {
	case *logical.Project:
		return rowsOf(n.Input)
	case *logical.Sort:
		return rowsOf(n.Input)
	case *logical.Limit:
		if offset, count, ok := literalRange(n); ok && offset == 0 && count != 0 {
			return rowsOf(n.Input)
		}
	}
	return n
}

// literalRange returns a Limit's numbers, if they are written out and valid. Count is -1 for no limit.
func literalRange(n *logical.Limit) (offset, count int64, ok bool) {
	read := func(e scalar.Expr, ifNull int64) (int64, bool) {
		value, known := Integer(e)
		if value.Null {
			return ifNull, known
		}
		return value.Int, known && value.Int >= 0
	}
	offset, offsetOK := read(n.Offset, 0)
	count, countOK := read(n.Count, -1)
	return offset, count, offsetOK && countOK
}

// match tells whether each outer row has an inner row that passes the condition, or keeps only the wanted ones.
func (d *decorrelator) match(p pairing, condition scalar.Expr, wanted use) (logical.Node, scalar.Expr) {
	switch wanted {
	case ifTrue:
		return p.join(logical.SemiJoin, condition), always
	case ifFalse:
		return p.join(logical.AntiJoin, condition), never
	default:
		join := p.join(logical.MarkJoin, condition)
		join.Mark = d.column("found", boolean)
		return join, join.Mark.Ref()
	}
}

// quantify computes ANY, which is NULL if no comparison is true and some is NULL. One join asks each question.
func (d *decorrelator) quantify(p pairing, comparison scalar.Expr, wanted use) (logical.Node, scalar.Expr) {
	if erratic(comparison) {
		d.fail(sql.Unsupported("a volatile function compared with a subquery").WithHint("Call it in a subquery in FROM."))
	}
	if wanted == ifTrue || neverNull(comparison, p) {
		return d.match(p, comparison, wanted)
	}
	p.inner = share(p.inner)
	var found scalar.Expr
	p.outer, found = d.match(p, comparison, wanted)
	doubts, doubt := d.doubts(p, comparison)
	plan, unknown := d.match(doubts, doubt, wanted)
	if wanted == ifFalse {
		return plan, never
	}
	return plan, test(scalar.OpCase, found, always, unknown, scalar.Null(boolean), never)
}

// doubts prepares the search for a comparison that is NULL, so that rows with no NULL never meet each other.
// The inner rows come once for outer rows that have a NULL, and those that have one themselves come again for the rest.
func (d *decorrelator) doubts(p pairing, comparison scalar.Expr) (pairing, scalar.Expr) {
	columns, isNull := p.inner.Columns(), test(scalar.OpIsNull, comparison)
	var nulls [2][]scalar.Expr
	for _, part := range comparison.Conjuncts() {
		if !slices.Contains(comparisons, part.Op) || readsAny(part.Args[left], columns) || !readsOnly(part.Args[right], columns) {
			return p, isNull
		}
		for side, operand := range part.Args {
			nulls[side] = append(nulls[side], test(scalar.OpIsNull, operand))
		}
	}
	if len(nulls[left]) == 1 {
		isNull = always
	}
	read, _ := keep(columns, columns, columnSet{}.with(allOf(append([]scalar.Expr{isNull}, p.on...)).Columns()...))
	all, withNulls := passThrough(p.inner, read), passThrough(filtered(p.inner, []scalar.Expr{anyOf(nulls[right])}), read)
	d.compute(withNulls, "for_null", never)
	forNull := d.compute(all, "for_null", always)
	p.inner = &logical.Union{Branches: []logical.Node{all, withNulls}, Output: all.Output}
	if len(read) == 0 {
		p.inner = &logical.Aggregate{Input: p.inner, Keys: all.Output}
	}
	return p, scalar.And(test("=", anyOf(nulls[left]), forNull.Ref()), isNull)
}

func anyOf(conditions []scalar.Expr) scalar.Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return test(scalar.OpOr, conditions...)
}

// neverNull reports whether e only compares columns of a pairing that cannot be NULL.
func neverNull(e scalar.Expr, p pairing) bool {
	if e.Op == scalar.OpColumn {
		return notNull(p.outer, e.Column) || notNull(p.inner, e.Column)
	}
	if e.Op == scalar.OpAnd || slices.Contains(comparisons, e.Op) || widensInteger(e) {
		return !slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return !neverNull(arg, p) })
	}
	return e.Literal != nil
}

func widensInteger(e scalar.Expr) bool {
	return e.Op == scalar.OpCast && (e.Type.Kind == types.Int4 || e.Type.Kind == types.Int8) && !e.CanFail()
}

// notNull reports whether a column of n is a copy of one that a stored table keeps from being NULL.
func notNull(n logical.Node, id int) bool {
	i := indexOf(n.Columns(), id)
	switch n := n.(type) {
	case *logical.Scan:
		return i >= 0 && n.Table.Kind == catalog.Stored && n.Table.Columns[n.Positions[i]].NotNull
	case *logical.Project:
		return i >= 0 && n.Exprs[i].Op == scalar.OpColumn && notNull(n.Input, n.Exprs[i].Column)
	case *logical.Filter:
		return notNull(n.Input, id)
	default:
		return false
	}
}

// scalar joins each outer row to the one value of a query.
func (d *decorrelator) scalar(outer, query logical.Node) (logical.Node, scalar.Expr) {
	column := query.Columns()[0]
	value, below := column.Ref(), query
	for project, ok := below.(*logical.Project); ok && !isErratic(project); project, ok = below.(*logical.Project) {
		inlined, small := inline(value, project)
		if !small {
			break
		}
		value, below = inlined, project.Input
	}
	if isOneEmptyRow(below) {
		return outer, value
	}
	if total, ok := below.(*logical.Aggregate); ok && len(total.Keys) == 0 {
		plan, results := d.total(outer, total)
		return plan, results.expand(value)
	}
	if atMostOneRow(query, nil) {
		return d.attach(outer, query).join(logical.LeftJoin), column.Ref()
	}
	some, count := d.column(column.Name, column.Type), d.column("rows", bigint)
	plan, results := d.total(outer, &logical.Aggregate{
		Input: query, Results: []logical.Column{some, count},
		Calls: []scalar.Aggregate{{Func: "any_value", Type: some.Type, Args: []int{column.ID}}, {Func: "count", Type: bigint}},
	})
	return plan, results.expand(scalar.OnlyRow(some.Ref(), count.Ref()))
}

func isOneEmptyRow(n logical.Node) bool {
	values, ok := n.(*logical.Values)
	return ok && len(values.Rows) == 1 && len(values.Output) == 0
}

// total joins each outer row to the one row of an Aggregate with no keys, and defines its results.
func (d *decorrelator) total(outer logical.Node, n *logical.Aggregate) (logical.Node, definitions) {
	if !correlated(n) {
		return d.attach(outer, n).join(logical.InnerJoin), nil
	}
	groups, results := d.evenOverNoRows(n)
	return d.attachBy(outer, groups, d.pullUpGroups, (*domain).pushGroups).join(logical.LeftJoin), results
}

// evenOverNoRows returns a copy of an Aggregate with other results, and defines its own by those.
// Where an outer join finds no group they have their values over no rows: a count is 0, and the rest are NULL.
func (d *decorrelator) evenOverNoRows(n *logical.Aggregate) (*logical.Aggregate, definitions) {
	groups, results := *n, definitions{}
	groups.Results = mapped(n.Results, func(c logical.Column) logical.Column { return d.column(c.Name, c.Type) })
	for i, call := range n.Calls {
		result := groups.Results[i].Ref()
		if call.Func == "count" || call.Func == "approx_count_distinct" {
			result = scalar.Expr{Op: scalar.OpCoalesce, Type: bigint, Args: []scalar.Expr{result, number(0)}}
		}
		results[n.Results[i].ID] = result
	}
	return &groups, results
}

// atMostOneRow reports whether a plan surely has no two rows with the same values in the fixed columns.
func atMostOneRow(n logical.Node, fixed []int) bool {
	loose := func(id int) bool { return !slices.Contains(fixed, id) }
	switch n := n.(type) {
	case *logical.Values:
		return len(n.Rows) <= 1
	case *logical.Scan:
		return n.Table.Kind != catalog.External && len(n.Table.Key) > 0 && !slices.ContainsFunc(n.Table.Key, func(position int) bool {
			i := slices.Index(n.Positions, position)
			return i < 0 || loose(n.Output[i].ID)
		})
	case *logical.Aggregate:
		return !slices.ContainsFunc(idsOf(n.Keys), loose)
	case *logical.Limit:
		_, count, ok := literalRange(n)
		return ok && !n.WithTies && (count == 0 || count == 1)
	case *logical.Filter:
		return atMostOneRow(n.Input, slices.Concat(fixed, fixedBy(n)))
	case *logical.Project:
		var below []int
		for i, e := range n.Exprs {
			if e.Op == scalar.OpColumn && !loose(n.Output[i].ID) {
				below = append(below, e.Column)
			}
		}
		return atMostOneRow(n.Input, below)
	default:
		return false
	}
}

// fixedBy returns the columns that a Filter equates with something that is the same for all its rows.
func fixedBy(n *logical.Filter) (ids []int) {
	for _, condition := range n.Condition.Conjuncts() {
		if condition.Op != "=" || condition.Volatile() {
			continue
		}
		for side, e := range condition.Args {
			if widensInteger(e) {
				e = e.Args[0]
			}
			if e.Op == scalar.OpColumn && !readsAny(condition.Args[1-side], n.Columns()) {
				ids = append(ids, e.Column)
			}
		}
	}
	return ids
}
