package jsonl

import (
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Encoder writes rows as objects that a Decoder reads back equal. Only a jsonb null comes back otherwise, as NULL.
type Encoder struct {
	columns  []int
	keys     [][]byte
	spelling format.Spelling
	scratch  []byte
}

// NewEncoder returns an encoder of the given columns of batches that have all the columns of table.
func NewEncoder(table *catalog.Table, columns []int, spelling format.Spelling) *Encoder {
	e := &Encoder{columns: columns, spelling: spelling}
	for i, column := range columns {
		var key []byte
		if i > 0 {
			key = append(key, ',')
		}
		e.keys = append(e.keys, append(appendString(key, table.Columns[column].Name), ':'))
	}
	return e
}

// AppendRow appends an object with no line end. It never fails.
func (e *Encoder) AppendRow(dst []byte, b *batch.Batch, row int) ([]byte, error) {
	dst = append(dst, '{')
	for i, column := range e.columns {
		dst = e.AppendValue(append(dst, e.keys[i]...), b.Cols[column].Type, b.Cols[column].View(row))
	}
	return append(dst, '}'), nil
}

// AppendValue appends one value. The zero Encoder can do that too.
func (e *Encoder) AppendValue(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case types.Text, types.Varchar:
		return appendString(dst, v.Text)
	case types.Bool:
		return strconv.AppendBool(dst, v.Bool)
	case types.Int2, types.Int4, types.Int8, types.Numeric, types.JSONB:
		return types.AppendText(dst, t, v)
	case types.Float4, types.Float8:
		if !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0) {
			return types.AppendText(dst, t, v)
		}
	case types.Timestamp, types.Timestamptz:
		return e.appendTimestamp(dst, t, v)
	case types.Array:
		return append(e.appendElements(append(dst, '['), t, v), ']')
	case types.Row:
		return append(e.appendElements(append(dst, '{'), t, v), '}')
	}
	e.scratch = types.AppendText(e.scratch[:0], t, v)
	return appendString(dst, format.View(e.scratch))
}

func (e *Encoder) appendTimestamp(dst []byte, t types.Type, v types.Value) []byte {
	if e.spelling.EpochUnit != 0 {
		return e.spelling.AppendEpoch(dst, v.Int)
	}
	space := len(dst) + len(`"2006-01-02`)
	dst = types.AppendText(append(dst, '"'), types.Of(types.Timestamp), v)
	if dst[space] = 'T'; t.Kind == types.Timestamptz {
		dst = append(dst, 'Z')
	}
	return append(dst, '"')
}

func (e *Encoder) appendElements(dst []byte, t types.Type, v types.Value) []byte {
	fields := t.Fields()
	for i, elements := 0, t.Elements(v.Text); elements.More(); i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		if t.Kind == types.Row {
			dst = append(appendString(dst, fields[i].Name), ':')
		}
		dst = e.AppendValue(dst, elements.Type(), elements.Next())
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(text)
	return w.Buf
}
