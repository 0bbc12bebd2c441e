package explain

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
)

func describeStamp(op operator) description {
	stamp := op.Stamp
	added := each(stamp.Calls, func(_ int, e scalar.Expr) string { return e.Format(nil) })
	if stamp.Time {
		added = slices.Insert(added, 0, "proctime()")
	}
	d := description{detail: "adds " + strings.Join(added, ", ")}
	if stamp.MakesWatermark {
		d.detail += ", with the clock as the watermark"
		d.timing = "The watermark of processing time is the clock, so windows on it close even if no row comes."
	}
	if !op.AppendOnly {
		d.state = "each row of the input with what was added, until it is retracted"
	}
	return d
}

func describeClockFilter(op operator) description {
	conditions := func(exprs []scalar.Expr) string {
		name := func(column int) string {
			if column == len(op.Columns) {
				return "now()"
			}
			return op.name(column)
		}
		return strings.Join(each(exprs, func(_ int, e scalar.Expr) string { return e.Format(name) }), " AND ")
	}
	var parts []string
	d := description{state: "each row until the clock lets it in", timing: "Rows enter as time passes, even if no input comes."}
	if enter := op.ClockFilter.Enter; len(enter) > 0 {
		parts = append(parts, "once "+conditions(enter))
	}
	if stay := op.ClockFilter.Stay; len(stay) > 0 {
		parts = append(parts, "while "+conditions(stay))
		d = description{state: "each row until the clock ends it", timing: "Rows leave as time passes, even if no input comes."}
	}
	d.detail = "shows a row " + strings.Join(parts, ", ")
	return d
}
