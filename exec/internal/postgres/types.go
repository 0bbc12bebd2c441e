package postgres

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Values of pg_type.typcategory.
const (
	stringCategory    = "S"
	arrayCategory     = "A"
	compositeCategory = "C"
)

// counterpart returns the type whose text form the column shares, if there is one.
func (a attribute) counterpart() (types.Type, bool) {
	switch {
	case a.base == pgtype.JSONOID:
		return types.Of(types.JSONB), true
	case a.category == stringCategory:
		return types.Of(types.Text), true
	default:
		return types.WithOID(a.base)
	}
}

// standsFor reports whether t may be declared for a column whose type has no counterpart, such as an enum or inet.
func (a attribute) standsFor(t types.Type) bool {
	return t.IsText() || t.Kind == types.Array && a.category == arrayCategory || t.Kind == types.Row && a.category == compositeCategory
}

func (a attribute) readableAs(t types.Type) bool {
	if theirs, known := a.counterpart(); known {
		return widens(theirs, t)
	}
	return a.standsFor(t)
}

// writableFrom also lets a number into a narrower one, as count and sum return wide types. A value that does not fit fails.
func (a attribute) writableFrom(t types.Type) bool {
	theirs, known := a.counterpart()
	if !known {
		return a.standsFor(t)
	}
	whole := isInteger(t) || t.Kind == types.Numeric && t.Scale <= 0
	return widens(t, theirs) || isInteger(theirs) && whole || isFloat(t) && (isFloat(theirs) || theirs.Kind == types.Numeric)
}

// widens reports whether the text of a value of one type reads as the same value of another.
func widens(from, to types.Type) bool {
	switch {
	case to.IsText():
		return true
	case from.Kind == types.Array && to.Kind == types.Array:
		return widens(from.Elem(), to.Elem())
	case isInteger(from) && isInteger(to), isFloat(from) && isFloat(to):
		return from.Kind.Bits() <= to.Kind.Bits()
	case isInteger(from), from.Kind == types.Numeric:
		return to.Kind == types.Numeric || isFloat(to)
	case isTimestamp(from), from.Kind == types.Date:
		return isTimestamp(to) || from.Kind == to.Kind
	default:
		return from.Kind == to.Kind
	}
}

func isInteger(t types.Type) bool {
	return t.Kind == types.Int2 || t.Kind == types.Int4 || t.Kind == types.Int8
}
func isFloat(t types.Type) bool     { return t.Kind == types.Float4 || t.Kind == types.Float8 }
func isTimestamp(t types.Type) bool { return t.Kind == types.Timestamp || t.Kind == types.Timestamptz }

func (r *relation) mismatch(c catalog.Column, a attribute) *sql.Error {
	return sql.Errorf(sql.DatatypeMismatch, "column %q is of type %s, but of type %s in PostgreSQL table %s", c.Name, c.Type, a.TypeName, r)
}

func keyNames(t *catalog.Table) []string {
	names := make([]string, len(t.Key))
	for i, position := range t.Key {
		names[i] = t.Columns[position].Name
	}
	return names
}
