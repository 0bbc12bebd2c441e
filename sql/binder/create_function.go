package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxArguments is PostgreSQL's limit.
const maxArguments = 100

func (b *binder) createFunction(s *ast.CreateFunction) (statement.Statement, error) {
	name, err := objectName(s.Name)
	if err != nil {
		return nil, err
	}
	if isSpecialCall(name.Text) {
		return nil, refuse("a function with the name of the built-in "+name.Text, name.Pos).WithHint("Choose another name.")
	}
	f := &catalog.Function{Name: name.Text, Strict: s.Strict, Definition: s.Text}
	if f.Args, err = functionArguments(s.Args); err != nil {
		return nil, err
	}
	if f.Result, err = lookupType(s.Returns); err != nil {
		return nil, err
	}
	f.Result = f.Result.Base()
	// The statement's $n are the function's arguments, and not for the client to give.
	b.params, b.defining = newParameters(Env{}, 0), &stored{arguments: b.argumentColumns(f)}
	if _, err := b.functionBody(f, s.Body, b.defining.arguments, "SQL functions"); err != nil {
		return nil, err
	}
	f.Dependencies = b.dependencies
	return &statement.CreateFunction{Name: name, Function: f, OrReplace: s.OrReplace}, nil
}

// isSpecialCall reports whether a call of that name is never a plain function's.
func isSpecialCall(name string) bool {
	_, session := sessionFunctions[name]
	return session || scalar.IsAggregate(name) || scalar.IsGenerator(name) || needsOver(name) ||
		slices.Contains(windowFunctions, name) || name == "grouping" || name == string(scalar.OpCoalesce)
}

func functionArguments(written []ast.Member) (args []types.Field, err error) {
	for i, arg := range written {
		if i == maxArguments {
			return nil, sql.Errorf(sql.TooManyArguments, "functions cannot have more than %d arguments", maxArguments).At(arg.Type.Pos)
		}
		if name := arg.Name.Name; name != "" && slices.ContainsFunc(args, func(f types.Field) bool { return f.Name == name }) {
			return nil, sql.Errorf(sql.InvalidFunctionDefinition, "parameter name %q used more than once", name).At(arg.Name.Pos)
		}
		t, err := lookupType(arg.Type)
		if err != nil {
			return nil, err
		}
		args = append(args, types.Field{Name: arg.Name.Name, Type: t.Base()})
	}
	return args, nil
}

func (b *binder) argumentColumns(f *catalog.Function) []logical.Column {
	columns := make([]logical.Column, len(f.Args))
	for i, arg := range f.Args {
		columns[i] = b.newColumn(arg.Name, arg.Type)
	}
	return columns
}

// functionBody binds what a function returns, over columns that stand for its arguments, for use in the named clause.
func (b *binder) functionBody(f *catalog.Function, body ast.Expr, arguments []logical.Column, clause string) (scalar.Expr, error) {
	c := b.in(clause, &scope{items: []*fromItem{{name: f.Name, columns: arguments}}})
	value, err := c.exprFor(body, f.Result)
	if err != nil {
		return scalar.Expr{}, err
	}
	result, err := b.cast(value, f.Result, scalar.Assignment)
	if hasCode(err, sql.DatatypeMismatch) {
		err = sql.Errorf(sql.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", f.Result).
			At(value.start()).WithDetail("Actual return type is %s.", value.Type.Base())
	}
	if err != nil || !f.Strict || len(arguments) == 0 {
		return result, err
	}
	missing := make([]scalar.Expr, len(arguments))
	for i, argument := range arguments {
		missing[i] = boolean(scalar.OpIsNull, argument.Ref())
	}
	return scalar.Expr{Op: scalar.OpCase, Type: f.Result, Args: []scalar.Expr{foundBy(missing, false), scalar.Null(f.Result), result}}, nil
}

func dropFunction(s *ast.DropFunction) (statement.Statement, error) {
	bound := &statement.DropFunction{IfExists: s.IfExists, Cascade: s.Cascade}
	for _, written := range s.Functions {
		name, err := objectName(written.Name)
		if err != nil {
			return nil, err
		}
		f := statement.FunctionName{Name: name}
		if written.Args != nil {
			args, err := functionArguments(written.Args)
			if err != nil {
				return nil, err
			}
			f.Signature = (&catalog.Function{Name: name.Text, Args: args}).Signature()
		}
		bound.Functions = append(bound.Functions, f)
	}
	return bound, nil
}
