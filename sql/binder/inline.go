package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// userFunctions returns the overloads of CREATE FUNCTION that a call may mean.
func (b *binder) userFunctions(name ast.Name) []*catalog.Function {
	if b.env.Functions == nil || name.Schema != "" && name.Schema != userSchema {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.env.Functions(name.Name)), func(f *catalog.Function) bool { return !b.within.knows(f) })
}

// A candidate is an overload that can take a call's arguments, which it holds in its own order.
type candidate struct {
	function *catalog.Function
	args     []operand
	// exact counts the arguments that need no conversion, and preferred those of the rest that become
	// the type that PostgreSQL favours among their kind.
	exact, preferred int
}

func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.exact, a.exact), cmp.Compare(b.preferred, a.preferred))
}

// userCall binds a call of a name that CREATE FUNCTION has defined. A built-in of that name comes first,
// unless only the user's takes the arguments as they are.
func (c *clause) userCall(e *ast.Call, overloads []*catalog.Function) (scalar.Expr, error) {
	operands, names, err := c.namedOperands(e.Args)
	if err != nil {
		return scalar.Expr{}, err
	}
	var found []candidate
	for _, f := range overloads {
		if one, ok := match(f, operands, names); ok {
			found = append(found, one)
		}
	}
	slices.SortFunc(found, compareCandidates)
	if builtIn, missing := scalar.Call(e.Name.Name, exprsOf(operands)...); missing == nil && e.Name.Schema == "" && cmp.Or(names...) == "" {
		if len(found) == 0 || found[0].exact < len(operands) || slices.EqualFunc(builtIn.Args, exprsOf(operands), scalar.Expr.Equal) {
			return c.fixed(builtIn), c.params.infer(operands, builtIn)
		}
	}
	switch system := c.systemFunctions(e.Name); {
	case len(found) == 0 && len(system) > 0 && !system[0].ReturnsSet && cmp.Or(names...) == "":
		return c.systemCallOf(e, system, operands)
	case len(found) == 0:
		return scalar.Expr{}, undefinedFunction(e, operands)
	case len(found) > 1 && compareCandidates(found[0], found[1]) == 0:
		return scalar.Expr{}, sql.Errorf(sql.AmbiguousFunction, "function %s is not unique", describeCall(e, operands)).At(e.Pos).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	default:
		return c.inline(found[0], e.Pos)
	}
}

// namedOperands binds a call's arguments, and returns the name that each is given, if any.
func (c *clause) namedOperands(args []ast.Expr) ([]operand, []string, error) {
	values, names := slices.Clone(args), make([]string, len(args))
	for i, arg := range args {
		if named, ok := arg.(*ast.NamedArg); ok {
			values[i], names[i] = named.Value, named.Name
		} else if i > 0 && names[i-1] != "" {
			return nil, nil, sql.Errorf(sql.SyntaxError, "positional argument cannot follow named argument").At(start(arg))
		}
	}
	operands, err := c.exprs(values...)
	return operands, names, err
}

func match(f *catalog.Function, operands []operand, names []string) (found candidate, ok bool) {
	if len(f.Args) != len(operands) {
		return found, false
	}
	found = candidate{function: f, args: make([]operand, len(operands))}
	for position, o := range operands {
		if name := names[position]; name != "" {
			position = slices.IndexFunc(f.Args, func(arg types.Field) bool { return arg.Name == name })
		}
		if position < 0 || found.args[position].source != nil {
			return found, false
		}
		found.args[position] = o
		to := f.Args[position].Type
		switch _, err := scalar.Cast(scalar.Null(o.Type), to, scalar.Implicit); {
		case err != nil:
			return found, false
		case o.Type.Base() == to:
			found.exact++
		case to.Kind == types.Text, o.Type.Kind != types.Unknown && (to.Kind == types.Float8 || to.Kind == types.Timestamptz):
			found.preferred++
		}
	}
	return found, true
}

// inline returns a function's body with the arguments put in.
func (c *clause) inline(call candidate, pos int) (scalar.Expr, error) {
	f := call.function
	c.depend(f.Dependency())
	tree, leave, err := c.enter(f.Definition, f.Dependencies, pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	defer leave()
	c.within.arguments = c.argumentColumns(f)
	body, err := c.functionBody(f, tree.(*ast.CreateFunction).Body, c.within.arguments, c.name)
	if err != nil {
		return scalar.Expr{}, err
	}
	values := map[int]scalar.Expr{}
	for i, argument := range c.within.arguments {
		value, err := c.cast(call.args[i], argument.Type, scalar.Implicit)
		if err != nil {
			return scalar.Expr{}, err
		}
		if c.varies(value) {
			value = c.once(value, pos)
		}
		values[argument.ID] = value
	}
	return c.substitute(body, values, pos)
}

// substitute returns e with values in place of some columns, also within what it waits for.
func (b *binder) substitute(e scalar.Expr, values map[int]scalar.Expr, pos int) (_ scalar.Expr, err error) {
	for _, d := range b.awaited(e) {
		for _, slot := range d.operands {
			if *slot, err = b.substitute(*slot, values, pos); err != nil {
				return e, err
			}
		}
		if d.sub != nil {
			b.passInto(d, values)
		}
	}
	nodes := 1
	e.Walk(func(part scalar.Expr) {
		if value, ok := values[part.Column]; ok && part.Op == scalar.OpColumn {
			value.Walk(func(scalar.Expr) { nodes++ })
		}
	})
	return replaceColumns(e, values), b.spend(nodes, pos)
}

func replaceColumns(e scalar.Expr, values map[int]scalar.Expr) scalar.Expr {
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		if value, ok := values[part.Column]; ok && part.Op == scalar.OpColumn {
			return value
		}
		return part
	})
}

// passInto lets a subquery read values in place of some columns. They are computed outside it,
// where they may hold aggregates, group keys and other subqueries.
func (b *binder) passInto(d *deferred, values map[int]scalar.Expr) {
	passed := map[int]scalar.Expr{}
	for _, id := range freeColumns(d.sub.Query) {
		value, ok := values[id]
		if !ok {
			continue
		}
		if value.Op != scalar.OpConst && value.Op != scalar.OpColumn {
			value = b.once(value, d.pos)
		}
		passed[id], d.operands = value, append(d.operands, new(value))
	}
	d.sub.Query = mapExprs(d.sub.Query, func(e scalar.Expr) scalar.Expr { return replaceColumns(e, passed) })
}
