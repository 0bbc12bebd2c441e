package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
)

// argumentNames holds PostgreSQL's names for the arguments of the built-in functions that have them.
var argumentNames = map[string][]string{
	"make_interval":    {"years", "months", "weeks", "days", "hours", "mins", "secs"},
	"make_date":        {"year", "month", "day"},
	"make_time":        {"hour", "min", "sec"},
	"make_timestamp":   {"year", "month", "mday", "hour", "min", "sec"},
	"make_timestamptz": {"year", "month", "mday", "hour", "min", "sec", "timezone"},
	"jsonb_set":        {"jsonb_in", "path", "replacement", "create_if_missing"},
}

// builtInOperands binds the arguments of a built-in function, and puts those that are named in their places.
func (c *clause) builtInOperands(e *ast.Call) ([]operand, error) {
	known := argumentNames[e.Name.Name]
	if known == nil {
		return c.exprs(e.Args...)
	}
	operands, names, err := c.namedOperands(e.Args)
	if err != nil || cmp.Or(names...) == "" {
		return operands, err
	}
	var placed []operand
	for place, o := range operands {
		if name := names[place]; name != "" {
			if slices.Contains(names[:place], name) {
				return nil, sql.Errorf(sql.SyntaxError, "argument name %q used more than once", name).At(start(e.Args[place]))
			}
			place = slices.Index(known, name)
		}
		placed = append(placed, make([]operand, max(0, place+1-len(placed)))...)
		if place < 0 || placed[place].source != nil {
			return nil, undefinedFunction(e, operands)
		}
		placed[place] = o
	}
	for place, o := range placed {
		if o.source != nil {
			continue
		}
		if e.Name.Name != "make_interval" { // No other has a default before its last argument.
			return nil, undefinedFunction(e, operands)
		}
		zero := &ast.Literal{Pos: e.Pos, Kind: ast.Integer, Text: "0"}
		if placed[place], err = c.expr(zero); err != nil {
			return nil, err
		}
	}
	return placed, nil
}
