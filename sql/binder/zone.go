package binder

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// The session's time zone is written into each expression that depends on it. So a plan means the same wherever
// and whenever it runs.

func (b *binder) inZone(e scalar.Expr) scalar.Expr {
	if b.env.Zone.Name() == "" {
		return e
	}
	return e.InZone(b.env.Zone)
}

// literalInZone is literal, with the zone in which quoted text is to be read if it turns out to be a time.
func (b *binder) literalInZone(e *ast.Literal) (scalar.Expr, error) {
	bound, err := literal(e)
	if e.Kind != ast.String {
		return bound, err
	}
	if bound.Zone = b.env.Zone.Name(); b.within != nil && b.within.zone != nil {
		bound.Zone = *b.within.zone
	}
	return bound, err
}

// stepZone returns the zone that moving a value of some type by an offset depends on, if it does on any.
func (b *binder) stepZone(moved types.Type, offset scalar.Expr) string {
	return b.inZone(scalar.Expr{Op: "+", Type: moved, Args: []scalar.Expr{scalar.Null(moved), offset}}).Zone
}

// aggregateInZone spares jsonb_agg the need for a zone, by converting its argument beforehand.
func (b *binder) aggregateInZone(call *aggregateCall) (err error) {
	if call.name == "jsonb_agg" && call.args[0].Type.HoldsInstants() && b.env.Zone.Name() != "" {
		call.args[0], err = scalar.Call("to_jsonb", call.args[0])
	}
	call.args = b.inZone(scalar.Expr{Args: call.args}).Args
	return err
}

// zoneStatement returns the statement that leads a streaming query's definition, if its zone is not UTC.
// A zone's name holds no quote.
func (b *binder) zoneStatement() string {
	if b.env.Zone.Name() == "" {
		return ""
	}
	return "SET TIME ZONE '" + b.env.Zone.Name() + "';\n"
}

// nullIfInZone keeps a local time that NULLIF compares with an instant. One that the clocks skip would not survive
// being cast there and back.
func (c *clause) nullIfInZone(value operand, call scalar.Expr) (scalar.Expr, error) {
	if call.Op != scalar.OpCast || c.inZone(call).Zone == "" {
		return call, nil
	}
	value, err := c.repeated("NULLIF", value)
	args := []scalar.Expr{boolean(scalar.OpIsNull, call.Args[0]), scalar.Null(value.Type), value.Expr}
	return scalar.Expr{Op: scalar.OpCase, Type: value.Type, Args: args}, err
}
