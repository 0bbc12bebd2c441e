package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// The schemas of PostgreSQL's system catalogs.
const (
	catalogSchema     = "pg_catalog"
	informationSchema = "information_schema"
)

var oidType = types.Of(types.OID)

// systemFunctions returns the overloads that the server computes for a name.
func (b *binder) systemFunctions(name ast.Name) []catalog.SystemFunction {
	if b.env.System == nil || name.Schema != "" && name.Schema != catalogSchema {
		return nil
	}
	return b.env.System.Functions(name.Name)
}

// returnsSet reports whether a call of that name gives rows.
func (b *binder) returnsSet(name ast.Name) bool {
	overloads := b.systemFunctions(name)
	return scalar.IsGenerator(name.Name) || len(overloads) > 0 && overloads[0].ReturnsSet
}

// systemCall binds a call of one of the overloads. For a set-returning function it gives the array of its rows.
func (c *clause) systemCall(e *ast.Call, overloads []catalog.SystemFunction) (scalar.Expr, error) {
	operands, err := c.exprs(e.Args...)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.systemCallOf(e, overloads, operands)
}

func (c *clause) systemCallOf(e *ast.Call, overloads []catalog.SystemFunction, operands []operand) (_ scalar.Expr, err error) {
	var (
		best   candidate
		chosen *catalog.SystemFunction
	)
	for i := range overloads {
		if one, ok := match(&overloads[i].Function, operands, make([]string, len(operands))); ok && (chosen == nil || compareCandidates(one, best) < 0) {
			best, chosen = one, &overloads[i]
		}
	}
	if chosen == nil {
		return scalar.Expr{}, undefinedFunction(e, operands)
	}
	args := make([]scalar.Expr, len(operands))
	for i, o := range operands {
		if args[i], err = c.cast(o, chosen.Args[i].Type, scalar.Implicit); err != nil {
			return scalar.Expr{}, err
		}
	}
	compute := func(args []types.Value) (types.Value, error) {
		if chosen.Strict && slices.ContainsFunc(args, func(v types.Value) bool { return v.Null }) {
			return types.Value{Null: true}, nil
		}
		return chosen.Compute(args)
	}
	call := scalar.Expr{Op: scalar.OpSystem, Operator: scalar.Op(chosen.Name), Type: chosen.Result, Args: args, Compute: compute}
	return call, c.checkAdHoc("function "+chosen.Name, e.Pos)
}

// checkAdHoc refuses what reads the catalog in an expression that is to be stored.
func (b *binder) checkAdHoc(what string, pos int) error {
	if b.streaming || b.definesTable || b.env.System == nil {
		return refuse(what+" in a streaming query or a table's definition", pos).WithDetail("It reads the system catalogs, which only an ad-hoc statement can.")
	}
	return nil
}

// reference casts to regclass or its kin, or to an array of them.
func (b *binder) reference(o operand, to types.Type, context scalar.Context) (scalar.Expr, error) {
	if _, err := scalar.Cast(scalar.Null(o.Type), to, context); err != nil {
		return scalar.Expr{}, at(err, o.start())
	}
	via := oidType
	if holdsText(o.Type) {
		via = textType
	}
	convert := referenceOf(b.env.System, cmp.Or(to.Elem().Kind, to.Kind), via)
	if to.Kind == types.Array {
		via, _ = types.ArrayOf(via) // It is no array.
		convert = elementwise(convert, via, to)
	}
	arg, err := b.cast(o, via, scalar.Explicit)
	if err := cmp.Or(err, b.checkAdHoc("a cast to "+to.String(), o.start())); err != nil {
		return scalar.Expr{}, err
	}
	if constant, _ := arg.Value(); !constant.Null {
		// A name that is written out is checked even if no row comes to need it.
		if _, err := convert(constant); err != nil {
			return scalar.Expr{}, at(err, o.start())
		}
	}
	compute := func(args []types.Value) (types.Value, error) { return convert(args[0]) }
	return scalar.Expr{Op: scalar.OpSystem, Operator: scalar.Op(to.CatalogName()), Type: to, Args: []scalar.Expr{arg}, Compute: compute}, nil
}

func holdsText(t types.Type) bool { return t.IsText() || t.Kind == types.Array && t.Elem().IsText() }

type conversion func(types.Value) (types.Value, error)

// referenceOf converts an oid, or text that is a name or a number.
func referenceOf(system catalog.System, kind types.Kind, from types.Type) conversion {
	return func(v types.Value) (_ types.Value, err error) {
		oid := uint32(v.Int)
		switch {
		case v.Null:
			return v, nil
		case from == oidType:
		case v.Text == "-":
			oid = 0
		case v.Text != "" && strings.Trim(v.Text, "0123456789") == "":
			v, err = types.Parse(oidType, v.Text)
			oid = uint32(v.Int)
		default:
			oid, err = system.Find(kind, v.Text)
		}
		return types.Reference(oid, system.Name(kind, oid)), err
	}
}

func elementwise(convert conversion, from, to types.Type) conversion {
	return func(array types.Value) (types.Value, error) {
		var converted []byte
		for elements := from.Elements(array.Text); !array.Null && elements.More(); {
			element, err := convert(elements.Next())
			if err != nil {
				return types.Value{}, err
			}
			converted = types.AppendElement(converted, to.Elem(), element)
		}
		return types.Value{Null: array.Null, Text: string(converted)}, nil
	}
}

// tableOID binds t.tableoid for a system catalog, by which queries look descriptions up.
func (c *clause) tableOID(e *ast.ColumnRef) (_ scalar.Expr, ok bool) {
	item, err := c.scope.qualified(e.Parts[:len(e.Parts)-1], e.Pos)
	if err != nil || item.table == nil || item.table.Schema != catalogSchema || item.padded {
		return scalar.Expr{}, false
	}
	oid, err := c.env.System.Find(types.RegClass, item.table.Name)
	return scalar.Const(oidType, types.Value{Int: int64(oid)}), err == nil
}

// checkStorable refuses a column of a type that only the catalogs have.
func checkStorable(name string, t types.Type, pos int) error {
	if !t.CatalogOnly() {
		return nil
	}
	return refuse("type "+t.String()+" in a table", pos).WithHint("Make column %q text, bigint or jsonb.", name)
}

// byteOrders are the collations that order text by its bytes, as all text here is.
var byteOrders = []string{"default", "C", "POSIX", "ucs_basic"}

func (c *clause) collate(e *ast.Collate) (scalar.Expr, error) {
	o, err := c.expr(e.Operand)
	switch name := e.Collation; {
	case err != nil:
		return scalar.Expr{}, err
	case !holdsText(o.Type):
		return scalar.Expr{}, sql.Errorf(sql.DatatypeMismatch, "collations are not supported by type %s", o.Type.Base()).At(e.Pos)
	case name.Schema != "" && name.Schema != catalogSchema || !slices.Contains(byteOrders, name.Name):
		return scalar.Expr{}, refuse("COLLATE "+scalar.QuoteName(name.Name), e.Pos).WithHint(`Text is ordered by its bytes, as in COLLATE "C".`)
	default:
		return o.Expr, nil
	}
}
