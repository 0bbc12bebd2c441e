package debezium

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// NoRow stands for the side that a create or a delete lacks.
const NoRow = -1

// An Encoder writes events with no schema. Values are those of format json, but that, as in Debezium,
// a bytea is in base64 and a jsonb is within a string.
type Encoder struct {
	columns []int
	rows    *jsonl.Encoder
	// one holds the row at hand with the types that it is written in.
	one *batch.Batch
}

// NewEncoder returns an encoder of the given columns of batches that have all the columns of table.
func NewEncoder(spelling format.Spelling, table *catalog.Table, columns []int) *Encoder {
	written := table.Types()
	for i, t := range written {
		written[i] = writtenType(t)
	}
	return &Encoder{columns: columns, rows: jsonl.NewEncoder(table, columns, spelling), one: batch.New(written)}
}

func writtenType(t types.Type) types.Type {
	switch t.Kind {
	case types.Bytea, types.JSONB:
		return types.Of(types.Text)
	case types.Array:
		array, _ := types.ArrayOf(writtenType(t.Elem())) // Its element is no array.
		return array
	default:
		return t
	}
}

func writtenValue(t types.Type, v types.Value) types.Value {
	switch {
	case v.Null || writtenType(t) == t:
		return v
	case t.Kind == types.Bytea:
		return types.Value{Text: base64.StdEncoding.EncodeToString([]byte(v.Text))}
	case t.Kind == types.JSONB:
		return types.Value{Text: string(types.AppendText(nil, t, v))}
	}
	var array []byte
	for elements := t.Elements(v.Text); elements.More(); {
		array = types.AppendElement(array, writtenType(t.Elem()), writtenValue(t.Elem(), elements.Next()))
	}
	return types.Value{Text: string(array)}
}

// AppendEvent appends the change of one row of b into another.
func (e *Encoder) AppendEvent(dst []byte, b *batch.Batch, before, after int, at time.Time) []byte {
	op := byte('u')
	if before == NoRow {
		op = 'c'
	} else if after == NoRow {
		op = 'd'
	}
	dst = e.appendRow(append(dst, `{"before":`...), b, before)
	dst = e.appendRow(append(dst, `,"after":`...), b, after)
	dst = append(append(append(dst, `,"op":"`...), op), `","ts_ms":`...)
	return append(strconv.AppendInt(dst, at.UnixMilli(), 10), '}')
}

func (e *Encoder) appendRow(dst []byte, b *batch.Batch, row int) []byte {
	if row == NoRow {
		return append(dst, "null"...)
	}
	e.one.Reset()
	for _, column := range e.columns {
		e.one.Cols[column].AppendValue(writtenValue(b.Cols[column].Type, b.Cols[column].View(row)))
	}
	dst, _ = e.rows.AppendRow(dst, e.one, 0) // JSON can hold every value.
	return dst
}
