package operator

import (
	"fmt"
	"strings"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Reason is why a row was rejected, as millrace.rejected_rows spells it.
type Reason string

// The reasons.
const (
	Late       Reason = "late"
	Parse      Reason = "parse"
	Expression Reason = "expression"
	Future     Reason = "future"
)

// A Rejection is a row that a query cannot use.
type Rejection struct {
	Reason Reason
	Err    *sql.Error
	Raw    string
	// A negative Weight withdraws a rejection of the same Reason, Err and Raw.
	Weight        int64
	Source, Split string
	Position      int64
	// Serial is a late row's entry in Batch.Serials, or 0.
	Serial int64
}

// RejectRow describes a row of b, whose columns are given. A retraction withdraws the rejection of its row.
func RejectRow(reason Reason, err *sql.Error, b *batch.Batch, row int, columns []jobgraph.Column) Rejection {
	rejection := Rejection{
		Reason: reason, Err: err, Raw: rowJSON(b, row, columns), Weight: b.Weight(row),
		Source: b.Source, Split: b.Split, Position: batch.NoPosition,
	}
	if len(b.Positions) > 0 {
		rejection.Position = b.Positions[row]
	}
	return rejection
}

// RejectLate describes a late row. A retraction that comes too late withdraws nothing:
// it is itself a change that the query could not use.
func RejectLate(err *sql.Error, b *batch.Batch, row int, columns []jobgraph.Column) Rejection {
	rejection := RejectRow(Late, err, b, row, columns)
	rejection.Weight = max(rejection.Weight, -rejection.Weight)
	if len(b.Serials) > 0 {
		rejection.Serial = b.Serials[row]
	}
	return rejection
}

func rowJSON(b *batch.Batch, row int, columns []jobgraph.Column) string {
	var out jx.Encoder
	out.ObjStart()
	for i, v := range b.Cols {
		out.FieldStart(columns[i].Name)
		if v.IsNull(row) {
			out.Null()
			continue
		}
		switch v.Type.Kind {
		case types.Bool:
			out.Bool(v.Bools[row])
		case types.Int2, types.Int4, types.Int8, types.Numeric:
			out.Raw(v.AppendText(nil, row))
		default:
			out.ByteStr(v.AppendText(nil, row))
		}
	}
	out.ObjEnd()
	return out.String()
}

// shownBytes is how much of a row an error quotes.
const shownBytes = 200

// Failure returns the error of a query that may not set the row aside. Its message says which row it was,
// because that is all that millrace.queries shows.
func (r Rejection) Failure() *sql.Error {
	failure := *r.Err
	if r.Split != "" {
		failure.Message += fmt.Sprintf(" at position %d of %s", r.Position, r.Split)
	}
	if len(r.Raw) > shownBytes {
		r.Raw = strings.ToValidUTF8(r.Raw[:shownBytes], "") + "…"
	}
	if r.Raw != "" {
		failure.Message += " in the row " + r.Raw
	}
	return &failure
}
