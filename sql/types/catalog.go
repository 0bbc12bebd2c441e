package types

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// MaxNameBytes is the longest value of the type name.
const MaxNameBytes = 63

// The types of pg_index.indkey and pg_proc.proargtypes.
var (
	Int2Vector = vectorOf(Int2)
	OIDVector  = vectorOf(OID)
)

func vectorOf(k Kind) Type {
	t := arrayOf(Of(k))
	t.Vector = true
	return t
}

// IsReference reports whether k is regclass or one of its kin.
func (k Kind) IsReference() bool { return k >= RegClass && k <= RegRole }

// CatalogOnly reports whether t is or holds a type that only the system catalogs have. No table stores one.
func (t Type) CatalogOnly() bool {
	if t.Kind == Array {
		return t.Vector || t.Elem().CatalogOnly()
	}
	return t.Kind > Row || slices.ContainsFunc(t.Fields(), func(f Field) bool { return f.Type.CatalogOnly() })
}

// Reference makes a value of regclass or its kin. It carries its name, so that it prints without the catalog,
// and its OID comes first, so that it sorts by that.
func Reference(oid uint32, name string) Value {
	switch {
	case oid == 0:
		name = "-"
	case name == "":
		name = strconv.FormatUint(uint64(oid), 10)
	}
	return Value{Text: string(binary.BigEndian.AppendUint32(nil, oid)) + name}
}

const oidBytes = 4

// ReferencedOID returns the OID in the Text of a Reference.
func ReferencedOID(encoded string) uint32 { return binary.BigEndian.Uint32(bytesOf(encoded)) }

// ToOID reads a negative integer as unsigned, as PostgreSQL does.
func ToOID(n int64) (int64, error) {
	if n < math.MinInt32 || n > math.MaxUint32 {
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "OID out of range")
	}
	return int64(uint32(n)), nil
}

func parseOID(text string) (int64, error) {
	n, err := strconv.ParseInt(trimSpace(text), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, invalidSyntax(OID, text)
	}
	if n, err = ToOID(n); err != nil {
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "value %s is out of range for type oid", quote(text))
	}
	return n, nil
}

// parseCatalogValue is Parse for the kinds after Row.
func parseCatalogValue(k Kind, text string) (v Value, err error) {
	if k.IsReference() {
		return v, NeedsCatalog(k)
	}
	if v.Text, err = parseText(Of(Text), text); err != nil {
		return v, err
	}
	switch k {
	case OID:
		n, err := parseOID(text)
		return Value{Int: n}, err
	case Name:
		v.Text = strings.ToValidUTF8(text[:min(len(text), MaxNameBytes)], "")
	case Char:
		if v.Text = text[:min(len(text), 1)]; v.Text >= "\x80" {
			return Value{}, sql.Unsupported(`a "char" beyond ASCII`)
		}
	default:
		_, err = AppendParsedJSON(nil, text)
	}
	return v, err
}

// NeedsCatalog is the error for making a reference where its name cannot be looked up.
func NeedsCatalog(k Kind) error {
	return sql.Unsupported("this conversion to "+k.String()).WithHint("Cast each value by itself, as in x::%s.", k)
}

func parseVector(elem Type, text string) (vector []byte, err error) {
	for word := range strings.FieldsSeq(text) {
		if vector, err = (Zone{}).appendParsedElement(vector, elem, word, false); err != nil {
			return nil, err
		}
	}
	return vector, nil
}

func appendVector(dst []byte, t Type, encoded string) []byte {
	for e := t.Elements(encoded); e.More(); {
		if dst = AppendText(dst, t.Elem(), e.Next()); e.More() {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// catalogNames holds the names of pg_type that are not SQL's.
var catalogNames = map[Kind]string{
	Bool: "bool", Int2: "int2", Int4: "int4", Int8: "int8", Float4: "float4", Float8: "float8", Varchar: "varchar",
	Timestamp: "timestamp", Timestamptz: "timestamptz", Time: "time", Char: "char",
}

// CatalogName returns the type's name in pg_type, such as "int4", or "_int4" for an array.
func (t Type) CatalogName() string {
	switch name, differs := catalogNames[t.Kind]; {
	case differs:
		return name
	case t.Vector:
		return t.Elem().CatalogName() + "vector"
	case t.Kind == Array:
		return "_" + t.Elem().CatalogName()
	default:
		return t.Kind.String()
	}
}

// Modifier packs t's modifiers as pg_attribute.atttypmod does.
func (t Type) Modifier() int32 {
	const lengthWord = 4
	switch {
	case t.Kind == Array:
		return t.Elem().Modifier()
	case !t.Limited:
		return -1
	case t.Kind == Numeric:
		return int32(t.Precision<<16|t.Scale) + lengthWord
	case t.Kind == Varchar:
		return int32(t.Precision) + lengthWord
	default:
		return int32(t.Precision)
	}
}
