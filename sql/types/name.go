package types

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

const (
	maxVarcharLength      = 10 << 20
	maxTimestampPrecision = 6
)

var kindNames = [...]string{
	Unknown: "unknown", Bool: "boolean", Int2: "smallint", Int4: "integer", Int8: "bigint",
	Float4: "real", Float8: "double precision", Numeric: "numeric", Text: "text", Varchar: "character varying",
	Date: "date", Timestamp: "timestamp without time zone", Timestamptz: "timestamp with time zone",
	Interval: "interval", Time: "time without time zone", Bytea: "bytea", UUID: "uuid", JSONB: "jsonb",
	Array: "array", Row: "record",
	OID: "oid", Name: "name", Char: `"char"`, JSONText: "json", RegClass: "regclass", RegType: "regtype",
	RegNamespace: "regnamespace", RegProc: "regproc", RegProcedure: "regprocedure", RegRole: "regrole",
}

var spellings = map[string]Kind{
	"boolean": Bool, "bool": Bool,
	"smallint": Int2, "int2": Int2,
	"integer": Int4, "int": Int4, "int4": Int4,
	"bigint": Int8, "int8": Int8,
	"real": Float4, "float4": Float4,
	"double precision": Float8, "float8": Float8, "float": Float8, "double": Float8,
	"numeric": Numeric, "decimal": Numeric, "dec": Numeric,
	"text": Text, "string": Text,
	"character varying": Varchar, "char varying": Varchar, "varchar": Varchar,
	"national character varying": Varchar, "national char varying": Varchar, "nchar varying": Varchar,
	"date":      Date,
	"timestamp": Timestamp, "timestamp without time zone": Timestamp,
	"timestamptz": Timestamptz, "timestamp with time zone": Timestamptz,
	"timestamp_ltz": Timestamptz, "timestamp with local time zone": Timestamptz,
	"interval": Interval,
	"time":     Time, "time without time zone": Time,
	"bytea": Bytea, "uuid": UUID, "jsonb": JSONB,
}

// catalogTypes are found only by their exact names, and never suggested.
var catalogTypes = []Type{
	Of(OID), Of(Name), Of(Char), Int2Vector, OIDVector,
	Of(RegClass), Of(RegType), Of(RegNamespace), Of(RegProc), Of(RegProcedure), Of(RegRole),
}

// missingTypes are PostgreSQL's other built-in types.
var missingTypes = []string{
	"bigserial", "bit", "bit varying", "box", "bpchar", "char", "character", "cid", "cidr", "circle",
	"datemultirange", "daterange", "inet", "int4multirange", "int4range", "int8multirange", "int8range",
	"jsonpath", "line", "lseg", "macaddr", "macaddr8", "money", "national char",
	"national character", "nchar", "nummultirange", "numrange", "path", "pg_lsn", "pg_snapshot",
	"point", "polygon", "record", "regcollation", "regconfig", "regdictionary", "regoper",
	"regoperator", "serial", "serial2", "serial4", "serial8",
	"smallserial", "tid", "time with time zone", "timetz", "tsmultirange", "tsquery",
	"tsrange", "tstzmultirange", "tstzrange", "tsvector", "txid_snapshot", "varbit", "xid", "xid8", "xml",
}

// String returns PostgreSQL's name for the kind.
func (k Kind) String() string { return kindNames[k] }

// String returns PostgreSQL's name for the type, such as "numeric(10,2)" or "text[]". A row is "row(a integer, b text)".
func (t Type) String() string {
	name := t.Kind.String()
	switch {
	case t.Vector:
		return t.CatalogName()
	case t.Kind == Array:
		return t.Elem().String() + "[]"
	case t.Kind == Row:
		return t.rowName()
	case !t.Limited:
		return name
	case t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Varchar:
		return fmt.Sprintf("%s(%d)", name, t.Precision)
	default:
		word, zone, _ := strings.Cut(name, " ")
		return fmt.Sprintf("%s(%d) %s", word, t.Precision, zone)
	}
}

// Lookup finds a type by any of its spellings. The words of a name are separated by single spaces.
func Lookup(name string, modifiers []int) (Type, error) {
	name = strings.ToLower(name)
	kind, ok := spellings[name]
	switch {
	case !ok:
		return catalogType(name, modifiers)
	case len(modifiers) == 0:
		return Of(kind), nil
	case kind == Numeric && len(modifiers) <= 2:
		return limitedNumeric(modifiers)
	case len(modifiers) > 1:
		return Type{}, sql.Errorf(sql.InvalidParameterValue, "invalid type modifier")
	case name == "float":
		return floatOfPrecision(modifiers[0])
	default:
		return limited(kind, modifiers[0])
	}
}

func catalogType(name string, modifiers []int) (Type, error) {
	switch i := slices.IndexFunc(catalogTypes, func(t Type) bool { return t.String() == name }); {
	case i < 0:
		return Type{}, missingType(name)
	case len(modifiers) > 0:
		return Type{}, sql.Errorf(sql.SyntaxError, "type modifier is not allowed for type %q", name)
	default:
		return catalogTypes[i], nil
	}
}

// substitutes says what to use in place of json, and of Flink's types that have another form here.
var substitutes = map[string]string{
	"json":      "jsonb, which does not keep spaces, the order of keys or repeated keys",
	"tinyint":   "smallint",
	"binary":    "bytea",
	"varbinary": "bytea",
	"bytes":     "bytea",
}

func missingType(name string) error {
	if substitute, ok := substitutes[name]; ok {
		return sql.Unsupported("type "+name).WithHint("Use %s.", substitute)
	}
	if slices.Contains(missingTypes, name) || strings.HasSuffix(name, "[]") {
		return sql.Unsupported("type " + name)
	}
	err := sql.Errorf(sql.UndefinedObject, "type %q does not exist", name)
	if nearest, ok := sql.Nearest(name, slices.Sorted(maps.Keys(spellings))); ok {
		return err.WithHint("Did you mean %s?", nearest)
	}
	return err
}

func limitedNumeric(modifiers []int) (Type, error) {
	t := Type{Kind: Numeric, Limited: true, Precision: modifiers[0]}
	if len(modifiers) == 2 {
		t.Scale = modifiers[1]
	}
	switch {
	case t.Precision < 1:
		return Type{}, sql.Errorf(sql.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d", t.Precision, MaxDigits)
	case t.Precision > MaxDigits:
		return Type{}, sql.Unsupported(fmt.Sprintf("NUMERIC precision above %d", MaxDigits))
	case t.Scale < 0 || t.Scale > t.Precision:
		return Type{}, sql.Unsupported("NUMERIC scale below 0 or above the precision")
	}
	return t, nil
}

func floatOfPrecision(bits int) (Type, error) {
	switch {
	case bits < 1 || bits > 53:
		return Type{}, sql.Errorf(sql.InvalidParameterValue, "precision for type float must be between 1 and 53 bits")
	case bits <= 24:
		return Of(Float4), nil
	default:
		return Of(Float8), nil
	}
}

func limited(kind Kind, precision int) (Type, error) {
	switch kind {
	case Varchar:
		if precision < 1 || precision > maxVarcharLength {
			return Type{}, sql.Errorf(sql.InvalidParameterValue, "length for type varchar must be between 1 and %d", maxVarcharLength)
		}
	case Timestamp, Timestamptz, Time:
		if precision < 0 {
			return Type{}, sql.Errorf(sql.InvalidParameterValue, "TIMESTAMP(%d) precision must not be negative", precision)
		}
		precision = min(precision, maxTimestampPrecision)
	case Interval:
		return Type{}, sql.Unsupported("INTERVAL with a precision")
	default:
		return Type{}, sql.Errorf(sql.SyntaxError, "type modifier is not allowed for type %q", kind)
	}
	return Type{Kind: kind, Limited: true, Precision: precision}, nil
}
