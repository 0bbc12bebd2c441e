// Package explain writes plans for people to read. Its text is not a stable format.
package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// Logical returns a line for each node, inputs indented below it. A shared plan is shown where it is first read.
func Logical(plan logical.Node) []string {
	numbers := map[logical.Node]int{}
	var lines func(logical.Node) []string
	lines = func(n logical.Node) []string {
		own, inputs := []string{describeNode(n)}, n.Inputs()
		if shared, ok := n.(*logical.Shared); ok {
			if numbers[shared.Plan] == 0 {
				numbers[shared.Plan], inputs = len(numbers)+1, []logical.Node{shared.Plan}
			}
			own[0] = fmt.Sprintf("Shared %d (%s)", numbers[shared.Plan], columnList(shared.Output))
		}
		for _, input := range inputs {
			own = append(own, Indent(lines(input))...)
		}
		return own
	}
	return lines(plan)
}

// Indent returns the lines moved one step to the right.
func Indent(lines []string) []string {
	return each(lines, func(_ int, line string) string { return "  " + line })
}

func describeNode(n logical.Node) string {
	names := map[int]string{}
	for _, input := range n.Inputs() {
		for _, c := range input.Columns() {
			names[c.ID] = c.Name
		}
	}
	name := func(id int) string { return names[id] }
	switch n := n.(type) {
	case *logical.Scan:
		return fmt.Sprintf("Scan %s (%s)", n.Table.Name, columnList(n.Output))
	case *logical.Values:
		return "Values: " + rowCount(len(n.Rows))
	case *logical.Filter:
		return "Filter " + n.Condition.Format(name)
	case *logical.Project:
		return "Project " + list(n.Exprs, func(i int, e scalar.Expr) string { return named(e.Format(name), n.Output[i].Name) })
	case *logical.Aggregate:
		return "Aggregate " + grouping(columnList(n.Keys), n.Calls, name)
	case *logical.Window:
		return describeWindowNode(n, name)
	case *logical.Over:
		return describeOverNode(n, name)
	case *logical.TopN:
		return describeTopNNode(n, name)
	case *logical.Sort:
		return "Sort " + ordering(n.Keys, name)
	case *logical.Limit:
		return "Limit " + rowRange(n.Offset, n.Count)
	case *logical.Union:
		return "Union (" + columnList(n.Output) + ")"
	case *logical.Generate:
		return "Generate " + generatorCall(n.Func, n.Args, n.Ordinality, n.Outer, name)
	case *logical.Join:
		return joinNodeLine(n, name)
	default:
		return fmt.Sprintf("%T", n)
	}
}

func joinNodeLine(n *logical.Join, name func(int) string) string {
	text := "Join " + string(n.Kind)
	if n.AsOf != 0 {
		text += " as of " + name(n.AsOf)
	}
	return text + " on " + n.Condition.Format(name)
}

func each[T any](items []T, describe func(int, T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(i, item)
	}
	return texts
}

func list[T any](items []T, describe func(int, T) string) string {
	if len(items) == 0 {
		return "no columns"
	}
	return strings.Join(each(items, describe), ", ")
}

func columnList(columns []logical.Column) string {
	return list(columns, func(_ int, c logical.Column) string { return c.Name })
}

func named(expr, name string) string {
	if expr == name || name == "?column?" {
		return expr
	}
	return expr + " AS " + name
}

func rowCount(rows int) string {
	if rows == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", rows)
}

func duration(micros int64) string { return types.SpanBetween(0, micros).String() }

func ordering(keys []logical.SortKey, name func(int) string) string {
	return list(keys, func(_ int, key logical.SortKey) string {
		text := name(key.Column)
		if key.Descending {
			text += " DESC"
		}
		switch {
		case key.NullsFirst == key.Descending:
			return text
		case key.NullsFirst:
			return text + " NULLS FIRST"
		default:
			return text + " NULLS LAST"
		}
	})
}

func rowRange(offset, count scalar.Expr) string {
	text := "all"
	if !count.Equal(scalar.Null(count.Type)) {
		text = count.Format(nil)
	}
	if !offset.Equal(scalar.Null(offset.Type)) {
		text += " after " + offset.Format(nil)
	}
	return text
}
