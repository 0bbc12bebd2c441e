package explain

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func describeSource(op operator) description {
	source := op.Source
	text := "reads " + list(op.Columns, func(_ int, c jobgraph.Column) string { return c.Name })
	if source.Key != nil {
		text += ", by key (" + list(source.Key, func(_ int, e scalar.Expr) string { return e.Format(nil) }) + ")"
	}
	switch watermark := source.Table.Watermark; {
	case !source.EventTime:
	case source.Table.Kind == catalog.Sink:
		text += ", with its query's watermark"
	default:
		text += fmt.Sprintf(", with the watermark %s behind %s", duration(watermark.Delay), source.Table.Columns[watermark.Column].Name)
	}
	if source.EventTime {
		for _, key := range []string{"idle_timeout", "idle_advance"} {
			if value, given := source.Table.Options[key]; given {
				text += fmt.Sprintf(", %s '%s'", key, value)
			}
		}
	}
	return description{detail: text}
}
