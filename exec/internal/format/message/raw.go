package message

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// isBinary reports whether raw bytes are a value as Kafka's own serializers write it, and not its text.
func isBinary(t types.Type) bool {
	switch t.Kind {
	case types.Bytea, types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8:
		return true
	default:
		return false
	}
}

// ParseRaw reads bytes as one value of a column. nil is NULL. The value may refer to raw.
func ParseRaw(c *catalog.Column, raw []byte) (value types.Value, _ *sql.Error) {
	var err error
	switch size := c.Type.Kind.BinarySize(); {
	case raw == nil:
		value.Null = true
	case !isBinary(c.Type):
		value, err = types.Parse(c.Type, format.View(raw))
	case c.Type.Kind != types.Bytea && len(raw) != size:
		err = sql.Errorf(sql.InvalidBinaryRepresentation, "a raw %s has %d bytes, not %d", c.Type, size, len(raw)).
			WithHint("For a number that is written as text, declare the column as TEXT or NUMERIC.")
	default:
		value, err = types.ParseBinary(c.Type, raw)
	}
	if err == nil {
		return value, nil
	}
	fault := sql.AsError(err)
	fault.Message = `column "` + c.Name + `": ` + format.Printable(fault.Message, 200)
	return types.Value{Null: true}, fault
}

// AppendRaw appends what ParseRaw reads as a value that is not NULL.
func AppendRaw(dst []byte, v *batch.Vector, row int) []byte {
	if isBinary(v.Type) {
		return types.AppendBinary(dst, v.Type, v.View(row))
	}
	return v.AppendText(dst, row)
}

// A rawDecoder reads a whole message as the one column of a table.
type rawDecoder struct {
	column *catalog.Column
	rows   *batch.Batch
	bad    []format.BadRecord
}

func newRawDecoder(table *catalog.Table, read []int) *rawDecoder {
	return &rawDecoder{column: &table.Columns[0], rows: batch.New(table.Types()).Select(read)}
}

func (d *rawDecoder) Decode(_ context.Context, messages [][]byte) (*batch.Batch, []format.BadRecord, error) {
	d.rows.Reset()
	d.bad = d.bad[:0]
	for i, message := range messages {
		if message == nil {
			continue
		}
		for _, vector := range d.rows.Cols {
			value, fault := ParseRaw(d.column, message)
			if vector.AppendValue(value); fault != nil {
				d.bad = append(d.bad, format.BadRecord{Position: int64(i), Err: fault})
			}
		}
		d.rows.Len, d.rows.Positions = d.rows.Len+1, append(d.rows.Positions, int64(i))
	}
	return d.rows, d.bad, nil
}

type rawEncoder struct{ column int }

// AppendRow returns nil for a NULL.
func (e rawEncoder) AppendRow(dst []byte, b *batch.Batch, row int) ([]byte, error) {
	if b.Cols[e.column].IsNull(row) {
		return nil, nil
	}
	return AppendRaw(dst, b.Cols[e.column], row), nil
}
