package avro

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"github.com/twmb/avro"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A kind is a way to encode a value.
type kind uint8

const (
	nullKind kind = iota
	boolKind
	longKind
	floatKind
	doubleKind
	bytesKind
	fixedKind
	enumKind
	recordKind
	arrayKind
	mapKind
	unionKind
)

var kinds = map[string]kind{
	"null": nullKind, "boolean": boolKind, "int": longKind, "long": longKind, "float": floatKind, "double": doubleKind,
	"string": bytesKind, "bytes": bytesKind, "fixed": fixedKind, "enum": enumKind, "record": recordKind, "error": recordKind,
	"array": arrayKind, "map": mapKind, "union": unionKind,
}

// A node is a part of a schema, together with the type that its values are to have.
type node struct {
	kind kind
	// meaning says how a long, bytes or fixed is written as JSON.
	meaning meaning
	// size is the length of a fixed.
	size int
	// scale is that of a decimal, and nanos the unit of a time.
	scale, nanos int64
	symbols      []string
	// parts are a record's fields, a union's branches, or the one kind of item of an array or a map.
	parts []part
}

type part struct {
	*node
	// key is a field's name as JSON, with its colon. It is nil for a field that is not read.
	key []byte
}

// A compiler makes nodes. A target of the zero type is a value that is not read.
type compiler struct {
	named map[string]*avro.SchemaNode
	// records ends the recursion of a record that holds itself.
	records map[targeted]*node
}

type targeted struct {
	schema *avro.SchemaNode
	target types.Type
}

func newCompiler(root *avro.SchemaNode) *compiler {
	c := &compiler{named: map[string]*avro.SchemaNode{}, records: map[targeted]*node{}}
	c.collect(root, "")
	return c
}

// collect notes each named type, and spells out each reference to one. A name is defined before it is used.
func (c *compiler) collect(s *avro.SchemaNode, namespace string) {
	if s == nil {
		return
	}
	switch k, builtIn := kinds[s.Type]; {
	case !builtIn && c.named[namespace+s.Type] != nil:
		s.Type = namespace + s.Type
	case k == recordKind || k == enumKind || k == fixedKind:
		name := s.Name
		if s.Namespace != "" && !strings.Contains(name, ".") {
			name = s.Namespace + "." + name
		}
		c.named[name], namespace = s, name[:strings.LastIndex(name, ".")+1]
	}
	for i := range s.Fields {
		c.collect(&s.Fields[i].Type, namespace)
	}
	for i := range s.Branches {
		c.collect(&s.Branches[i], namespace)
	}
	c.collect(s.Items, namespace)
	c.collect(s.Values, namespace)
}

func (c *compiler) resolve(s *avro.SchemaNode) *avro.SchemaNode {
	if _, builtIn := kinds[s.Type]; builtIn {
		return s
	}
	if defined := c.named[strings.TrimPrefix(s.Type, ".")]; defined != nil {
		return defined
	}
	return s
}

func isRecord(s *avro.SchemaNode) bool { return kinds[s.Type] == recordKind }

// isPlain reports whether s is neither a record nor null.
func (c *compiler) isPlain(s avro.SchemaNode) bool {
	return s.Type != "null" && !isRecord(c.resolve(&s))
}

func (c *compiler) compile(s *avro.SchemaNode, target types.Type) *node {
	s = c.resolve(s)
	if n := c.records[targeted{s, target}]; n != nil {
		return n
	}
	n := &node{kind: kinds[s.Type], size: s.Size, symbols: s.Symbols}
	switch n.kind {
	case recordKind:
		c.records[targeted{s, target}] = n
		c.compileRecord(n, s, target)
	case arrayKind:
		n.parts = []part{{node: c.compile(s.Items, inner(target))}}
	case mapKind:
		n.parts = []part{{node: c.compile(s.Values, inner(target))}}
	case unionKind:
		for i := range s.Branches {
			n.parts = append(n.parts, part{node: c.compile(&s.Branches[i], target)})
		}
	default:
		n.interpret(s, target)
	}
	return n
}

// inner returns the target of what an array, a map or a record holds. Within a jsonb or a text all stays as it is.
func inner(target types.Type) types.Type {
	switch target.Kind {
	case types.Unknown:
		return target
	case types.Array:
		return target.Elem()
	default:
		return anyJSON
	}
}

func (c *compiler) compileRecord(n *node, s *avro.SchemaNode, target types.Type) {
	if target.Kind != types.Row {
		for i, f := range s.Fields {
			n.parts = append(n.parts, part{node: c.compile(&s.Fields[i].Type, inner(target)), key: jsonKey(f.Name)})
		}
		return
	}
	var fields catalog.Table
	var all []int
	for i, f := range target.Fields() {
		fields.Columns, all = append(fields.Columns, catalog.Column{Name: f.Name, Type: f.Type}), append(all, i)
	}
	c.matchFields(n, s, &fields, all)
}

// matchFields reports whether any field is a column. A renamed field still finds the column that has its old name.
func (c *compiler) matchFields(n *node, s *avro.SchemaNode, table *catalog.Table, read []int) (found bool) {
	names := format.NewNames(table)
	for i, f := range s.Fields {
		var p part
		var target types.Type
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			column, _ := names.Find([]byte(name))
			if column == format.NoColumn || name != f.Name && hasField(s, name) {
				continue
			}
			if found = true; slices.Contains(read, column) {
				p.key, target = jsonKey(name), table.Columns[column].Type
			}
			break
		}
		p.node = c.compile(&s.Fields[i].Type, target)
		n.parts = append(n.parts, p)
	}
	return found
}

func hasField(s *avro.SchemaNode, name string) bool {
	return slices.ContainsFunc(s.Fields, func(f avro.SchemaField) bool { return f.Name == name })
}

func jsonKey(name string) []byte {
	var w jx.Writer
	w.FieldStart(name)
	return w.Buf
}
