package parquet

import (
	"cmp"

	"github.com/go-faster/jx"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql/types"
)

type shape uint8

const (
	object shape = iota
	// wrapper is a group that only holds its one field: a list, a map, or the entry of a list.
	wrapper
	// entry is the repeated key and value of a map.
	entry
	plain
)

// A node is a field of the file's schema. It puts its values together from their levels, as JSON.
type node struct {
	column   *pq.Column
	shape    shape
	children []*node
	// leaves are the physical columns at or under the node.
	leaves []*leaf
	scalar scalar
}

// elementsOf pairs the fields under column with the elements of the flat schema, and returns those that are left.
func elementsOf(column *pq.Column, schema []thrift.SchemaElement, into map[*pq.Column]*thrift.SchemaElement) []thrift.SchemaElement {
	into[column], schema = &schema[0], schema[1:]
	for _, child := range column.Columns() {
		schema = elementsOf(child, schema, into)
	}
	return schema
}

func newNode(column *pq.Column, elements map[*pq.Column]*thrift.SchemaElement) *node {
	n := &node{column: column}
	if column.Leaf() {
		n.shape, n.scalar, n.leaves = plain, scalarOf(column, elements[column]), []*leaf{{column: column}}
		return n
	}
	for _, field := range column.Columns() {
		child := newNode(field, elements)
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	if len(n.children) != 1 || !n.children[0].column.Repeated() {
		return n
	}
	inner, element := n.children[0], elements[column]
	converted := func(t deprecated.ConvertedType) bool {
		return element.ConvertedType.Valid && element.ConvertedType.V == t
	}
	_, isList := element.LogicalType.Value.(*thrift.ListType)
	_, isMap := element.LogicalType.Value.(*thrift.MapType)
	switch name := inner.column.Name(); {
	case (isMap || converted(deprecated.Map) || converted(deprecated.MapKeyValue)) && len(inner.children) == 2:
		n.shape, inner.shape = wrapper, entry
	case isList || converted(deprecated.List):
		// Older writers repeat the element itself, and mark a struct of one field by these names.
		if n.shape = wrapper; len(inner.children) == 1 && !inner.children[0].column.Repeated() && name != "array" && name != column.Name()+"_tuple" {
			inner.shape = wrapper
		}
	}
	return n
}

// An assembler writes one value of a node. fault is the first part of it that SQL cannot hold.
type assembler struct {
	json  []byte
	fault error
	text  jsonl.Encoder
}

func (a *assembler) field(n *node) {
	present := n.leaves[0].peek().DefinitionLevel() >= n.column.MaxDefinitionLevel()
	if !present {
		for _, l := range n.leaves {
			l.next()
		}
	}
	switch {
	case n.column.Repeated():
		a.repeated(n, present)
	case present:
		a.one(n)
	default:
		a.json = append(a.json, "null"...)
	}
}

func (a *assembler) repeated(n *node, more bool) {
	brackets := "[]"
	if n.shape == entry {
		brackets = "{}"
	}
	a.json = append(a.json, brackets[0])
	for more {
		a.one(n)
		if more = n.leaves[0].repeats(n.column.MaxRepetitionLevel()); more {
			a.json = append(a.json, ',')
		}
	}
	a.json = append(a.json, brackets[1])
}

func (a *assembler) one(n *node) {
	switch n.shape {
	case plain:
		a.scalar(&n.scalar, n.leaves[0].next())
	case wrapper:
		a.field(n.children[0])
	case entry:
		start := len(a.json)
		if a.field(n.children[0]); a.json[start] != '"' {
			a.json = a.text.AppendValue(a.json[:start], types.Of(types.Text), types.Value{Text: string(a.json[start:])})
		}
		a.json = append(a.json, ':')
		a.field(n.children[1])
	case object:
		a.json = append(a.json, '{')
		for i, child := range n.children {
			if i > 0 {
				a.json = append(a.json, ',')
			}
			a.json = append(a.text.AppendValue(a.json, types.Of(types.Text), types.Value{Text: child.column.Name()}), ':')
			a.field(child)
		}
		a.json = append(a.json, '}')
	}
}

func (a *assembler) scalar(s *scalar, v *pq.Value) {
	value, err := types.Value{Null: true}, error(nil)
	if !v.IsNull() {
		value, err = s.read(v)
	}
	if err != nil {
		a.fault, value = cmp.Or(a.fault, err), types.Value{Null: true}
	}
	if s.isJSON && !value.Null && jx.Valid(v.ByteArray()) {
		a.json = append(a.json, v.ByteArray()...)
	} else {
		a.json = a.text.AppendValue(a.json, s.typ, value)
	}
}
