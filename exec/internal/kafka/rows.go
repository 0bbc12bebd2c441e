package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	// most is how many records fit a batch.
	most int

	records []record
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

func newRowMaker(l *layout, read []int, batchRows int) (_ *rowMaker, err error) {
	m := &rowMaker{layout: l, weighted: l.upsert || l.value.format == message.Debezium, most: batchRows}
	if l.value.format == message.Debezium {
		m.most = max(batchRows/2, 1) // An update is two rows.
	}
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

// make appends the rows of a chunk's next records to out, and returns those that are bad.
func (m *rowMaker) make(ctx context.Context, from *feed, c *chunk, out *batch.Batch) (bad []driver.BadRecord, err error) {
	if m.records, err = c.take(m.records[:0], m.most, from.end); err != nil {
		return nil, sql.AsError(err).WithDetail("They are in partition %s.", from.name())
	}
	m.owners, m.faults = m.owners[:0], slices.Grow(m.faults[:0], len(m.records))[:len(m.records)]
	clear(m.faults)
	if err := m.decode(ctx, &m.keys, "key", func(r *record) []byte { return r.key }); err != nil {
		return nil, err
	}
	if err := m.decode(ctx, &m.values, "value", func(r *record) []byte { return r.value }); err != nil {
		return nil, err
	}
	m.readMetadata(&from.partition)
	required := slices.DeleteFunc(slices.Clone(m.columns), func(c madeColumn) bool { return !c.NotNull })
	for i := range m.records {
		first := len(m.owners)
		m.pick(i, out)
		for row := first; row < len(m.owners) && m.faults[i] == nil && len(required) > 0; row++ {
			m.faults[i] = m.checkNulls(required, row, out.Weight(row))
		}
		if m.faults[i] != nil {
			m.owners, m.keys.picks, m.values.picks = m.owners[:first], m.keys.picks[:first], m.values.picks[:first]
			out.Positions, out.Weights = out.Positions[:first], out.Weights[:min(first, len(out.Weights))]
			bad = append(bad, badRecord(from.name(), &m.records[i], m.faults[i]))
		}
	}
	for i := range m.columns {
		out.Cols[i].AppendRows(m.source(&m.columns[i]))
	}
	out.Len = len(m.owners)
	return bad, nil
}

// decode ends each column with a NULL, which is what a missing message picks.
func (m *rowMaker) decode(ctx context.Context, d *decoded, name string, get func(*record) []byte) error {
	if d.next, d.picks = 0, d.picks[:0]; d.decoder == nil {
		d.rows = &batch.Batch{}
		return nil
	}
	d.messages = d.messages[:0]
	for i := range m.records {
		d.messages = append(d.messages, get(&m.records[i]))
	}
	rows, bad, err := d.decoder.Decode(ctx, d.messages)
	if err != nil {
		return err
	}
	for _, b := range bad {
		fault := *b.Err
		fault.Detail = fmt.Sprintf("It is in the record's %s. %s", name, fault.Detail)
		m.faults[b.Position] = &fault
	}
	for _, v := range rows.Cols {
		v.AppendNull()
	}
	d.rows = rows
	return nil
}

func (m *rowMaker) readMetadata(p *partition) {
	for _, c := range m.columns {
		if c.own == nil {
			continue
		}
		c.own.Reset()
		for i := range m.records {
			value, fault := c.datum.read(c.Column, p, &m.records[i])
			if c.own.AppendValue(value); fault != nil {
				m.faults[i] = fault
			}
		}
	}
}

// take returns a record's next row, or else the NULLs after the last.
func (d *decoded) take(index int) (row int32, ok bool) {
	if int(d.next) == d.rows.Len || d.rows.Positions[d.next] != int64(index) {
		return int32(d.rows.Len), false
	}
	d.next++
	return d.next - 1, true
}

// pick chooses the rows of one record.
func (m *rowMaker) pick(index int, out *batch.Batch) {
	r := &m.records[index]
	key, _ := m.keys.take(index)
	add := func(value int32, weight int64) {
		m.owners, m.keys.picks, m.values.picks = append(m.owners, int32(index)), append(m.keys.picks, key), append(m.values.picks, value)
		if out.Positions = append(out.Positions, r.offset); m.weighted {
			out.Weights = append(out.Weights, weight)
		}
	}
	switch value, ok := m.values.take(index); {
	case m.value.format == message.Debezium:
		for ; ok; value, ok = m.values.take(index) {
			add(value, m.values.rows.Weights[value])
		}
	case m.upsert && r.key == nil:
		m.faults[index] = sql.Errorf(sql.NotNullViolation, "the record has no key").WithHint("Connector upsert-kafka finds each row by its key.")
	case m.upsert && r.value == nil:
		add(value, -1)
	case r.value == nil && m.value.format != message.Raw && m.values.decoder != nil:
		m.faults[index] = sql.Errorf(sql.NullValueNotAllowed, "the record has no value").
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

func badRecord(split string, r *record, fault *sql.Error) driver.BadRecord {
	located := *fault
	located.Detail = fmt.Sprintf("Offset %d of partition %s", r.offset, split)
	if r.key != nil {
		located.Detail += `, with key "` + format.Printable(format.View(r.key), 200) + `"`
	}
	located.Detail = strings.TrimSpace(located.Detail + ". " + fault.Detail)
	return driver.BadRecord{Position: r.offset, Raw: format.NewBadRecord(r.offset, r.value, fault).Raw, Err: &located}
}
