package rewrite

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A decorrelator turns subqueries and lateral joins into ordinary joins. It works from the outside in,
// so the rows outside the subquery at hand never depend on others further out.
type decorrelator struct {
	lastID int
	// pos is where the statement has the subquery at hand.
	pos int
	// guard holds of the outer rows that the subquery at hand is asked about. It is zero once those are attached.
	guard scalar.Expr
	// err is the first refusal. The work goes on, but its result is thrown away.
	err error
}

func (d *decorrelator) fail(err *sql.Error) {
	if d.err == nil {
		d.err = err.At(d.pos)
	}
}

func (d *decorrelator) column(name string, t types.Type) logical.Column {
	d.lastID++
	return logical.Column{ID: d.lastID, Name: name, Type: t}
}

// compute adds a column to a Project.
func (d *decorrelator) compute(project *logical.Project, name string, e scalar.Expr) logical.Column {
	c := d.column(name, e.Type)
	project.Output, project.Exprs = append(project.Output, c), append(project.Exprs, e)
	return c
}

// plan decorrelates a plan that reads nothing from outside. Filters sink first, so that subqueries are asked
// about as few rows as can be.
func (d *decorrelator) plan(n logical.Node) logical.Node { return d.node(apply(n, pushdown)) }

// node returns a plan with exactly the columns of n.
func (d *decorrelator) node(n logical.Node) logical.Node {
	switch n := n.(type) {
	case *logical.Project:
		input, results := d.deferred(n.Input)
		return mapExprs(n, results.expand).WithInputs([]logical.Node{input})
	case *logical.Filter, *logical.Subquery:
		input, results := d.deferred(n)
		return define(input, n.Columns(), results)
	case *logical.Join:
		if n.Lateral {
			return define(d.lateral(n), n.Columns(), nil)
		}
	}
	return mapInputs(n, d.node)
}

// define returns the given columns, each from its definition or else from n.
func define(n logical.Node, columns []logical.Column, defined definitions) logical.Node {
	if len(defined) == 0 && slices.Equal(n.Columns(), columns) {
		return n
	}
	return mapExprs(passThrough(n, columns), defined.expand)
}

// deferred is like node, but leaves the results of subqueries to be computed where they are used.
// So CASE WHEN a THEN (SELECT …) END fails for no row that a does not hold of. The plan may have further columns.
func (d *decorrelator) deferred(n logical.Node) (logical.Node, definitions) {
	switch n := n.(type) {
	case *logical.Subquery:
		return d.subquery(n, anyUse)
	case *logical.Filter:
		conditions := conjuncts(n.Condition)
		var input logical.Node
		var results definitions
		if subquery, ok := n.Input.(*logical.Subquery); ok {
			input, results = d.subquery(subquery, useIn(conditions, subquery.Result))
		} else {
			input, results = d.deferred(n.Input)
		}
		return filtered(input, mapped(conditions, func(e scalar.Expr) scalar.Expr { return negated(results.expand(e)) })), results
	default:
		return d.node(n), definitions{}
	}
}

// negated folds NOT false, which is what an anti join leaves of its condition.
func negated(e scalar.Expr) scalar.Expr {
	if e.Equal(test(scalar.OpNot, never)) {
		return always
	}
	return e
}

// A use says which rows are wanted, by a subquery's result.
type use int

const (
	anyUse use = iota
	ifTrue
	ifFalse
)

func useIn(conditions []scalar.Expr, result logical.Column) use {
	switch {
	case slices.ContainsFunc(conditions, result.Ref().Equal):
		return ifTrue
	case slices.ContainsFunc(conditions, test(scalar.OpNot, result.Ref()).Equal):
		return ifFalse
	default:
		return anyUse
	}
}

// subquery joins a subquery to its input, and adds its result to the definitions.
func (d *decorrelator) subquery(n *logical.Subquery, wanted use) (logical.Node, definitions) {
	input, order := d.ordered(n.Input)
	outer, results := d.deferred(input)
	if slices.ContainsFunc(outerColumns(n.Query), func(id int) bool { return results[id].Op != "" }) {
		outer, results = define(outer, input.Columns(), results), definitions{}
	}
	guard := sureGuard(n.Guard, results)
	d.pos, d.guard, results = n.Pos, guard, maps.Clone(results)
	var result scalar.Expr
	switch n.Kind {
	case logical.Scalar:
		outer, result = d.scalar(outer, n.Query)
	case logical.Exists:
		outer, result = d.match(d.attach(outer, rowsOf(n.Query)), always, wanted)
	case logical.Any:
		outer, result = d.quantify(d.attach(outer, n.Query), guarded(results.expand(n.Test), guard, n.Query.Columns()), wanted)
	}
	d.guard, results[n.Result.ID] = scalar.Expr{}, onlyIf(guard, result)
	return sorted(outer, order, n.Pos), results
}

// ordered returns the keys by which a plan's rows are sorted, if they are, and the plan with those among its columns.
// A Sort that nothing but the reader depends on is taken out: joins keep no order, so it is needed after them.
func (d *decorrelator) ordered(n logical.Node) (logical.Node, []logical.SortKey) {
	switch n := n.(type) {
	case *logical.Sort:
		return n.Input, n.Keys
	case *logical.Limit:
		if input, keys := d.ordered(n.Input); keys != nil {
			return n.WithInputs([]logical.Node{sorted(input, keys, n.Pos)}), keys
		}
	case *logical.Filter, *logical.Subquery:
		inputs := n.Inputs()
		if input, keys := d.ordered(inputs[0]); keys != nil {
			inputs[0] = input
			return n.WithInputs(inputs), keys
		}
	case *logical.Project:
		if input, keys := d.ordered(n.Input); keys != nil {
			project, columns := widened(n, input), input.Columns()
			return project, scalar.RenumberKeys(keys, func(id int) int { return d.expose(project, columns[indexOf(columns, id)]).ID })
		}
	}
	return n, nil
}

func sorted(n logical.Node, keys []logical.SortKey, pos int) logical.Node {
	if keys == nil {
		return n
	}
	return &logical.Sort{Input: n, Keys: keys, Pos: pos}
}

// widened returns a copy of a Project to add columns to.
func widened(n *logical.Project, input logical.Node) *logical.Project {
	return &logical.Project{Input: input, Output: slices.Clone(n.Output), Exprs: slices.Clone(n.Exprs)}
}

// expose returns the output of a Project that copies a column of its input, and adds one if need be.
// That has an id of its own, because ids that a Project hides may be in use above it.
func (d *decorrelator) expose(project *logical.Project, c logical.Column) logical.Column {
	if i := slices.IndexFunc(project.Exprs, c.Ref().Equal); i >= 0 {
		return project.Output[i]
	}
	return d.compute(project, c.Name, c.Ref())
}

// A pairing is a subquery that reads nothing from outside any more. Its rows for a row of outer
// are those of inner that pass the conditions. Both plans may have gained columns.
type pairing struct {
	outer, inner logical.Node
	on           []scalar.Expr
	pos          int
}

func (p pairing) join(kind logical.JoinKind, conditions ...scalar.Expr) *logical.Join {
	return &logical.Join{Left: p.outer, Right: p.inner, Kind: kind, Condition: allOf(slices.Concat(p.on, conditions)), Pos: p.pos}
}

// attach pairs a decorrelated plan with a query that may read its rows.
func (d *decorrelator) attach(outer, query logical.Node) pairing {
	return d.attachBy(outer, query, d.pullUp, (*domain).push)
}

func (d *decorrelator) attachBy(outer, query logical.Node, pull puller, push pusher) pairing {
	p, guard := pairing{outer: outer, pos: d.pos}, always
	if d.guard.Op != "" && correlated(query) && anyNode(query, canFail) {
		guard = d.guard
	}
	d.guard = scalar.Expr{}
	if correlated(query) && anyNode(query, isErraticForEachReader) {
		d.fail(sql.Unsupported("a volatile function in a correlated subquery").
			WithDetail("It would be called once for all the rows that the subquery cannot tell apart.").
			WithHint("Call it in the outer query."))
	}
	if pulled, ok := pull(query); ok && guard.Equal(always) {
		p.inner, p.on = pulled.plan, pulled.conditions
	} else {
		values := d.newDomain(outer, outerColumns(query), guard)
		pushed := push(values, query)
		p.outer, p.inner, p.on = values.outer, pushed.plan, sameValues(values.columns, pushed.domain)
	}
	p.inner = d.plan(p.inner)
	d.pos = p.pos
	return p
}
