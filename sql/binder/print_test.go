package binder_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

func printError(text string, err error) string {
	fault := sql.AsError(err)
	printed := fmt.Sprintf("ERROR %s: %s\n", fault.Code, fault.Message)
	if fault.Pos > 0 {
		printed += fmt.Sprintf("at %d: %.24s", fault.Pos, strings.ReplaceAll(text[fault.Pos-1:], "\n", " "))
		printed = strings.TrimSpace(printed) + "\n"
	}
	if fault.Detail != "" {
		printed += "detail: " + fault.Detail + "\n"
	}
	if fault.Hint != "" {
		printed += "hint: " + fault.Hint + "\n"
	}
	return printed
}

func printBound(bound binder.Bound) string {
	printed := printStatement(bound.Statement)
	if len(bound.ParamTypes) > 0 {
		return "parameters " + list(bound.ParamTypes, types.Type.String) + "\n" + printed
	}
	return printed
}

func printStatement(s statement.Statement) string {
	switch s := s.(type) {
	case *statement.Select:
		return printPlan(s.Plan, "")
	case *statement.Insert:
		printed := "insert " + s.Table.Name + "\n" + printPlan(s.Plan, "  ")
		switch {
		case s.OnConflict == nil:
			return printed
		case s.OnConflict.Update == nil:
			return printed + "on conflict do nothing\n"
		default:
			return printed + "on conflict\n" + printPlan(s.OnConflict.Update, "  ")
		}
	case *statement.Update:
		return "update " + s.Table.Name + "\n" + printPlan(s.Plan, "  ")
	case *statement.Delete:
		return "delete " + s.Table.Name + "\n" + printPlan(s.Plan, "  ")
	case *statement.CopyFrom:
		return fmt.Sprintf("copy %v\n%s", s.Options, printStatement(s.Insert))
	case *statement.CreateTable:
		return printTable(s.Table)
	case *statement.CreateView:
		return printTable(s.View) + fmt.Sprintf("  depends on %+v\n", s.View.Dependencies)
	case *statement.CreateFunction:
		f := s.Function
		return fmt.Sprintf("function %s %s strict=%t\n  depends on %+v\n", f.Signature(), f.Result, f.Strict, f.Dependencies)
	case *statement.AlterTable:
		return fmt.Sprintf("alter %s %v\n", s.Table.Name, s.Options)
	case *statement.CreateQuery:
		printed := fmt.Sprintf("query %s %v replace=%t if-absent=%t", s.Name.Text, s.Options, s.OrReplace, s.IfNotExists)
		if s.Into != nil {
			printed += " into " + s.Into.Name
		}
		return printed + "\n" + printPlan(s.Plan, "  ")
	case *statement.Explain:
		return "explain\n" + printStatement(s.Statement)
	default:
		fields, _ := json.Marshal(s)
		return fmt.Sprintf("%T %s\n", s, fields)
	}
}

func printTable(table *catalog.Table) string {
	printed := fmt.Sprintf("%s table %s key=%v append-only=%t %v\n", table.Kind, table.Name, table.Key, table.AppendOnly, table.Options)
	for _, column := range table.Columns {
		printed += fmt.Sprintf("  %s %s", column.Name, column.Type)
		if column.NotNull {
			printed += " not null"
		}
		if column.Default != nil {
			printed += " default " + printExpr(*column.Default)
		}
		if column.Computed != nil {
			printed += " as " + printExpr(*column.Computed)
		}
		printed += "\n"
	}
	if table.Watermark != nil {
		printed += fmt.Sprintf("  watermark %+v\n", *table.Watermark)
	}
	return printed
}

func printPlan(node logical.Node, indent string) string {
	printed := indent + printNode(node) + "\n"
	for _, input := range node.Inputs() {
		printed += printPlan(input, indent+"  ")
	}
	return printed
}

func printNode(node logical.Node) string {
	switch n := node.(type) {
	case *logical.Scan:
		return "scan " + n.Table.Name + " " + list(n.Output, printColumn)
	case *logical.Values:
		row := func(row []scalar.Expr) string { return "(" + list(row, printExpr) + ")" }
		return "values [" + list(n.Output, printTyped) + "] " + list(n.Rows, row)
	case *logical.Filter:
		return "filter " + printExpr(n.Condition)
	case *logical.Project:
		return "project " + printOutputs(n)
	case *logical.Aggregate:
		return "aggregate [" + list(n.Keys, printColumn) + "]" + printCalls(n)
	case *logical.Window:
		return fmt.Sprintf("window #%d size=%d slide=%d offset=%d %s", n.EventTime, n.Size, n.Slide, n.Offset,
			list([]logical.Column{n.Start, n.End, n.Time}, printColumn))
	case *logical.Sort:
		return fmt.Sprintf("sort %+v", n.Keys)
	case *logical.Limit:
		return "limit " + printExpr(n.Count) + " offset " + printExpr(n.Offset) + when(n.WithTies, " with ties")
	case *logical.Join:
		return when(n.Lateral, "lateral ") + string(n.Kind) + " join " + printExpr(n.Condition) + when(n.AsOf != 0, fmt.Sprintf(" as of #%d", n.AsOf))
	case *logical.Subquery:
		if n.Kind == logical.Any {
			return "subquery " + printTyped(n.Result) + " := any " + printExpr(n.Test)
		}
		return "subquery " + printTyped(n.Result) + " := " + string(n.Kind)
	case *logical.Union:
		return "union " + list(n.Output, printTyped)
	case *logical.Generate:
		return "generate " + list(n.Results, printTyped) + " := " + n.Func + "(" + list(n.Args, printExpr) + ")"
	case *logical.Over:
		printed := fmt.Sprintf("over partition=%v order=%v", n.Partition, n.Order)
		for i, call := range n.Calls {
			frame := call.Frame
			printed += printCall(n.Results[i], call.Aggregate) + when(frame.Range, " range") + printBoundOf(frame.Start) + printBoundOf(frame.End)
		}
		return printed
	default:
		return fmt.Sprintf("%T", node)
	}
}

func printOutputs(n *logical.Project) string {
	outputs := make([]string, len(n.Output))
	for i, column := range n.Output {
		if outputs[i] = printColumn(column); !n.Exprs[i].Equal(column.Ref()) {
			outputs[i] = printTyped(column) + " := " + printExpr(n.Exprs[i])
		}
	}
	return strings.Join(outputs, ", ")
}

func printCalls(n *logical.Aggregate) (printed string) {
	for i, call := range n.Calls {
		printed += printCall(n.Results[i], call)
	}
	return printed
}

func printCall(result logical.Column, call scalar.Aggregate) string {
	printed := fmt.Sprintf("; %s := %s%v", printTyped(result), call.Func, call.Args) + when(call.Distinct, " distinct") +
		when(call.Direct != nil, " direct "+list(call.Direct, printExpr)) + when(call.OrderBy != nil, fmt.Sprintf(" order %v", call.OrderBy))
	if call.Filter != nil {
		printed += fmt.Sprintf(" filter #%d", *call.Filter)
	}
	return printed
}

func printBoundOf(bound logical.Bound) string {
	if bound.Offset == nil {
		return " <" + string(bound.Kind) + ">"
	}
	return " <" + printExpr(*bound.Offset) + " " + string(bound.Kind) + ">"
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func printColumn(c logical.Column) string { return fmt.Sprintf("%s#%d", c.Name, c.ID) }

func printTyped(c logical.Column) string { return printColumn(c) + " " + c.Type.String() }

// printExpr shows a parameter with no value as $n, where Format would show NULL.
func printExpr(e scalar.Expr) string {
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		if part.Op == scalar.OpConst && part.Column > 0 {
			return scalar.Column(-part.Column, part.Type)
		}
		return part
	}).Format(func(id int) string {
		if id < 0 {
			return fmt.Sprintf("$%d", -id)
		}
		return fmt.Sprintf("#%d", id)
	})
}

func list[T any](items []T, show func(T) string) string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return strings.Join(shown, ", ")
}
