package kafka

import (
	"bytes"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/debezium"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
)

// slabBytes is how much is allocated at once for keys and values, which the client keeps until they are acknowledged.
const slabBytes = 64 << 10

// A recordMaker turns changes into records.
type recordMaker struct {
	*connector
	// keys is nil if records have none. Debezium has events in place of values.
	keys, values codec.Encoder
	events       *debezium.Encoder

	rowKeys       rowcode.Keys
	scratch, slab []byte
}

func newRecordMaker(ctx context.Context, c *connector) (_ *recordMaker, err error) {
	m := &recordMaker{connector: c, scratch: []byte{}, slab: []byte{}}
	key := c.key
	if c.value.format == message.Debezium {
		m.events = debezium.NewEncoder(c.formats.Text.Spelling, c.table, c.value.columns)
		if len(key.columns) == 0 && !c.table.AppendOnly {
			key = part{format: message.JSON, columns: c.value.columns} // A row must be deleted in the partition that has it.
		}
	} else if m.values, err = c.formats.NewEncoder(ctx, c.value.format, c.subject(c.value, "value"), c.table, c.value.columns); err != nil {
		return nil, err
	}
	if len(key.columns) > 0 {
		m.keys, err = c.formats.NewEncoder(ctx, key.format, c.subject(key, "key"), c.keyTable(), key.columns)
	}
	return m, err
}

// make returns records that the caller owns.
func (m *recordMaker) make(b *batch.Batch) ([]kgo.Record, error) {
	records, now := make([]kgo.Record, 0, b.Len), time.Now()
	keyed := len(m.table.Key) > 0 && !m.table.AppendOnly
	if keyed {
		m.rowKeys.Encode(b, m.table.Key)
	}
	for row := 0; row < b.Len; row++ {
		before, after := debezium.NoRow, row
		if b.Weight(row) < 0 {
			before, after = row, debezium.NoRow
			if keyed && row+1 < b.Len && b.Weight(row+1) > 0 && bytes.Equal(m.rowKeys.At(row), m.rowKeys.At(row+1)) {
				row++
				after = row
			}
		}
		var err error
		if records, err = m.appendChange(records, b, before, after, now); err != nil {
			return nil, err
		}
		// An append-only query may give a row that occurs several times just once, with that weight.
		for range b.Weight(row) - 1 {
			records = append(records, records[len(records)-1])
		}
	}
	return records, nil
}

func (m *recordMaker) appendChange(records []kgo.Record, b *batch.Batch, before, after int, now time.Time) (_ []kgo.Record, err error) {
	row := max(before, after)
	r := kgo.Record{Topic: m.topics[0], Timestamp: now}
	if r.Key, err = m.encode(m.keys, b, row); err != nil {
		return nil, err
	}
	if before != debezium.NoRow && after != debezium.NoRow {
		// Equal keys may be spelled differently, as 1.0 and 1.00 are. To Kafka they are two.
		if old, err := m.encode(m.keys, b, before); err != nil || !bytes.Equal(old, r.Key) {
			if records, err = m.appendChange(records, b, before, debezium.NoRow, now); err != nil {
				return nil, err
			}
			before = debezium.NoRow
		}
	}
	if m.upsert && r.Key == nil {
		return nil, m.errNull("key")
	}
	if m.events != nil {
		m.scratch = m.events.AppendEvent(m.scratch[:0], b, before, after, now)
		r.Value = m.keep(m.scratch)
	} else if after != debezium.NoRow {
		if r.Value, err = m.encode(m.values, b, after); err != nil {
			return nil, err
		} else if m.upsert && r.Value == nil {
			return nil, m.errNull("value")
		}
	}
	for position := range m.table.Columns {
		if c := &m.table.Columns[position]; c.Metadata != "" && !b.Cols[position].IsNull(row) {
			if err := datumOf(c).write(c, &r, b.Cols[position], row); err != nil {
				return nil, err
			}
		}
	}
	records = append(records, r)
	if m.events != nil && after == debezium.NoRow && len(m.table.Key) > 0 {
		r.Value = nil // As in Debezium, a tombstone lets compaction remove the key.
		records = append(records, r)
	}
	return records, nil
}

func (m *recordMaker) errNull(part string) error {
	return sql.Errorf(sql.NotNullViolation, "a NULL cannot be the raw %s of a row of upsert table %q", part, m.table.Name).
		WithHint("Use coalesce in the query, or another format.")
}

func (m *recordMaker) encode(e codec.Encoder, b *batch.Batch, row int) ([]byte, error) {
	if e == nil {
		return nil, nil
	}
	encoded, err := e.AppendRow(m.scratch[:0], b, row)
	if err != nil || encoded == nil {
		return nil, err
	}
	m.scratch = encoded
	return m.keep(encoded), nil
}

func (m *recordMaker) keep(encoded []byte) []byte {
	if len(encoded) > cap(m.slab)-len(m.slab) {
		m.slab = make([]byte, 0, max(slabBytes, len(encoded)))
	}
	m.slab = append(m.slab, encoded...)
	return m.slab[len(m.slab)-len(encoded):]
}
