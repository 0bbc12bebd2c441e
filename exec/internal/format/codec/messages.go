package codec

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Messages decodes records that come one to a message. It lays them end to end, so that they take the fast paths
// of a file. Each message gives exactly one row or one bad record. One goroutine makes every call.
type Messages struct {
	out     *format.Builder
	json    *jsonl.Decoder
	csv     *csv.Decoder
	charset *encoding.Decoder

	data []byte
	// starts and positions have an entry for each message in data.
	starts    []int
	positions []int64
	// refused are the bad records that no decoder need see, with their places in data.
	refused []format.BadRecord
}

// NewMessages returns a decoder of the columns read. A CSV message has a field for each column of table, in order.
func (o Options) NewMessages(f Format, table *catalog.Table, read []int) (*Messages, error) {
	m := &Messages{out: format.NewBuilder(table, read, o.Spelling)}
	if o.Encoding != "" {
		charset, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return nil, fmt.Errorf("encoding %q: %w", o.Encoding, err)
		}
		m.charset = charset.NewDecoder()
	}
	if f == CSV {
		layout := csv.InOrder(table, o.CSV)
		layout.Exact = true
		m.csv = csv.NewDecoder(table, m.out, o.CSV, layout)
	} else {
		m.json = jsonl.NewDecoder(table, m.out)
	}
	return m, nil
}

// Add copies a message. Its position is any number by which the caller knows it.
func (m *Messages) Add(message []byte, position int64) {
	start := len(m.data)
	m.starts, m.positions = append(m.starts, start), append(m.positions, position)
	if m.charset != nil {
		message, _ = m.charset.Bytes(message) // A decoder replaces what it cannot read.
	}
	message = bytes.TrimPrefix(message, []byte(format.ByteOrderMark))
	var fault *sql.Error
	if len(message) >= format.MaxRecordBytes {
		fault = format.TooLong()
	} else if m.json != nil && (len(message) == 0 || message[0] != '{' && len(bytes.Trim(message, " \t\r\n"+format.ByteOrderMark)) == 0) {
		fault = sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON: the message is empty")
	}
	if fault != nil {
		m.refused = append(m.refused, format.NewBadRecord(int64(start), message, fault))
		message = nil
	}
	m.data = append(append(m.data, message...), '\n')
	// JSON treats a carriage return as it does a newline, both between values and within a string.
	for rest := m.data[start : len(m.data)-1]; m.json != nil; {
		at := bytes.IndexByte(rest, '\n')
		if at < 0 {
			break
		}
		rest[at], rest = '\r', rest[at:]
	}
}

// Len returns the number of messages added since the last Decode.
func (m *Messages) Len() int { return len(m.starts) }

// Size returns their bytes. The caller calls Decode once that passes batch.TargetBytes.
func (m *Messages) Size() int { return len(m.data) }

// Decode returns the rows and the bad records of the messages added, each in order and with their positions.
// Both stay valid until the next Decode.
func (m *Messages) Decode() (*batch.Batch, []format.BadRecord) {
	m.out.Reset(len(m.starts))
	m.data = slices.Grow(m.data, format.Padding)
	if m.json != nil {
		for at := 0; at < len(m.data); {
			at += m.json.Decode(m.data[at:], int64(at))
		}
	} else {
		m.decodeCSV()
	}
	rows, bad := m.out.Batch, append(m.out.Bad, m.refused...)
	if len(bad) == 0 {
		copy(rows.Positions, m.positions)
	} else {
		slices.SortFunc(bad, func(a, b format.BadRecord) int { return int(a.Position - b.Position) })
		for i := range bad {
			bad[i].Position = m.positionAt(bad[i].Position)
		}
		for i, start := range rows.Positions {
			rows.Positions[i] = m.positionAt(start)
		}
	}
	m.data, m.starts, m.positions, m.refused = m.data[:0], m.starts[:0], m.positions[:0], m.refused[:0]
	return rows, bad
}

func (m *Messages) decodeCSV() {
	m.out.Begin(m.data, 0)
	refused := m.refused
	for i, start := range m.starts {
		end := len(m.data)
		if i+1 < len(m.starts) {
			end = m.starts[i+1]
		}
		if len(refused) > 0 && refused[0].Position == int64(start) {
			refused = refused[1:]
			continue
		}
		m.csv.DecodeOne(m.data[:end], start)
	}
	m.out.Flush()
}

func (m *Messages) positionAt(start int64) int64 {
	i, _ := slices.BinarySearch(m.starts, int(start))
	return m.positions[i]
}
