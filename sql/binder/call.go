package binder

import (
	"cmp"
	"sort"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func (c *clause) operator(name string, pos int, args ...ast.Expr) (scalar.Expr, error) {
	operands, err := c.exprs(args...)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.call(name, pos, operands...)
}

// call resolves a function or an operator that stands at pos.
func (c *clause) call(name string, pos int, operands ...operand) (scalar.Expr, error) {
	result, err := scalar.Call(name, exprsOf(operands)...)
	if err != nil {
		return scalar.Expr{}, locateCallFault(err, name, pos, operands)
	}
	if name == "nullif" {
		if result, err = c.nullIfInZone(operands[0], result); err != nil {
			return scalar.Expr{}, err
		}
	}
	return c.inZone(result), c.params.infer(operands, result)
}

// locateCallFault points at the operand that a call failed on, if there is one, or else at the call.
func locateCallFault(err error, name string, pos int, operands []operand) error {
	if hasCode(err, sql.DatatypeMismatch) {
		return at(err, firstMisfit(operands).start())
	}
	// Quoted literals are read from the left, so the culprit ends the shortest prefix that still fails this way.
	failsWithin := func(n int) bool {
		args := exprsOf(operands)
		for i := n; i < len(args); i++ {
			if args[i].Type.Kind == types.Unknown {
				args[i].Literal = nil
			}
		}
		_, again := scalar.Call(name, args...)
		return again != nil
	}
	if n := sort.Search(len(operands), failsWithin); n > 0 {
		return at(err, operands[n-1].start())
	}
	return at(err, pos)
}

func (c *clause) function(e *ast.Call) (scalar.Expr, error) {
	if overloads := c.userFunctions(e.Name); len(overloads) > 0 && e.Over == nil {
		call, err := c.userCall(e, overloads)
		return call, cmp.Or(err, checkPlainCall(e))
	}
	if overloads := c.systemFunctions(e.Name); len(overloads) > 0 && e.Over == nil {
		if overloads[0].ReturnsSet {
			return c.generatorCall(e)
		}
		call, err := c.systemCall(e, overloads)
		return call, cmp.Or(err, checkPlainCall(e))
	}
	if err := checkFunction(e); err != nil {
		return scalar.Expr{}, err
	}
	switch name := e.Name.Name; {
	case e.Over != nil:
		return c.overCall(e)
	case needsOver(name) && !e.WithinGroup:
		return scalar.Expr{}, missingOver(name).At(e.Pos)
	case name == "grouping" && aggregateSyntax(e) == "":
		return c.groupingCall(e)
	case scalar.IsAggregate(name):
		return c.aggregateCall(e)
	case needsOver(name):
		return scalar.Expr{}, refuse(name+" with WITHIN GROUP", e.Pos)
	case scalar.IsGenerator(name):
		return c.generatorCall(e)
	}
	call, err := c.scalarFunction(e)
	if err != nil {
		return scalar.Expr{}, err
	}
	return call, checkPlainCall(e)
}

func checkPlainCall(e *ast.Call) error {
	if word := aggregateSyntax(e); word != "" {
		return sql.Errorf(sql.WrongObjectType, "%s specified, but %s is not an aggregate function", word, e.Name.Name).At(e.Pos)
	}
	return nil
}

func checkFunction(e *ast.Call) error {
	switch name := e.Name.Name; {
	case flinkRewrite(name) != "":
		return refuse("function "+name, e.Pos).WithHint("%s", flinkRewrite(name))
	case strings.HasPrefix(name, "pg_") && name != "pg_typeof" || name == "current_setting" || name == "set_config":
		return refuse("function "+name, e.Pos)
	case e.Name.Schema == informationSchema && name == "_pg_expandarray":
		return nil
	case e.Name.Schema == userSchema || e.Name.Schema == systemSchema || e.Name.Schema == informationSchema:
		return sql.Errorf(sql.UndefinedFunction, "function %s.%s does not exist", e.Name.Schema, name).At(e.Pos)
	case e.Name.Schema != "" && e.Name.Schema != "pg_catalog":
		return missingSchema(e.Name)
	default:
		return nil
	}
}

// aggregateSyntax names a part of a call that only an aggregate may have, if there is one.
func aggregateSyntax(e *ast.Call) string {
	switch {
	case e.Star:
		return e.Name.Name + "(*)"
	case e.Distinct:
		return "DISTINCT"
	case e.WithinGroup:
		return "WITHIN GROUP"
	case len(e.OrderBy) > 0:
		return "ORDER BY"
	case e.Filter != nil:
		return "FILTER"
	default:
		return ""
	}
}

func (c *clause) scalarFunction(e *ast.Call) (scalar.Expr, error) {
	name := e.Name.Name
	if op, ok := sessionFunctions[name]; ok && len(e.Args) == 0 {
		return c.fixed(scalar.Expr{Op: op, Type: textType}), nil
	}
	if (name == "current_timestamp" || name == "localtimestamp") && len(e.Args) == 1 {
		return c.roundedClock(e)
	}
	operands, err := c.builtInOperands(e)
	if err != nil {
		return scalar.Expr{}, err
	}
	if name == string(scalar.OpCoalesce) {
		if len(operands) == 0 {
			return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "COALESCE needs at least one argument").At(e.Pos)
		}
		args, common, err := c.unify("COALESCE", operands)
		if err != nil {
			return scalar.Expr{}, err
		}
		return c.unconditional("COALESCE", scalar.Expr{Op: scalar.OpCoalesce, Type: common, Args: args})
	}
	call, err := c.call(name, e.Pos, operands...)
	if err != nil {
		return scalar.Expr{}, err
	}
	if call = c.fixed(call); name == "statement_timestamp" && call.Op == scalar.OpConst && !c.env.StatementStart.IsZero() {
		return scalar.Const(call.Type, types.Value{Int: c.env.StatementStart.UnixMicro()}), nil
	}
	return call, nil
}

// roundedClock binds CURRENT_TIMESTAMP(p) and LOCALTIMESTAMP(p).
func (c *clause) roundedClock(e *ast.Call) (scalar.Expr, error) {
	precision, ok := integerLiteral(e.Args[0])
	if !ok {
		return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "the precision of %s must be an integer", e.Name.Name).At(start(e.Args[0]))
	}
	clock, err := c.scalarFunction(&ast.Call{Pos: e.Pos, Name: e.Name})
	if err != nil {
		return scalar.Expr{}, err
	}
	rounded, err := types.Lookup(clock.Type.CatalogName(), []int{precision})
	if err != nil {
		return scalar.Expr{}, at(err, e.Pos)
	}
	return c.cast(operand{clock, e}, rounded, scalar.Explicit)
}

func integerLiteral(e ast.Expr) (int, bool) {
	number, ok := e.(*ast.Literal)
	if !ok || number.Kind != ast.Integer {
		return 0, false
	}
	n, err := strconv.ParseInt(number.Text, 10, 32)
	return int(n), err == nil
}

// fixed makes a constant of a call that reads the clock or the session. In a table's definition it stays a call.
func (c *clause) fixed(call scalar.Expr) scalar.Expr {
	if c.name == defaultClause || c.name == computedClause {
		return call
	}
	return c.evaluate(call)
}

// evaluate is Env.evaluate, except that in a streaming query the clock goes on.
func (b *binder) evaluate(call scalar.Expr) scalar.Expr {
	if signature, _ := call.Signature(); signature.Volatile && b.streaming {
		return call
	}
	return b.env.evaluate(call)
}

// settle makes a constant of each call in e that reads the clock or the session, in the session's zone.
func (b *binder) settle(e scalar.Expr) scalar.Expr { return e.InZone(b.env.Zone).Rewrite(b.evaluate) }

func undefinedFunction(e *ast.Call, operands []operand) error {
	return sql.Errorf(sql.UndefinedFunction, "function %s does not exist", describeCall(e, operands)).At(e.Pos).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// describeCall writes a call with types in place of its arguments.
func describeCall(e *ast.Call, operands []operand) string {
	names := make([]string, len(operands))
	for i, o := range operands {
		names[i] = o.Type.Base().String()
		if named, ok := e.Args[i].(*ast.NamedArg); ok {
			names[i] = named.Name + " => " + names[i]
		}
	}
	return e.Name.Name + "(" + strings.Join(names, ", ") + ")"
}
