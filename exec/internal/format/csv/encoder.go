package csv

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/timetext"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Encoder writes rows as records that a Decoder with the same options and an Exact layout reads back equal.
type Encoder struct {
	table    *catalog.Table
	columns  []int
	options  Options
	spelling format.Spelling
	// special marks the bytes that need quotes around their field.
	special [256]bool
	scratch []byte
	// times has a printer for each column of the table.
	times []timetext.Printer
}

// NewEncoder returns an encoder of the given columns of batches that have all the columns of table.
func NewEncoder(table *catalog.Table, columns []int, options Options, spelling format.Spelling) *Encoder {
	options.Delimiter = cmp.Or(options.Delimiter, ',')
	e := &Encoder{table: table, columns: columns, options: options, spelling: spelling, times: make([]timetext.Printer, len(table.Columns))}
	for _, c := range []byte{options.Delimiter, options.Quote, '\n', '\r'} {
		e.special[c] = true
	}
	return e
}

// AppendHeader appends the columns' names with no line end.
func (e *Encoder) AppendHeader(dst []byte) ([]byte, error) {
	return e.appendRecord(dst, func(column int) ([]byte, bool) { return []byte(e.table.Columns[column].Name), true })
}

// AppendRow appends a record with no line end. It fails for a value that needs quotes if there are none.
func (e *Encoder) AppendRow(dst []byte, b *batch.Batch, row int) ([]byte, error) {
	return e.appendRecord(dst, func(column int) ([]byte, bool) {
		if b.Cols[column].IsNull(row) {
			return nil, false
		}
		return e.text(b.Cols[column], row, &e.times[column]), true
	})
}

func (e *Encoder) text(v *batch.Vector, row int, times *timetext.Printer) []byte {
	isNumber := false
	switch kind := v.Type.Kind; {
	case kind == types.Int8 || kind == types.Int4:
		e.scratch = strconv.AppendInt(e.scratch[:0], v.Ints[row], 10)
	case kind == types.Timestamp && e.spelling.EpochUnit == 0:
		e.scratch = times.Append(e.scratch[:0], v.Ints[row])
	case v.Type.IsText():
		return v.Bytes(row)
	case kind == types.Bool:
		e.scratch = strconv.AppendBool(e.scratch[:0], v.Bools[row])
	case e.spelling.EpochUnit != 0 && (kind == types.Timestamp || kind == types.Timestamptz):
		e.scratch = e.spelling.AppendEpoch(e.scratch[:0], v.Ints[row])
	default:
		e.scratch = v.AppendText(e.scratch[:0], row)
		isNumber = kind == types.Numeric || kind == types.Float4 || kind == types.Float8
	}
	if isNumber && e.spelling.DecimalComma {
		if point := bytes.IndexByte(e.scratch, '.'); point >= 0 {
			e.scratch[point] = ','
		}
	}
	return e.scratch
}

func (e *Encoder) appendRecord(dst []byte, field func(column int) (text []byte, notNull bool)) ([]byte, error) {
	quote := e.options.Quote
	for i, column := range e.columns {
		if i > 0 {
			dst = append(dst, e.options.Delimiter)
		}
		switch text, notNull := field(column); {
		case !notNull:
			dst = append(dst, e.options.Null...)
		case !e.needsQuotes(text):
			dst = append(dst, text...)
		case quote == 0:
			return dst, sql.Errorf(sql.BadCopyFileFormat, `column %q: the value "%s" cannot be written without quotes`,
				e.table.Columns[column].Name, format.Printable(format.View(text), 100)).WithHint("Remove the option quote = ''.")
		default:
			dst = append(dst, quote)
			for _, c := range text {
				if dst = append(dst, c); c == quote {
					dst = append(dst, c)
				}
			}
			dst = append(dst, quote)
		}
	}
	return dst, nil
}

func (e *Encoder) needsQuotes(text []byte) bool {
	if len(text) == 0 || string(text) == e.options.Null || bytes.HasPrefix(text, []byte(format.ByteOrderMark)) {
		return true
	}
	for _, c := range text {
		if e.special[c] {
			return true
		}
	}
	// Many readers trim a bare field.
	return e.options.Quote != 0 && (text[0] == ' ' || text[len(text)-1] == ' ')
}
