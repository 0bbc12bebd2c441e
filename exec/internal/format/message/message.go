// Package message chooses among the formats in which a message holds a row: JSON, CSV, Avro, Debezium and raw.
package message

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/avro"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/debezium"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Format is a value of the options format and key.format.
type Format string

// The formats. Debezium holds changes, not rows, and so has an encoder of its own.
const (
	JSON            = Format(codec.JSON)
	CSV             = Format(codec.CSV)
	Avro     Format = "avro"
	Debezium Format = "debezium-json"
	Raw      Format = "raw"

	flinkAvro = "avro-confluent"
)

// A Decoder turns messages into rows. One goroutine makes every call.
type Decoder interface {
	// Decode gives each row and bad record the index of its message as its position. Rows are in order. The rows of
	// a message that also has a bad record do not count, and a nil message has neither. All stay valid until the next call.
	// An error is a fault outside the messages.
	Decode(ctx context.Context, messages [][]byte) (*batch.Batch, []format.BadRecord, error)
}

// ReadFormat returns "" if the option is not given.
func ReadFormat(o *option.Set, key string) Format {
	o.Refuse([]string{"protobuf", "debezium-avro-confluent", "canal-json", "maxwell-json"}, key)
	chosen := o.Choice(key, string(JSON), string(CSV), string(Avro), flinkAvro, string(Debezium), string(Raw))
	if chosen == flinkAvro {
		return Avro
	}
	return Format(chosen)
}

// Options are those that a table's key and value share.
type Options struct {
	Text     codec.Options
	decimals debezium.Decimals
	registry *avro.Registry
}

// ReadOptions reads the options of the formats of a key and a value.
func ReadOptions(o *option.Set, key, value Format) Options {
	m := Options{Text: codec.ReadOptions(o, key == CSV || value == CSV)}
	if key == Avro || value == Avro {
		m.registry = avro.NewRegistry(o)
	}
	if value == Debezium {
		m.decimals = debezium.Decimals(o.Choice("decimal_handling_mode", string(debezium.Precise), string(debezium.String)))
	}
	// Flink must be told what is found out here from each message.
	for _, prefix := range []string{"", "key.", "value."} {
		for _, needless := range []string{
			"json.ignore-parse-errors", "json.timestamp-format.standard",
			"debezium-json.ignore-parse-errors", "debezium-json.timestamp-format.standard", "debezium-json.schema-include",
		} {
			if _, given := o.Values[prefix+needless]; given {
				o.Has(prefix + needless)
			}
		}
	}
	return m
}

// Probe reports what keeps the schema registry from answering, if there is one.
func (m Options) Probe(ctx context.Context) error {
	if m.registry == nil {
		return nil
	}
	return m.registry.Probe(ctx)
}

// NewDecoder returns a decoder of some columns of messages that hold all those of table.
func (m Options) NewDecoder(f Format, table *catalog.Table, read []int) (Decoder, error) {
	switch f {
	case Avro:
		return avro.NewDecoder(m.registry, m.Text.Spelling, table, read)
	case Debezium:
		return debezium.NewDecoder(m.decimals, m.Text.Spelling, table, read)
	case Raw:
		return newRawDecoder(table, read), nil
	default:
		rows, err := m.Text.NewMessages(codec.Format(f), table, read)
		return textDecoder{rows}, err
	}
}

// NewEncoder returns an encoder of some columns of a table. The subject is where an Avro schema is registered.
func (m Options) NewEncoder(ctx context.Context, f Format, subject string, table *catalog.Table, columns []int) (codec.Encoder, error) {
	switch f {
	case Avro:
		return avro.NewEncoder(ctx, m.registry, subject, table, columns)
	case Raw:
		return rawEncoder{columns[0]}, nil
	default:
		return m.Text.NewEncoder(codec.Format(f), table, columns)
	}
}

type textDecoder struct{ *codec.Messages }

func (d textDecoder) Decode(_ context.Context, messages [][]byte) (*batch.Batch, []format.BadRecord, error) {
	for i, message := range messages {
		if message != nil {
			d.Add(message, int64(i))
		}
	}
	rows, bad := d.Messages.Decode()
	return rows, bad, nil
}
