package csv

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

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
	special [256]byte
	// bareNumbers reports that no integer or timestamp needs quotes.
	bareNumbers bool
	scratch     []byte
	// times has a printer for each column of the table.
	times []timetext.Printer
}

// NewEncoder returns an encoder of the given columns of batches that have all the columns of table.
func NewEncoder(table *catalog.Table, columns []int, options Options, spelling format.Spelling) *Encoder {
	options.Delimiter = cmp.Or(options.Delimiter, ',')
	e := &Encoder{table: table, columns: columns, options: options, spelling: spelling, times: make([]timetext.Printer, len(table.Columns))}
	for _, c := range []byte{options.Delimiter, options.Quote, '\n', '\r'} {
		e.special[c] = 1
	}
	e.bareNumbers = !e.hasSpecial([]byte("0123456789-:. ")) && !strings.ContainsAny(options.Null, "0123456789")
	return e
}

// AppendHeader appends the columns' names with no line end.
func (e *Encoder) AppendHeader(dst []byte) (_ []byte, err error) {
	for i, column := range e.columns {
		if dst, err = e.appendField(e.delimit(dst, i), column, []byte(e.table.Columns[column].Name)); err != nil {
			break
		}
	}
	return dst, err
}

// AppendRow appends a record with no line end. It fails for a value that needs quotes if there are none.
func (e *Encoder) AppendRow(dst []byte, b *batch.Batch, row int) (_ []byte, err error) {
	for i, column := range e.columns {
		v := b.Cols[column]
		switch dst = e.delimit(dst, i); {
		case v.IsNull(row):
			dst = append(dst, e.options.Null...)
		case e.bareNumbers && (v.Type.Kind == types.Int8 || v.Type.Kind == types.Int4):
			dst = strconv.AppendInt(dst, v.Ints[row], 10)
		case e.bareNumbers && v.Type.Kind == types.Timestamp && e.spelling.EpochUnit == 0:
			dst = e.times[column].Append(dst, v.Ints[row])
		default:
			if dst, err = e.appendField(dst, column, e.text(v, row)); err != nil {
				return dst, err
			}
		}
	}
	return dst, nil
}

func (e *Encoder) delimit(dst []byte, field int) []byte {
	if field > 0 {
		return append(dst, e.options.Delimiter)
	}
	return dst
}

func (e *Encoder) text(v *batch.Vector, row int) []byte {
	isNumber := false
	switch kind := v.Type.Kind; {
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

func (e *Encoder) appendField(dst []byte, column int, text []byte) ([]byte, error) {
	quote := e.options.Quote
	switch {
	case !e.needsQuotes(text):
		return append(dst, text...), nil
	case quote == 0:
		return dst, sql.Errorf(sql.BadCopyFileFormat, `column %q: the value "%s" cannot be written without quotes`,
			e.table.Columns[column].Name, format.Printable(format.View(text), 100)).WithHint("Remove the option quote = ''.")
	}
	dst = append(dst, quote)
	for _, c := range text {
		if dst = append(dst, c); c == quote {
			dst = append(dst, c)
		}
	}
	return append(dst, quote), nil
}

// hasSpecial looks at eight bytes for each branch that it takes.
func (e *Encoder) hasSpecial(text []byte) bool {
	s, found := &e.special, byte(0)
	for ; len(text) >= 8; text = text[8:] {
		found |= s[text[0]] | s[text[1]] | s[text[2]] | s[text[3]] | s[text[4]] | s[text[5]] | s[text[6]] | s[text[7]]
	}
	for _, c := range text {
		found |= s[c]
	}
	return found != 0
}

func (e *Encoder) needsQuotes(text []byte) bool {
	if len(text) == 0 || string(text) == e.options.Null || bytes.HasPrefix(text, []byte(format.ByteOrderMark)) {
		return true
	}
	// Many readers trim a bare field.
	return e.hasSpecial(text) || e.options.Quote != 0 && (text[0] == ' ' || text[len(text)-1] == ' ')
}
