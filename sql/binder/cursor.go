package binder

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// longestFetchTimeout keeps a timeout well within a time.Duration.
const longestFetchTimeout = 24 * time.Hour

func (b *binder) subscribe(s *ast.Subscribe) (*statement.Subscribe, error) {
	table, err := b.table(s.Table, nil)
	if err != nil {
		return nil, err
	}
	if table.Kind != catalog.Stored && table.Kind != catalog.Sink {
		return nil, keepsNoChanges(table, s.Table.Pos)
	}
	bound := &statement.Subscribe{Table: table, Snapshot: s.After == nil}
	for _, option := range s.Options {
		switch option.Key {
		case "snapshot":
			if bound.Snapshot, err = booleanOption(option); bound.Snapshot && s.After != nil {
				err = sql.Errorf(sql.InvalidParameterValue, "AFTER gives only changes, so it cannot have a snapshot").At(option.Pos)
			}
		case "progress":
			bound.Progress, err = booleanOption(option)
		default:
			err = unknownOption(option, "SUBSCRIBE takes snapshot and progress.")
		}
		if err != nil {
			return nil, err
		}
	}
	if s.After == nil {
		return bound, nil
	}
	pos := start(s.After)
	checkpoint := &ast.Cast{Pos: pos, Operand: s.After, Type: ast.Type{Pos: pos, Name: "int8"}}
	after, err := b.query(&ast.Query{Pos: pos, Body: &ast.Select{Pos: pos, Items: []ast.SelectItem{{Expr: checkpoint}}}}, nil, nil)
	bound.After = after.node
	return bound, err
}

func keepsNoChanges(table *catalog.Table, pos int) error {
	refusal := func(what string) *sql.Error {
		return sql.Errorf(sql.WrongObjectType, "cannot subscribe to %s %q", what, table.Name).At(pos).
			WithDetail("Only stored tables and the results of streaming queries keep their changes.")
	}
	const hint = "Create a streaming query that selects from it, and subscribe to that."
	switch table.Kind {
	case catalog.View:
		return refusal("view").WithHint(hint)
	case catalog.External:
		return refusal("external table").WithHint(hint)
	default:
		return refusal("system table")
	}
}

func booleanOption(option statement.Option) (bool, error) {
	value, err := types.Parse(types.Of(types.Bool), option.Value)
	if err != nil {
		return false, sql.Errorf(sql.InvalidParameterValue, "%s requires a Boolean value", option.Key).At(option.Pos)
	}
	return value.Bool, nil
}

func unknownOption(option statement.Option, known string) error {
	return sql.Errorf(sql.InvalidParameterValue, "unrecognized parameter %q", option.Key).At(option.Pos).WithHint("%s", known)
}

func (b *binder) copySubscription(s *ast.CopySubscription) (statement.Statement, error) {
	subscribe, err := b.subscribe(s.Subscribe)
	return &statement.CopySubscription{Subscribe: subscribe, Options: slices.Clone(s.Options)}, err
}

func (b *binder) declare(s *ast.Declare) (statement.Statement, error) {
	source, err := b.statement(s.For)
	return &statement.Declare{Name: plainName(s.Name), Source: source, Hold: s.Hold}, err
}

func fetch(s *ast.Fetch) (statement.Statement, error) {
	bound := &statement.Fetch{Cursor: plainName(s.Cursor), Direction: s.Direction, Count: s.Count, Move: s.Move}
	for _, option := range s.Options {
		if option.Key != "timeout" {
			return nil, unknownOption(option, "FETCH and MOVE take timeout.")
		}
		value, err := types.Parse(types.Of(types.Interval), option.Value)
		span := value.Span
		if err != nil || span.Months != 0 || span.Days != 0 || span.Micros < 0 || span.Micros > longestFetchTimeout.Microseconds() {
			return nil, sql.Errorf(sql.InvalidParameterValue, "invalid value for parameter \"timeout\": %q", option.Value).At(option.Pos).
				WithHint("Give a time from '0s' to '24 hours', such as '500 ms'.")
		}
		bound.Timeout = new(time.Duration(span.Micros) * time.Microsecond)
	}
	return bound, nil
}

func closeCursor(s *ast.Close) statement.Statement {
	if s.Cursor == nil {
		return &statement.Close{}
	}
	return &statement.Close{Cursor: new(plainName(*s.Cursor))}
}
