package pgcatalog

import (
	"cmp"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// allTypes has each kind and its array. The row with no fields stands for every row.
var allTypes = sync.OnceValue(func() []types.Type {
	all := []types.Type{types.Of(types.Unknown), types.Int2Vector, types.OIDVector}
	for kind := types.Bool; kind <= types.RegRole; kind++ {
		if kind != types.Array {
			all = append(all, types.Of(kind), arrayOf(types.Of(kind)))
		}
	}
	return all
})

// pseudoTypes stand in the signatures of built-in functions.
var pseudoTypes = []named{{anyOID, "any"}, {anyArrayOID, "anyarray"}, {anyElementOID, "anyelement"}}

const (
	anyOID        = 2276
	anyArrayOID   = 2277
	anyElementOID = 2283
)

// arrayInput is the typinput by which clients know an array type.
var arrayInput = named{750, "array_in"}

func arrayOf(elem types.Type) types.Type { return must(types.ArrayOf(elem)) }

// elementOf returns the type of an array's elements, and any other type as it is.
func elementOf(t types.Type) types.Type { return choose(t.Kind == types.Array, t.Elem(), t) }

func findType(matches func(types.Type) bool) (types.Type, bool) {
	if i := slices.IndexFunc(allTypes(), matches); i >= 0 {
		return allTypes()[i], true
	}
	return types.Type{}, false
}

// modifierOf is atttypmod. That of a row tells format_type its fields.
func modifierOf(t types.Type) int32 {
	if element := elementOf(t); element.Kind == types.Row {
		return int32(hasher{}.oid(element.String()))
	}
	return t.Modifier()
}

// typeName is format_type with no modifier. It is empty if there is no such type.
func typeName(oid uint32) string {
	switch t, ok := findType(func(t types.Type) bool { return t.OID() == oid }); {
	case !ok:
		return choose(nameOf(pseudoTypes, oid) == "", "", scalar.QuoteName(nameOf(pseudoTypes, oid)))
	case elementOf(t).Kind == types.Row:
		return "record" + choose(t.Kind == types.Array, "[]", "")
	default:
		return t.String()
	}
}

func (o *objects) formatType(oid uint32, modifier int32) string {
	const lengthWord = 4
	t, _ := findType(func(t types.Type) bool { return t.OID() == oid })
	element := elementOf(t)
	switch kind, length := element.Kind, int(modifier-lengthWord); {
	case kind == types.Row:
		element = o.rowTypes[modifier]
	case kind == types.Numeric && length >= 0:
		element = types.Type{Kind: kind, Limited: true, Precision: length >> 16, Scale: length & 0xffff}
	case kind == types.Varchar && length > 0:
		element = types.Type{Kind: kind, Limited: true, Precision: length}
	case (kind == types.Timestamp || kind == types.Timestamptz || kind == types.Time) && modifier >= 0:
		element = types.Type{Kind: kind, Limited: true, Precision: int(modifier)}
	}
	if !element.Limited && element.Kind != types.Row {
		return cmp.Or(typeName(oid), choose(oid == 0, "-", "???"))
	}
	return element.String() + choose(t.Kind == types.Array, "[]", "")
}

func collationOf(t types.Type) uint32 {
	switch elementOf(t).Kind {
	case types.Text, types.Varchar:
		return defaultCollation
	case types.Name:
		return cCollation
	default:
		return 0
	}
}

// A storage is how PostgreSQL would keep a type's values. Clients derive sizes from it.
type storage struct {
	length          int
	byValue         bool
	align, strategy string
}

func storageOf(t types.Type) storage {
	s := storage{length: t.Kind.BinarySize(), align: "i", strategy: "p"}
	switch {
	case t.Kind == types.Unknown:
		s.length, s.align = -2, "c"
	case t.Kind == types.Name:
		s.length, s.align = types.MaxNameBytes+1, "c"
	case t.Kind == types.Char || t.Kind == types.Bool:
		s.length, s.align = 1, "c"
	case t.Kind == types.UUID:
		s.align = "c"
	case t.Kind == types.Int2:
		s.align = "s"
	case t.Kind == types.Numeric:
		s.strategy = "m"
	case s.length >= 8:
		s.align = "d"
	case s.length < 0 && !t.Vector:
		s.strategy = "x"
		if t.Kind == types.Row || t.Kind == types.Array && storageOf(t.Elem()).align == "d" {
			s.align = "d"
		}
	}
	s.byValue = s.length > 0 && s.length <= 8
	return s
}

// categories has the typcategory of each kind that is not a number.
var categories = map[types.Kind]string{
	types.Unknown: "X", types.Bool: "B", types.Text: "S", types.Varchar: "S", types.Name: "S", types.Char: "Z",
	types.Date: "D", types.Time: "D", types.Timestamp: "D", types.Timestamptz: "D", types.Interval: "T",
	types.Bytea: "U", types.UUID: "U", types.JSONB: "U", types.JSONText: "U", types.Array: "A", types.Row: "P",
}

var preferredKinds = []types.Kind{types.Bool, types.Text, types.OID, types.Float8, types.Timestamptz, types.Interval}

func listTypes(_ *objects, add func(row)) {
	common := func(oid uint32, name string) row {
		return row{
			"oid": number(oid), "typname": text(name), "typnamespace": number(oidOf(namespaces, catalogSchema)),
			"typowner": number(ownerOID), "typisdefined": yes, "typdelim": text(","), "typtypmod": number(-1),
		}
	}
	for _, t := range allTypes() {
		storage, isRecord := storageOf(t), elementOf(t).Kind == types.Row
		r := common(t.OID(), t.CatalogName()).with(row{
			"typlen": number(storage.length), "typbyval": truth(storage.byValue), "typalign": text(storage.align),
			"typstorage": text(storage.strategy), "typtype": text(choose(isRecord || t.Kind == types.Unknown, "p", "b")),
			"typcategory": text(choose(isRecord, "P", cmp.Or(categories[t.Kind], "N"))), "typcollation": number(collationOf(t)),
			"typispreferred": truth(slices.Contains(preferredKinds, t.Kind)),
		})
		switch {
		case t.Vector:
			r["typelem"] = number(t.Elem().OID())
		case t.Kind == types.Array:
			r["typelem"], r["typinput"] = number(t.Elem().OID()), types.Reference(arrayInput.oid, arrayInput.name)
		case t.Kind != types.Unknown:
			r["typarray"] = number(arrayOf(t).OID())
		}
		if t.Kind == types.Name {
			r["typelem"] = number(types.Of(types.Char).OID())
		}
		add(r)
	}
	for _, p := range pseudoTypes {
		add(common(p.oid, p.name).with(row{
			"typlen": number(-1), "typtype": text("p"), "typcategory": text("P"), "typalign": text("i"), "typstorage": text("p"),
		}))
	}
}
