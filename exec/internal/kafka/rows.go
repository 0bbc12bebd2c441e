package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A rowMaker turns records into rows. It decodes all keys and all values apart, and then picks from each.
type rowMaker struct {
	*layout
	keys, values decoded
	columns      []madeColumn
	// weighted reports that rows may be retracted.
	weighted bool

	records []*kgo.Record
	// faults has an entry for each record. owners has the record of each row to be made.
	faults []*sql.Error
	owners []int32
}

// decoded is the keys or the values of the records at hand.
type decoded struct {
	decoder  message.Decoder
	messages [][]byte
	rows     *batch.Batch
	// next is the first row that is not yet taken, and picks has the one for each row to be made.
	next  int32
	picks []int32
}

type madeColumn struct {
	*catalog.Column
	inKey bool
	// from is nil for metadata, which has a value for each record in own.
	from  *decoded
	index int
	datum datum
	own   *batch.Vector
}

func newRowMaker(l *layout, read []int) (_ *rowMaker, err error) {
	m := &rowMaker{layout: l, weighted: l.upsert || l.value.format == message.Debezium}
	var fromKey, fromValue []int
	for _, position := range read {
		c := madeColumn{Column: &l.table.Columns[position], inKey: slices.Contains(l.table.Key, position)}
		if at := slices.Index(l.key.columns, position); c.Metadata != "" {
			c.datum, c.own = datumOf(c.Column), batch.NewVector(c.Type)
		} else if at >= 0 && l.keyIsRead {
			c.from, c.index, fromKey = &m.keys, len(fromKey), append(fromKey, at)
		} else {
			c.from, c.index, fromValue = &m.values, len(fromValue), append(fromValue, slices.Index(l.value.columns, position))
		}
		m.columns = append(m.columns, c)
	}
	if len(fromKey) > 0 {
		if m.keys.decoder, err = l.formats.NewDecoder(l.key.format, narrowed(l.keyTable(), l.key.columns), fromKey); err != nil {
			return nil, err
		}
	}
	if len(l.value.columns) > 0 {
		m.values.decoder, err = l.formats.NewDecoder(l.value.format, narrowed(l.table, l.value.columns), fromValue)
	}
	return m, err
}

// newBatch returns one that make can fill.
func (m *rowMaker) newBatch() *batch.Batch {
	b := &batch.Batch{}
	for _, c := range m.columns {
		b.Cols = append(b.Cols, batch.NewVector(c.Type))
	}
	return b
}

// make appends the rows of some records to out, and returns those that are bad.
func (m *rowMaker) make(ctx context.Context, records []*kgo.Record, out *batch.Batch) ([]driver.BadRecord, error) {
	m.records, m.owners, m.faults = records, m.owners[:0], slices.Grow(m.faults[:0], len(records))[:len(records)]
	clear(m.faults)
	if err := m.decode(ctx, &m.keys, "key", func(r *kgo.Record) []byte { return r.Key }); err != nil {
		return nil, err
	}
	if err := m.decode(ctx, &m.values, "value", func(r *kgo.Record) []byte { return r.Value }); err != nil {
		return nil, err
	}
	m.readMetadata()
	required := slices.DeleteFunc(slices.Clone(m.columns), func(c madeColumn) bool { return !c.NotNull })
	var bad []driver.BadRecord
	for i, r := range records {
		first := len(m.owners)
		m.pick(i, out)
		for row := first; row < len(m.owners) && m.faults[i] == nil && len(required) > 0; row++ {
			m.faults[i] = m.checkNulls(required, row, out.Weight(row))
		}
		if m.faults[i] != nil {
			m.owners, m.keys.picks, m.values.picks = m.owners[:first], m.keys.picks[:first], m.values.picks[:first]
			out.Positions, out.Weights = out.Positions[:first], out.Weights[:min(first, len(out.Weights))]
			bad = append(bad, badRecord(r, m.faults[i]))
		}
	}
	for i := range m.columns {
		out.Cols[i].AppendRows(m.source(&m.columns[i]))
	}
	out.Len = len(m.owners)
	return bad, nil
}

// decode ends each column with a NULL, which is what a missing message picks.
func (m *rowMaker) decode(ctx context.Context, d *decoded, name string, get func(*kgo.Record) []byte) error {
	if d.next, d.picks = 0, d.picks[:0]; d.decoder == nil {
		d.rows = &batch.Batch{}
		return nil
	}
	d.messages = d.messages[:0]
	for _, r := range m.records {
		d.messages = append(d.messages, get(r))
	}
	rows, bad, err := d.decoder.Decode(ctx, d.messages)
	if clear(d.messages); err != nil {
		return err
	}
	for _, record := range bad {
		fault := *record.Err
		fault.Detail = fmt.Sprintf("It is in the record's %s. %s", name, fault.Detail)
		m.faults[record.Position] = &fault
	}
	for _, v := range rows.Cols {
		v.AppendNull()
	}
	d.rows = rows
	return nil
}

func (m *rowMaker) readMetadata() {
	for _, c := range m.columns {
		if c.own == nil {
			continue
		}
		c.own.Reset()
		for i, r := range m.records {
			value, fault := c.datum.read(c.Column, r)
			if c.own.AppendValue(value); fault != nil {
				m.faults[i] = fault
			}
		}
	}
}

// take returns a record's next row, or else the NULLs after the last.
func (d *decoded) take(record int) (row int32, ok bool) {
	if int(d.next) == d.rows.Len || d.rows.Positions[d.next] != int64(record) {
		return int32(d.rows.Len), false
	}
	d.next++
	return d.next - 1, true
}

// pick chooses the rows of one record.
func (m *rowMaker) pick(record int, out *batch.Batch) {
	r := m.records[record]
	key, _ := m.keys.take(record)
	add := func(value int32, weight int64) {
		m.owners, m.keys.picks, m.values.picks = append(m.owners, int32(record)), append(m.keys.picks, key), append(m.values.picks, value)
		if out.Positions = append(out.Positions, r.Offset); m.weighted {
			out.Weights = append(out.Weights, weight)
		}
	}
	switch value, ok := m.values.take(record); {
	case m.value.format == message.Debezium:
		for ; ok; value, ok = m.values.take(record) {
			add(value, m.values.rows.Weights[value])
		}
	case m.upsert && r.Key == nil:
		m.faults[record] = sql.Errorf(sql.NotNullViolation, "the record has no key").WithHint("Connector upsert-kafka finds each row by its key.")
	case m.upsert && r.Value == nil:
		add(value, -1)
	case r.Value == nil && m.value.format != message.Raw && m.values.decoder != nil:
		m.faults[record] = sql.Errorf(sql.NullValueNotAllowed, "the record has no value").
			WithHint("If it is a tombstone that deletes its key, use connector upsert-kafka.")
	default:
		add(value, 1)
	}
}

// source returns where a column's values are, and which of them each row takes.
func (m *rowMaker) source(c *madeColumn) (*batch.Vector, []int32) {
	if c.from == nil {
		return c.own, m.owners
	}
	return c.from.rows.Cols[c.index], c.from.picks
}

// checkNulls lets a retraction by key lack its other columns.
func (m *rowMaker) checkNulls(required []madeColumn, row int, weight int64) *sql.Error {
	for i := range required {
		c := &required[i]
		if v, picks := m.source(c); v.IsNull(int(picks[row])) && (weight > 0 || c.inKey || len(m.table.Key) == 0) {
			return sql.Errorf(sql.NotNullViolation, "null value in column %q violates not-null constraint", c.Name).
				WithHint("Give the record a value, or declare the column without NOT NULL.")
		}
	}
	return nil
}

func badRecord(r *kgo.Record, fault *sql.Error) driver.BadRecord {
	located := *fault
	located.Detail = fmt.Sprintf("Offset %d of partition %s-%d", r.Offset, r.Topic, r.Partition)
	if r.Key != nil {
		located.Detail += `, with key "` + format.Printable(format.View(r.Key), 200) + `"`
	}
	located.Detail = strings.TrimSpace(located.Detail + ". " + fault.Detail)
	return driver.BadRecord{Position: r.Offset, Raw: format.NewBadRecord(r.Offset, r.Value, fault).Raw, Err: &located}
}
