package file

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/debezium"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// envelope has the keys of which a Debezium event has at least one.
var envelope = &catalog.Table{Columns: []catalog.Column{{Name: "op"}, {Name: "payload"}}}

// An eventReader reads a Debezium event from each line. As a format.Decoder it only gathers the lines,
// each as a row of no columns, since an event may make no change, one or two.
type eventReader struct {
	lines   *format.Builder
	decoder *debezium.Decoder
	events  [][]byte
	good    *batch.Batch
}

func (c *Config) newEventReader(read []int) (*eventReader, error) {
	decoder, err := debezium.NewDecoder(c.Decimals, c.Spelling, c.Table, read)
	return &eventReader{lines: format.NewBuilder(c.Table, nil, c.Spelling), decoder: decoder}, err
}

// eventOn returns nil for a blank line, and for a tombstone as Kafka's tools print it.
func eventOn(line []byte) []byte {
	event := bytes.TrimSpace(bytes.TrimPrefix(line, []byte(format.ByteOrderMark)))
	if len(event) == 0 || string(event) == "null" {
		return nil
	}
	return bytes.Clone(event)
}

func (e *eventReader) Decode(data []byte, offset int64) (taken int) {
	e.lines.Begin(data, offset)
	defer e.lines.Flush()
	for line := range bytes.Lines(data) {
		if !e.lines.HasRoom() {
			break
		}
		if event := eventOn(line); event != nil {
			e.events = append(e.events, event)
			e.lines.Accept(taken, taken+len(line))
		}
		taken += len(line)
	}
	return taken
}

// changes decodes the lines gathered since the last call. An update of which either side is bad changes nothing.
func (e *eventReader) changes() (*batch.Batch, []format.BadRecord, error) {
	events, offsets, bad := e.events, e.lines.Batch.Positions, e.lines.Bad
	e.events = nil
	rows, faults, err := e.decoder.Decode(context.Background(), events)
	if err != nil {
		return nil, nil, err
	}
	failed := map[int64]bool{}
	for _, fault := range faults {
		if event := fault.Position; !failed[event] {
			failed[event], bad = true, append(bad, format.NewBadRecord(offsets[event], events[event], fault.Err))
		}
	}
	slices.SortFunc(bad, func(a, b format.BadRecord) int { return cmp.Compare(a.Position, b.Position) })
	var kept []int32
	for row, event := range rows.Positions {
		if rows.Positions[row] = offsets[event]; !failed[event] {
			kept = append(kept, int32(row))
		}
	}
	if e.good == nil {
		e.good = batch.New(rows.Types())
	}
	e.good.Reset()
	e.good.AppendRows(rows, kept)
	return e.good, bad, nil
}

// findEvents checks that the start of a file has an event with one of the table's columns. It answers as jsonl.Inspect does.
func (c *Config) findEvents(head []byte, whole bool) *sql.Error {
	if fault := jsonl.Inspect(envelope, head, whole); fault != nil {
		if fault.Code == sql.UndefinedColumn {
			return sql.Errorf(sql.UndefinedColumn, "no line is a Debezium event").
				WithHint(`Each line must be a valid JSON object with the key "op". For plain rows, set format = 'json'.`)
		}
		return fault
	}
	decoder, err := debezium.NewDecoder(c.Decimals, c.Spelling, c.Table, nil)
	if err != nil {
		return sql.AsError(err)
	}
	var foreign *sql.Error
	for line := range bytes.Lines(head) {
		rows, faults, _ := decoder.Decode(context.Background(), [][]byte{eventOn(line)}) // It asks nothing outside.
		if rows.Len > 0 {
			return nil
		}
		if len(faults) > 0 && faults[0].Err.Code == sql.UndefinedColumn {
			foreign = cmp.Or(foreign, faults[0].Err)
		}
	}
	return foreign
}
