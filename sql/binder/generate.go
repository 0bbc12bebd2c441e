package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// windowFunctions are the table functions that take a table.
var windowFunctions = []string{"tumble", "hop", "cumulate", "session"}

// functionInFrom binds any function in FROM. Its arguments may read the entries before it, with or without LATERAL.
func (b *binder) functionInFrom(e *ast.TableFunction, earlier *scope) (logical.Node, *fromItem, error) {
	if e.Name.Schema == "" && slices.Contains(windowFunctions, e.Name.Name) {
		return b.tableFunction(e, earlier)
	}
	c, call := b.in("functions in FROM", earlier.lateral().with()), &ast.Call{Pos: e.Pos, Name: e.Name, Args: e.Args}
	rowsOf := c.oneRowOf
	if b.returnsSet(e.Name) {
		rowsOf = c.manyRowsOf
	}
	node, err := rowsOf(call, e.WithOrdinality)
	if err != nil {
		return nil, nil, err
	}
	item := &fromItem{name: e.Name.Name, columns: slices.Clone(node.Columns())}
	item.isValue = len(item.columns) == 1
	if single := item.isValue || e.WithOrdinality && len(item.columns) == 2; single && item.columns[0].Name == e.Name.Name {
		item.columns[0].Name = cmp.Or(e.Alias.Name, e.Name.Name)
	}
	return node, item, b.spend(queryCost, e.Pos)
}

// oneRowOf returns the value of a plain function as a table.
func (c *clause) oneRowOf(e *ast.Call, ordinality bool) (logical.Node, error) {
	value, err := c.expr(e)
	if err != nil {
		return nil, err
	}
	row := c.project(c.provide(oneEmptyRow(), value.Expr))
	if fields := fieldValues(value.Expr); fields != nil {
		for i, field := range value.Type.Fields() {
			row.add(field.Name, fields[i])
		}
	} else {
		row.add(e.Name.Name, value.Expr)
	}
	if ordinality {
		row.add("ordinality", bigint(1))
	}
	return row.node(), nil
}

func (c *clause) manyRowsOf(e *ast.Call, ordinality bool) (logical.Node, error) {
	node, err := c.generator(e)
	if err != nil {
		return nil, err
	}
	if node.Ordinality = ordinality; ordinality {
		node.Results = append(node.Results, c.newColumn("ordinality", bigintType))
	}
	node.Input = c.provide(oneEmptyRow(), node.Args...)
	return c.project(node).pass(node.Results).node(), nil
}

// generator binds a call of a set-returning function, still without its input.
func (c *clause) generator(e *ast.Call) (*logical.Generate, error) {
	if overloads := c.systemFunctions(e.Name); len(overloads) > 0 {
		return c.systemGenerator(e, overloads)
	}
	if err := checkFunction(e); err != nil {
		return nil, err
	}
	operands, err := c.exprs(e.Args...)
	if err != nil {
		return nil, err
	}
	args, outputs, err := scalar.ResolveGenerator(e.Name.Name, exprsOf(operands))
	if err != nil {
		return nil, at(err, e.Pos)
	}
	name := e.Name.Name
	if scalar.Unnests(name) {
		name = unnest
	}
	return c.generate(name, args, outputs, e.Pos), c.params.infer(operands, args...)
}

const unnest = "unnest"

// systemGenerator unnests the array in which the server gives a function's rows.
func (c *clause) systemGenerator(e *ast.Call, overloads []catalog.SystemFunction) (*logical.Generate, error) {
	rows, err := c.systemCall(e, overloads)
	if err != nil {
		return nil, err
	}
	args, outputs, err := scalar.ResolveGenerator(unnest, []scalar.Expr{rows})
	if err == nil && outputs[0].Name == unnest {
		outputs[0].Name = e.Name.Name
	}
	return c.generate(unnest, args, outputs, e.Pos), err
}

func (b *binder) generate(name string, args []scalar.Expr, outputs []scalar.Output, pos int) *logical.Generate {
	node := &logical.Generate{Func: name, Args: b.inZone(scalar.Expr{Args: args}).Args, Pos: pos}
	if name == "generate_series" && args[0].Type.HoldsInstants() {
		node.Zone = b.env.Zone.Name()
	}
	for _, output := range outputs {
		node.Results = append(node.Results, b.newColumn(output.Name, output.Type))
	}
	return node
}

// generatorCall binds a set-returning function in a select list, which repeats the row for each of its own.
func (c *clause) generatorCall(e *ast.Call) (scalar.Expr, error) {
	node, err := c.generator(e)
	if err := cmp.Or(err, c.checkGenerator(e), checkPlainCall(e)); err != nil {
		return scalar.Expr{}, err
	}
	for _, earlier := range c.grouping.generated {
		if earlier.Func == node.Func && slices.EqualFunc(earlier.Args, node.Args, scalar.Expr.Equal) {
			return rowOrValue(earlier.Results)
		}
	}
	all := c.grouping.generator
	switch {
	case all == nil:
		all = &logical.Generate{Func: node.Func, Pos: node.Pos}
	case all.Func != unnest || node.Func != unnest || c.grouping.generates(scalar.Expr{Args: node.Args}):
		return scalar.Expr{}, refuse("more than one set-returning function in a select list", e.Pos).
			WithHint("Call them in FROM. To pair their rows, join on WITH ORDINALITY.")
	}
	// One unnest reads several arrays side by side, which is what several in a select list do.
	all.Args, all.Results = append(all.Args, node.Args...), append(all.Results, node.Results...)
	c.grouping.generator, c.grouping.generated = all, append(c.grouping.generated, node)
	d := &deferred{results: all.Results, pos: all.Pos, place: func(input logical.Node) logical.Node {
		all.Input = input
		return all
	}}
	for i := range all.Args {
		d.operands = append(d.operands, &all.Args[i])
	}
	c.await(d)
	return rowOrValue(node.Results)
}

func (c *clause) checkGenerator(e *ast.Call) error {
	var message string
	switch {
	case c.name == aggregateClause:
		message = "aggregate function calls cannot contain set-returning function calls"
	case c.name == overClause:
		message = "window function calls cannot contain set-returning function calls"
	case c.name == "functions in FROM":
		message = "set-returning functions must appear at top level of FROM"
	case c.name != "" || c.grouping == nil:
		message = "set-returning functions are not allowed in " + c.name
	default:
		return nil
	}
	return sql.Errorf(sql.FeatureNotSupported, "%s", message).At(e.Pos).WithHint(moveGenerator)
}

const moveGenerator = "You might be able to move the set-returning function into a LATERAL FROM item."

// generates reports whether e holds the select list's set-returning function.
func (g *grouping) generates(e scalar.Expr) bool {
	return g != nil && g.generator != nil && hasAny(&logical.Values{Output: g.generator.Results}, e.Columns())
}

// unconditional refuses a set-returning function within a construct that would not always call it.
func (c *clause) unconditional(construct string, e scalar.Expr) (scalar.Expr, error) {
	if c.grouping.generates(e) {
		return e, sql.Errorf(sql.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
			At(c.grouping.generator.Pos).WithHint(moveGenerator)
	}
	return e, nil
}

func rowOrValue(columns []logical.Column) (scalar.Expr, error) {
	if len(columns) == 1 {
		return columns[0].Ref(), nil
	}
	return rowOf(columns)
}
