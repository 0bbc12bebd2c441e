package parquet

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// sizeCheckRows is how often a batch is measured.
const sizeCheckRows = 16

// A Reader reads some columns of a file from some row on. One goroutine makes every call.
type Reader struct {
	file     *File
	read     []int
	spelling format.Spelling
	// columns and leaves are made by the first Read.
	columns []column
	leaves  []*leaf
	// next is the number of the next row, and groupEnd that of the first row after the open row group.
	next, groupEnd int64

	rows      *batch.Batch
	bad       []format.BadRecord
	assembler assembler
}

type column struct {
	*catalog.Column
	// node is nil if the file lacks the column.
	node   *node
	values *format.Values
}

// NewReader returns a reader of the given columns of the table, whose first row is from.
func (f *File) NewReader(read []int, spelling format.Spelling, from int64) *Reader {
	return &Reader{file: f, read: read, spelling: spelling, next: from, groupEnd: from}
}

func (r *Reader) prepare() {
	elements := map[*pq.Column]*thrift.SchemaElement{}
	elementsOf(r.file.file.Root(), r.file.file.Metadata().Schema, elements)
	r.rows = &batch.Batch{}
	for _, position := range r.read {
		c := column{Column: &r.file.table.Columns[position]}
		c.values = format.NewValues(c.Column, r.spelling)
		if field := r.file.fields[position]; field != nil {
			c.node = newNode(field, elements)
			r.leaves = append(r.leaves, c.node.leaves...)
		}
		r.columns, r.rows.Cols = append(r.columns, c), append(r.rows.Cols, batch.NewVector(c.Type))
	}
}

func (r *Reader) openGroup() {
	start := int64(0)
	for number, group := range r.file.file.RowGroups() {
		if r.groupEnd = start + max(group.NumRows(), 0); r.groupEnd > r.next {
			for _, l := range r.leaves {
				if l.err == nil && l.column.Compression().CompressionCodec() == thrift.Lz4Raw {
					l.err = checkLZ4(r.file.file, &r.file.file.Metadata().RowGroups[number].Columns[l.column.Index()].MetaData)
				}
				if l.err == nil {
					l.open(group, r.next-start)
				}
			}
			return
		}
		start = r.groupEnd
	}
}

// Read takes from one to most rows, which the file must have. Each gives a row or a bad record, whose position is its number.
// Both stay valid until the next call.
func (r *Reader) Read(most int) (_ *batch.Batch, _ []format.BadRecord, err error) {
	defer guard(&err)
	if r.rows == nil {
		r.prepare()
	}
	if r.next == r.groupEnd {
		r.openGroup()
	}
	r.rows.Reset()
	r.bad = r.bad[:0]
	for end := min(r.groupEnd, r.next+int64(most)); r.next < end; r.next++ {
		if r.next%sizeCheckRows == 0 && r.rows.Len > 0 && r.rows.Size() >= batch.TargetBytes {
			break
		}
		r.readRow()
	}
	for _, l := range r.leaves {
		if l.err != nil {
			return nil, nil, damaged(l.err)
		}
	}
	return r.rows, r.bad, nil
}

func (r *Reader) readRow() {
	var fault *sql.Error
	for i := range r.columns {
		value, err := r.value(&r.columns[i])
		if err != nil {
			fault, value = cmp.Or(fault, err), types.Value{Null: true}
		}
		r.rows.Cols[i].AppendValue(value)
	}
	if fault == nil {
		r.rows.Len, r.rows.Positions = r.rows.Len+1, append(r.rows.Positions, r.next)
		return
	}
	// A row has no bytes of its own, so the values that could be read stand for them.
	raw := []byte{'{'}
	for i, v := range r.rows.Cols {
		if !v.IsNull(r.rows.Len) {
			if len(raw) > 1 {
				raw = append(raw, ',')
			}
			raw = append(r.assembler.text.AppendValue(raw, types.Of(types.Text), types.Value{Text: r.columns[i].Name}), ':')
			raw = r.assembler.text.AppendValue(raw, v.Type, v.View(r.rows.Len))
		}
		v.Truncate(r.rows.Len)
	}
	r.bad = append(r.bad, format.NewBadRecord(r.next, append(raw, '}'), fault))
}

func (r *Reader) value(c *column) (types.Value, *sql.Error) {
	if c.node == nil {
		return c.values.Null()
	}
	a := &r.assembler
	a.json, a.fault = a.json[:0], nil
	if c.node.shape != plain || c.node.column.Repeated() {
		a.field(c.node)
		return c.fromJSON(a)
	}
	v, s := c.node.leaves[0].next(), &c.node.scalar
	if v.IsNull() {
		return c.values.Null()
	}
	value, err := s.read(v)
	switch from := s.typ.Kind; {
	case err != nil:
		return value, c.explain(err)
	case c.holds(from, &value):
		return value, nil
	// Older writers do not mark their strings.
	case from == types.Text || from == types.Bytea && c.Type.IsText():
		return c.values.FromText(v.ByteArray())
	case from == types.Bytea && c.Type.Kind == types.UUID && len(value.Text) == 16:
		return value, nil
	default:
		a.scalar(s, v)
		return c.fromJSON(a)
	}
}

// holds reports whether a value of some kind is one of the column's as it stands, or once it has been fitted in place.
func (c *column) holds(from types.Kind, value *types.Value) bool {
	switch to := c.Type.Kind; {
	case from == types.Int8 && (to == types.Int2 || to == types.Int4):
		return value.Int>>(to.Bits()-1) == value.Int>>63
	case from == types.Text:
		return to == types.Text && utf8.ValidString(value.Text) && strings.IndexByte(value.Text, 0) < 0
	case from == types.Numeric && to == types.Numeric:
		var err error
		value.Decimal, err = value.Decimal.Fit(c.Type)
		return err == nil
	case (from == types.Timestamp || from == types.Timestamptz) && (to == types.Timestamp || to == types.Timestamptz):
		var err error
		value.Int, err = types.FitTimestamp(c.Type, value.Int)
		return err == nil
	default:
		return from == to && !c.Type.Limited || from == types.Float4 && to == types.Float8
	}
}

func (c *column) fromJSON(a *assembler) (types.Value, *sql.Error) {
	if a.fault != nil {
		return types.Value{}, c.explain(a.fault)
	}
	return c.values.FromJSON(a.json)
}

func (c *column) explain(err error) *sql.Error {
	fault := *sql.AsError(err)
	fault.Message = fmt.Sprintf("column %q: %s", c.Name, fault.Message)
	return &fault
}

// Close frees the pages. The last batch stays valid.
func (r *Reader) Close() {
	for _, l := range r.leaves {
		l.close()
	}
}
