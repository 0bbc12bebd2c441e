package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	microsPerMilli = 1000
	// maxWindowsPerRow bounds how many rows HOP makes of one.
	maxWindowsPerRow = 10_000
)

// windowParameters has Flink's names for each window function's parameters. The last may be left out.
var windowParameters = map[string][]string{
	"tumble": {"data", "timecol", "size", "offset"},
	"hop":    {"data", "timecol", "slide", "size", "offset"},
}

func (b *binder) tableFunction(e *ast.TableFunction, outer *scope) (logical.Node, *fromItem, error) {
	args, err := windowArguments(e)
	if err != nil {
		return nil, nil, err
	}
	input, item, err := b.windowInput(args["data"], outer)
	if err != nil {
		return nil, nil, err
	}
	eventTime, err := timeColumn(args["timecol"], outer.with(item))
	if err != nil {
		return nil, nil, err
	}
	kind := types.Of(eventTime.Type.Kind)
	window := &logical.Window{Kind: logical.Hop,
		Input: input, EventTime: eventTime.ID, Pos: e.Pos,
		Start: b.newColumn("window_start", kind), End: b.newColumn("window_end", kind), Time: b.newColumn("window_time", kind),
	}
	columns := slices.Concat(item.columns, []logical.Column{window.Start, window.End, window.Time})
	return window, &fromItem{name: cmp.Or(item.name, e.Name.Name), columns: columns},
		b.in("functions in FROM", outer.with(item)).windowLengths(window, args)
}

// windowArguments returns the arguments of TUMBLE or HOP by the names of their parameters.
func windowArguments(e *ast.TableFunction) (map[string]ast.Expr, error) {
	names, ok := windowParameters[e.Name.Name]
	switch {
	case e.Name.Name == "session" || e.Name.Name == "cumulate":
		return nil, refuse("the window function "+strings.ToUpper(e.Name.Name), e.Pos)
	case !ok || e.Name.Schema != "":
		return nil, refuse("function "+e.Name.Name+" in FROM", e.Pos).WithHint("The table functions are TUMBLE and HOP.")
	case e.Lateral:
		return nil, refuse("LATERAL", e.Pos)
	case e.WithOrdinality:
		return nil, refuse("WITH ORDINALITY", e.Pos)
	}
	args, positional := map[string]ast.Expr{}, true
	for i, arg := range e.Args {
		name, value := "", arg
		if named, ok := arg.(*ast.NamedArg); ok {
			name, value, positional = named.Name, named.Value, false
		} else if positional && i < len(names) {
			name = names[i]
		}
		if !slices.Contains(names, name) || args[name] != nil {
			return nil, windowUsage(e, start(arg))
		}
		args[name] = value
	}
	if slices.ContainsFunc(names[:len(names)-1], func(name string) bool { return args[name] == nil }) {
		return nil, windowUsage(e, e.Pos)
	}
	return args, nil
}

func windowUsage(e *ast.TableFunction, pos int) error {
	function, names := strings.ToUpper(e.Name.Name), windowParameters[e.Name.Name]
	return sql.Errorf(sql.UndefinedFunction, "%s does not take these arguments", function).At(pos).
		WithHint("Write %s(table, time_column, %s [, offset]).", function, strings.Join(names[2:len(names)-1], ", "))
}

func (b *binder) windowInput(arg ast.Expr, outer *scope) (logical.Node, *fromItem, error) {
	switch arg := arg.(type) {
	case *ast.TableArg:
		if len(arg.PartitionBy) > 0 {
			return nil, nil, refuse("PARTITION BY in TUMBLE or HOP", start(arg.PartitionBy[0]))
		}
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

// windowLengths sets a window's slide, size and offset.
func (c *clause) windowLengths(window *logical.Window, args map[string]ast.Expr) error {
	lengths := map[string]int64{}
	for _, name := range []string{"slide", "size", "offset"} {
		if args[name] == nil {
			continue
		}
		micros, err := c.duration("a window's "+name, args[name])
		switch {
		case err != nil:
			return err
		case micros <= 0 && name != "offset":
			return sql.Errorf(sql.InvalidParameterValue, "a window's %s must be greater than zero", name).At(start(args[name]))
		case micros%microsPerMilli != 0:
			return sql.Errorf(sql.InvalidParameterValue, "a window's %s must be whole milliseconds", name).At(start(args[name]))
		}
		lengths[name] = micros
	}
	window.Size, window.Slide = lengths["size"], cmp.Or(lengths["slide"], lengths["size"])
	window.Offset = (lengths["offset"]%window.Slide + window.Slide) % window.Slide
	if perRow := (window.Size + window.Slide - 1) / window.Slide; perRow > maxWindowsPerRow && !c.params.awaited() {
		return sql.Errorf(sql.ProgramLimitExceeded, "HOP would put each row in %d windows, and the limit is %d", perRow, maxWindowsPerRow).
			At(start(args["slide"])).WithHint("The slide comes before the size. Use a longer slide or a shorter size.")
	}
	return nil
}
