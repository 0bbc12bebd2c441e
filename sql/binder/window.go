package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A windowSyntax has Flink's names for a window function's parameters, in order.
type windowSyntax struct{ required, optional []string }

var windowSyntaxes = map[logical.WindowKind]windowSyntax{
	logical.Tumble:   {[]string{"data", "timecol", "size"}, []string{"offset", "zone"}},
	logical.Hop:      {[]string{"data", "timecol", "slide", "size"}, []string{"offset", "zone"}},
	logical.Cumulate: {[]string{"data", "timecol", "step", "size"}, []string{"offset", "zone"}},
	logical.Session:  {[]string{"data", "timecol", "gap"}, nil},
}

// tableFunction binds TUMBLE, HOP, CUMULATE or SESSION.
func (b *binder) tableFunction(e *ast.TableFunction, outer *scope) (logical.Node, *fromItem, error) {
	window := &logical.Window{Kind: logical.WindowKind(strings.ToUpper(e.Name.Name)), Pos: e.Pos}
	args, err := windowArguments(e, window.Kind)
	if err != nil {
		return nil, nil, err
	}
	input, item, err := b.windowInput(args["data"], outer)
	if err != nil {
		return nil, nil, err
	}
	c := b.in("functions in FROM", outer.with(item))
	eventTime, err := timeColumn(args["timecol"], c.scope)
	if err != nil {
		return nil, nil, err
	}
	kind := types.Of(eventTime.Type.Kind)
	window.Input, window.EventTime = input, eventTime.ID
	window.Start, window.End, window.Time = b.newColumn("window_start", kind), b.newColumn("window_end", kind), b.newColumn("window_time", kind)
	if err := c.windowShape(window, args); err != nil {
		return nil, nil, err
	}
	// Over another window's output, these names mean the outer window.
	added := []logical.Column{window.Start, window.End, window.Time}
	columns := slices.DeleteFunc(slices.Clone(item.columns), func(inner logical.Column) bool {
		return slices.ContainsFunc(added, func(own logical.Column) bool { return own.Name == inner.Name })
	})
	return window, &fromItem{name: cmp.Or(item.name, e.Name.Name), columns: append(columns, added...)}, nil
}

func (c *clause) windowShape(window *logical.Window, args map[string]ast.Expr) error {
	if table, ok := args["data"].(*ast.TableArg); ok {
		if err := c.windowPartition(window, table.PartitionBy); err != nil {
			return err
		}
	}
	if offset := args["offset"]; offset != nil && args["zone"] == nil && c.isZone(offset) {
		args["zone"], args["offset"] = offset, nil
	}
	if err := c.windowLengths(window, args); err != nil {
		return err
	}
	if args["zone"] != nil {
		return c.windowZone(window, args["zone"])
	}
	if window.Kind != logical.Session && window.Start.Type.Kind == types.Timestamptz {
		cutInZone(window, c.env.Zone, c.env.Zone.PlainName())
	}
	return nil
}

func (c *clause) windowPartition(window *logical.Window, keys []ast.Expr) error {
	for _, key := range keys {
		if window.Kind != logical.Session {
			return refuse("PARTITION BY in "+string(window.Kind), start(key)).WithHint("Put the column in GROUP BY.")
		}
		o, err := c.expr(key)
		if err != nil {
			return err
		}
		if o.Op != scalar.OpColumn || !slices.ContainsFunc(window.Input.Columns(), func(in logical.Column) bool { return in.ID == o.Column }) {
			return sql.Errorf(sql.InvalidColumnReference, "a session must be partitioned by columns of its input").At(start(key)).
				WithHint("Compute the key in a subquery, and give that subquery as the input.")
		}
		if !slices.Contains(window.Partition, o.Column) {
			window.Partition = append(window.Partition, o.Column)
		}
	}
	return nil
}

// windowArguments returns the arguments of a window function by the names of their parameters.
func windowArguments(e *ast.TableFunction, kind logical.WindowKind) (map[string]ast.Expr, error) {
	switch {
	case e.Lateral:
		return nil, refuse("LATERAL "+string(kind), e.Pos)
	case e.WithOrdinality:
		return nil, refuse("WITH ORDINALITY", e.Pos)
	}
	syntax := windowSyntaxes[kind]
	names := slices.Concat(syntax.required, syntax.optional)
	args, positional := map[string]ast.Expr{}, true
	for i, arg := range e.Args {
		name, value := "", arg
		if named, ok := arg.(*ast.NamedArg); ok {
			name, value, positional = named.Name, named.Value, false
		} else if positional && i < len(names) {
			name = names[i]
		}
		if !slices.Contains(names, name) || args[name] != nil {
			return nil, windowUsage(kind, start(arg))
		}
		args[name] = value
	}
	if slices.ContainsFunc(syntax.required, func(name string) bool { return args[name] == nil }) {
		return nil, windowUsage(kind, e.Pos)
	}
	return args, nil
}

func windowUsage(kind logical.WindowKind, pos int) error {
	err := sql.Errorf(sql.UndefinedFunction, "%s does not take these arguments", kind).At(pos)
	if kind == logical.Session {
		return err.WithHint("Write SESSION(TABLE table [PARTITION BY column], DESCRIPTOR(time_column), gap).")
	}
	return err.WithHint("Write %s(table, time_column, %s [, offset] [, zone]).", kind, strings.Join(windowSyntaxes[kind].required[2:], ", "))
}

func (b *binder) windowInput(arg ast.Expr, outer *scope) (logical.Node, *fromItem, error) {
	switch arg := arg.(type) {
	case *ast.TableArg:
		return b.tableExpr(arg.Table, outer)
	case *ast.Subquery:
		return b.derivedTable(&ast.DerivedTable{Pos: arg.Pos, Query: arg.Query}, outer)
	case *ast.ColumnRef:
		last := len(arg.Parts) - 1
		name := ast.Name{Pos: arg.Pos, Schema: strings.Join(arg.Parts[:last], "."), Name: arg.Parts[last]}
		return b.namedTable(&ast.TableName{Pos: arg.Pos, Name: name}, outer)
	default:
		return nil, nil, sql.Errorf(sql.DatatypeMismatch, "the input of a window must be a table or a subquery").At(start(arg))
	}
}

func timeColumn(arg ast.Expr, s *scope) (logical.Column, error) {
	ref, ok := arg.(*ast.ColumnRef)
	if descriptor, described := arg.(*ast.Descriptor); described && len(descriptor.Columns) == 1 {
		ref, ok = &ast.ColumnRef{Pos: descriptor.Columns[0].Pos, Parts: []string{descriptor.Columns[0].Name}}, true
	}
	if !ok {
		return logical.Column{}, sql.Errorf(sql.InvalidColumnReference, "the time of a window must be one column").At(start(arg)).
			WithHint("Compute the time in a subquery, and give that subquery as the input.")
	}
	column, err := s.column(ref)
	if err != nil {
		return logical.Column{}, err
	}
	return column, checkEventTime(column.Name, column.Type, ref.Pos)
}

func checkEventTime(name string, t types.Type, pos int) error {
	if t.Kind == types.Timestamp || t.Kind == types.Timestamptz {
		return nil
	}
	return sql.Errorf(sql.DatatypeMismatch, "time column %q must be type timestamp or timestamptz, not type %s", name, t.Kind).At(pos)
}
