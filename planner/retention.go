package planner

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/planner/internal/physical"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// retain applies the option retention to the table that a query owns, which is nil if it has INTO.
func retain(table *catalog.Table, query *statement.CreateQuery, result physical.Stream, keep time.Duration) error {
	option := query.Options[slices.IndexFunc(query.Options, func(o statement.Option) bool { return o.Key == "retention" })]
	if table == nil {
		return sql.Errorf(sql.InvalidParameterValue, `option "retention" is for a query's own table, but this query writes into %q`, query.Into.Name).
			At(option.Pos).WithHint("Set retention on that table, or leave out INTO.")
	}
	column := result.AgeColumn()
	if column < 0 {
		return sql.Errorf(sql.InvalidParameterValue, `option "retention" needs an event time in the query's result`).At(option.Pos).
			WithDetail("Rows are dropped by their event time, and no column of the result is one.").
			WithHint("Select window_start, window_end or window_time, or a column that has a WATERMARK. To forget quiet keys, use state_ttl.")
	}
	table.Retention = catalog.NewRetention(column, option.Value, keep)
	return nil
}
