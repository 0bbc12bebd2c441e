package avro

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// maxSchemas bounds the memory that messages with random ids can take.
const maxSchemas = 1024

// A Decoder is a message.Decoder.
type Decoder struct {
	registry *Registry
	table    *catalog.Table
	read     []int
	rows     *codec.Messages
	schemas  map[uint32]version
	text     translation
	bad      []format.BadRecord
}

// A version says how to read the messages of one schema, or why they cannot be.
type version struct {
	root  *node
	fault *sql.Error
}

// NewDecoder returns a decoder of some columns of a table.
func NewDecoder(registry *Registry, spelling format.Spelling, table *catalog.Table, read []int) (*Decoder, error) {
	rows, err := codec.Options{Spelling: spelling}.NewMessages(codec.JSON, table, read)
	return &Decoder{registry: registry, table: table, read: read, rows: rows, schemas: map[uint32]version{}}, err
}

// Decode implements message.Decoder.
func (d *Decoder) Decode(ctx context.Context, messages [][]byte) (*batch.Batch, []format.BadRecord, error) {
	d.bad = d.bad[:0]
	for i, message := range messages {
		if message == nil {
			continue
		}
		v, err := d.versionOf(ctx, message)
		if err != nil {
			return nil, nil, err
		}
		if v.fault == nil {
			v.fault = d.text.translate(v.root, message[headerBytes:])
		}
		if v.fault != nil {
			d.bad = append(d.bad, format.BadRecord{Position: int64(i), Err: v.fault})
			continue
		}
		d.rows.Add(d.text.out.Buf, int64(i))
	}
	rows, bad := d.rows.Decode()
	d.bad = append(d.bad, bad...)
	return rows, d.bad, nil
}

func (d *Decoder) versionOf(ctx context.Context, message []byte) (version, error) {
	if len(message) < headerBytes || message[0] != 0 {
		return version{fault: sql.Errorf(sql.InvalidBinaryRepresentation, "the message does not start with a zero byte and a schema's id").
			WithHint("Format avro reads what a schema registry's serializer writes.")}, nil
	}
	id := binary.BigEndian.Uint32(message[1:])
	if v, known := d.schemas[id]; known {
		return v, nil
	}
	schema, fault, err := d.registry.schema(ctx, int(id))
	if err != nil {
		return version{}, err
	}
	v := version{fault: fault}
	if fault == nil {
		v = d.match(schema)
	}
	if len(d.schemas) == maxSchemas {
		clear(d.schemas)
	}
	d.schemas[id] = v
	return v, nil
}

// match gives a record's fields to the columns. Any other value, such as a key's string, is that of a lone column.
func (d *Decoder) match(schema *avro.SchemaNode) version {
	c := newCompiler(schema)
	if schema.Type == "union" && len(schema.Branches) > 0 && !slices.ContainsFunc(schema.Branches, c.isPlain) {
		return d.matchBranches(c, schema)
	}
	if schema = c.resolve(schema); !isRecord(schema) {
		if len(d.table.Columns) != 1 {
			return version{fault: sql.Errorf(sql.DatatypeMismatch, "the Avro value is a single %s, but %d columns are declared for it",
				schema.Type, len(d.table.Columns))}
		}
		schema = &avro.SchemaNode{Type: "record", Fields: []avro.SchemaField{{Name: d.table.Columns[0].Name, Type: *schema}}}
	}
	root := &node{kind: recordKind}
	if c.matchFields(root, schema, d.table, d.read) {
		return version{root: root}
	}
	names := make([]string, len(schema.Fields))
	for i, f := range schema.Fields {
		names[i] = f.Name
	}
	return version{fault: sql.Errorf(sql.UndefinedColumn, "none of the declared columns was found in the Avro record %s", schema.Name).
		WithHint("Name the columns after its fields: %s.", strings.Join(names, ", "))}
}

// matchBranches reads a topic that holds several kinds of record.
func (d *Decoder) matchBranches(c *compiler, union *avro.SchemaNode) version {
	root := &node{kind: unionKind}
	for i := range union.Branches {
		branch := &node{kind: nullKind}
		if schema := c.resolve(&union.Branches[i]); isRecord(schema) {
			branch.kind = recordKind
			c.matchFields(branch, schema, d.table, d.read)
		}
		root.parts = append(root.parts, part{node: branch})
	}
	return version{root: root}
}
