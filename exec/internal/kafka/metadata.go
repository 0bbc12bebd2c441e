package kafka

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/logical"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// headerPrefix starts the metadata key of a single header.
const headerPrefix = "headers."

// A datum is something about a record that a METADATA column can hold.
type datum struct {
	// kinds are the types that the column may have. The first is the usual one. With none, any will do.
	kinds []types.Kind
	// read may return a value that refers to the record.
	read readFunc
	// write is nil for what the broker decides. It is not called for a NULL.
	write func(c *catalog.Column, r *kgo.Record, v *batch.Vector, row int) error
}

type readFunc func(c *catalog.Column, p *partition, r *record) (types.Value, *sql.Error)

var (
	integers = []types.Kind{types.Int4, types.Int8}
	texts    = []types.Kind{types.Text, types.Varchar}

	metadata = map[string]datum{
		"topic":          {kinds: texts, read: readText(func(p *partition, _ *record) string { return p.Topic })},
		"partition":      {kinds: integers, read: readInteger(func(p *partition, _ *record) int64 { return int64(p.Number) })},
		"offset":         {kinds: []types.Kind{types.Int8}, read: readInteger(func(_ *partition, r *record) int64 { return r.offset })},
		"leader-epoch":   {kinds: integers, read: readInteger(func(_ *partition, r *record) int64 { return int64(r.batch.PartitionLeaderEpoch) })},
		"timestamp-type": {kinds: texts, read: readText(timestampType)},
		"timestamp":      {kinds: []types.Kind{types.Timestamptz, types.Timestamp}, read: readTimestamp, write: writeTimestamp},
		"key":            {read: readKey, write: writeKey},
		"headers":        {kinds: []types.Kind{types.JSONB}, read: readHeaders, write: writeHeaders},
		headerPrefix:     {read: readHeader, write: writeHeader},
	}
)

func datumOf(c *catalog.Column) datum {
	if strings.HasPrefix(c.Metadata, headerPrefix) {
		return metadata[headerPrefix]
	}
	return metadata[c.Metadata]
}

func checkMetadata(o *option.Set, c catalog.Column) {
	switch d := datumOf(&c); {
	case d.read == nil:
		keys := slices.Sorted(maps.Keys(metadata))
		o.Fail("connector", sql.Errorf(sql.InvalidTableDefinition, "column %q: a Kafka record has no metadata %q", c.Name, c.Metadata).
			WithHint("%sIt has %s.", option.Suggestion(c.Metadata, keys), strings.Replace(strings.Join(keys, ", "), headerPrefix, headerPrefix+"NAME", 1)))
	case d.kinds != nil && !slices.Contains(d.kinds, c.Type.Kind):
		o.Fail("connector", sql.Errorf(sql.DatatypeMismatch, "column %q: metadata %q cannot be of type %s", c.Name, c.Metadata, c.Type).
			WithHint("Declare it as %s.", d.kinds[0]))
	}
}

func readInteger(get func(*partition, *record) int64) readFunc {
	return func(_ *catalog.Column, p *partition, r *record) (types.Value, *sql.Error) {
		return types.Value{Int: get(p, r)}, nil
	}
}

func readText(get func(*partition, *record) string) readFunc {
	return func(c *catalog.Column, p *partition, r *record) (types.Value, *sql.Error) {
		return parsed(types.Parse(c.Type, get(p, r)))
	}
}

func parsed(value types.Value, err error) (types.Value, *sql.Error) {
	if err != nil {
		return types.Value{Null: true}, sql.AsError(err)
	}
	return value, nil
}

func timestampType(_ *partition, r *record) string {
	if r.batch.Attributes&appendTimeBit != 0 {
		return "LogAppendTime"
	}
	return "CreateTime"
}

func readTimestamp(c *catalog.Column, _ *partition, r *record) (types.Value, *sql.Error) {
	if r.millis < 0 {
		return types.Value{Null: true}, nil
	}
	// A producer that mistakes the unit gives a time whose microseconds would wrap around.
	micros, err := types.FitTimestamp(c.Type, min(r.millis, 1<<52)*1000)
	return parsed(types.Value{Int: micros}, err)
}

func writeTimestamp(c *catalog.Column, r *kgo.Record, v *batch.Vector, row int) error {
	if v.Ints[row] < 0 {
		return sql.Errorf(sql.DatetimeFieldOverflow, "column %q: a Kafka record cannot have the time %s, before 1970", c.Name, v.AppendText(nil, row))
	}
	r.Timestamp = time.UnixMicro(v.Ints[row])
	return nil
}

func readKey(c *catalog.Column, _ *partition, r *record) (types.Value, *sql.Error) {
	return message.ParseRaw(c, r.key)
}

func writeKey(_ *catalog.Column, r *kgo.Record, v *batch.Vector, row int) error {
	r.Key = message.AppendRaw([]byte{}, v, row)
	return nil
}

// readHeader takes the last of a repeated header, as Kafka's own clients do.
func readHeader(c *catalog.Column, _ *partition, r *record) (types.Value, *sql.Error) {
	var last []byte
	for name, value := range r.eachHeader {
		if string(name) == c.Metadata[len(headerPrefix):] {
			last = value
		}
	}
	return message.ParseRaw(c, last)
}

func writeHeader(c *catalog.Column, r *kgo.Record, v *batch.Vector, row int) error {
	r.Headers = append(r.Headers, kgo.RecordHeader{Key: c.Metadata[len(headerPrefix):], Value: message.AppendRaw([]byte{}, v, row)})
	return nil
}

// readHeaders gives an object of strings, in which bytes that are not text become \xNN.
func readHeaders(c *catalog.Column, _ *partition, r *record) (types.Value, *sql.Error) {
	object := []byte{'{'}
	appendText := func(text []byte) {
		object = logical.AppendString(object, []byte(format.Printable(format.View(text), len(text))))
	}
	for name, value := range r.eachHeader {
		if len(object) > 1 {
			object = append(object, ',')
		}
		appendText(name)
		if object = append(object, ':'); value == nil {
			object = append(object, "null"...)
		} else {
			appendText(value)
		}
	}
	return parsed(types.Parse(c.Type, format.View(append(object, '}'))))
}

// writeHeaders writes a string as its text, and any other value as JSON.
func writeHeaders(c *catalog.Column, r *kgo.Record, v *batch.Vector, row int) error {
	object := v.AppendText(nil, row)
	err := jx.DecodeBytes(object).Obj(func(parser *jx.Decoder, key string) (err error) {
		header := kgo.RecordHeader{Key: key}
		switch parser.Next() {
		case jx.Null:
			err = parser.Null()
		case jx.String:
			header.Value, err = parser.StrAppend([]byte{})
		default:
			header.Value, err = parser.Raw()
		}
		r.Headers = append(r.Headers, header)
		return err
	})
	if err != nil {
		return sql.Errorf(sql.InvalidParameterValue, "column %q: headers must be a JSON object, not %.100s", c.Name, object)
	}
	return nil
}
