package scalar

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

const oid = types.OID

// catalogContext is castContext for the pairs of kinds that their categories do not decide.
func catalogContext(from, to types.Kind) (_ Context, decided bool) {
	switch {
	case from == to || from == types.Unknown:
		return Implicit, true
	case to == types.JSONText, from == types.Char && to == int4, from == int4 && to == types.Char: // PostgreSQL's casts go by code point.
		return never, true
	case to == types.Char && preferred(from) == text:
		return Assignment, true
	case from.IsReference() && to.IsReference():
		return never, true
	case preferred(to) == oid && (preferred(from) == oid || slices.Contains(integers, from)), preferred(from) == text && to == types.RegClass:
		return Implicit, true
	case preferred(from) == oid && (to == int4 || to == int8):
		return Assignment, true
	default:
		return never, false
	}
}

// mixesOID reports whether an OID meets an integer, which then becomes one.
func mixesOID(a, b types.Kind) bool {
	return preferred(a) == oid && slices.Contains(integers, b) || preferred(b) == oid && slices.Contains(integers, a)
}

// MakesReference reports whether a cast must look names up in the catalog, which only the binder can arrange.
func MakesReference(from, to types.Type) bool {
	return from.Base() != to.Base() && (to.Kind.IsReference() || to.Elem().Kind.IsReference())
}

// countsFromZero reports whether an array is a vector, or one that was cast.
func countsFromZero(e Expr) bool {
	return e.Type.Vector || e.Op == OpCast && e.Type.Kind == array && countsFromZero(e.Args[0])
}

// shifted adds a constant to a position.
func shifted(position Expr, by int) Expr {
	return Expr{Op: "+", Type: position.Type, Args: []Expr{position, integer(by)}}
}

// resolveSubscripts resolves generate_subscripts and _pg_expandarray as the arrays whose elements are their rows.
func resolveSubscripts(name string, args []Expr) (arrays []Expr, results []Output, err error) {
	position := types.Of(int4)
	if name == expandArray {
		if len(args) != 1 || args[0].Type.Kind != array || args[0].Type.Elem().Kind == row {
			return nil, nil, callError(sql.UndefinedFunction, "does not exist", name, args)
		}
		positions, err := Call("array_subscripts", args[0], integer(1), integer(1))
		return []Expr{args[0], positions}, []Output{{"x", args[0].Type.Elem()}, {"n", position}}, err
	}
	if len(args) != 2 || args[0].Type.Kind != array || !converts(args[1].Type, int4) {
		return nil, nil, callError(sql.UndefinedFunction, "does not exist", name, args)
	}
	first := integer(1)
	if countsFromZero(args[0]) {
		first = integer(0)
	}
	positions, err := Call("array_subscripts", args[0], args[1], first)
	return []Expr{positions}, []Output{{name, position}}, err
}

// expandArray is the one function of information_schema.
const expandArray = "_pg_expandarray"

// Unnests reports whether the arguments that ResolveGenerator returns for a function are those of an unnest.
func Unnests(name string) bool {
	return name == "unnest" || name == "generate_subscripts" || name == expandArray
}

// jsonObject is json_build_object. Its text has PostgreSQL's spaces, and keeps the keys in their order.
func jsonObject(args []Expr) (Expr, error) {
	if len(args)%2 != 0 {
		return Expr{}, sql.Errorf(sql.InvalidParameterValue, "argument list must have even number of elements")
	}
	textType := types.Of(text)
	word := func(s string) Expr { return Const(textType, types.Value{Text: s}) }
	pieces := []Expr{word("{")}
	for i, arg := range args {
		if kind := arg.Type.Kind; kind == array || kind == row {
			return Expr{}, sql.Unsupported("json_build_object of an array or a row").WithHint("Use jsonb_build_object.")
		}
		isKey := i%2 == 0
		if isKey || arg.Type.Kind == types.Unknown {
			var err error
			if arg, err = Cast(arg, textType, Explicit); err != nil {
				return Expr{}, err
			}
		}
		if arg.Type.Kind != types.JSONText {
			arg = Expr{Op: "to_jsonb", Type: types.Of(jsonb), Args: []Expr{arg}}
		}
		arg = Expr{Op: OpCast, Type: textType, Args: []Expr{arg}}
		if !isKey {
			pieces = append(pieces, word(" : "), Expr{Op: OpCoalesce, Type: textType, Args: []Expr{arg, word("null")}})
			continue
		}
		if i > 0 {
			pieces = append(pieces, word(", "))
		}
		pieces = append(pieces, Expr{Op: OpRequire, Type: textType, Args: []Expr{arg, word("null value not allowed for object key")}})
	}
	joined := Expr{Op: "concat", Type: textType, Args: append(pieces, word("}"))}
	return Expr{Op: OpJSONText, Type: types.Of(types.JSONText), Args: []Expr{joined}}, nil
}

// A Builtin is one overload under one of its names, as pg_proc lists it.
type Builtin struct {
	Signature
	Aggregate, ReturnsSet bool
}

// Builtins lists the functions that can be called by name, aggregates and set-returning ones included.
func Builtins() (all []Builtin) {
	for _, byName := range []map[string][]Signature{overloads, aggregateOverloads, generatorOverloads} {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			for _, s := range byName[name] {
				if s.Name = Op(name); s.refusal == "" && !isOperator(name) {
					all = append(all, Builtin{s, IsAggregate(name), IsGenerator(name)})
				}
			}
		}
	}
	return append(all, Builtin{Signature: Signature{Name: "unnest", Args: kinds{array}, Result: AnyElement}, ReturnsSet: true})
}

// QuoteName is quote_ident.
func QuoteName(name string) string {
	_, isKeyword := slices.BinarySearch(Keywords, name)
	if name == "" || name[0]-'0' <= 9 || isKeyword || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// Keywords are those that PostgreSQL does not take as a name everywhere, in order.
var Keywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast
	char character check coalesce collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user dec decimal default deferrable
	desc distinct do else end except exists extract false fetch float for foreign freeze from full grant greatest group
	grouping having ilike in initially inner inout int integer intersect interval into is isnull join lateral leading
	least left like limit localtime localtimestamp national natural nchar none normalize not notnull null nullif
	numeric offset on only or order out outer overlaps overlay placing position precision primary real references
	returning right row select session_user setof similar smallint some substring symmetric table tablesample then time
	timestamp to trailing treat trim true union unique user using values varchar variadic verbose when where window
	with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize
	xmltable`)
