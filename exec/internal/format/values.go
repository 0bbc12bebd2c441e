package format

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Values reads single values of one column by the rules of a Builder. Each lasts until the next call.
type Values struct {
	column *catalog.Column
	nested *nested
}

// NewValues returns a reader of a column's values.
func NewValues(c *catalog.Column, spelling Spelling) *Values {
	return &Values{column: c, nested: newNested(c.Name, c.Type, spelling)}
}

// FromText reads a value as a field of CSV.
func (v *Values) FromText(text []byte) (types.Value, *sql.Error) { return v.nested.fromText(text) }

// FromJSON reads one valid JSON value.
func (v *Values) FromJSON(raw []byte) (types.Value, *sql.Error) {
	value, fault := v.nested.fromJSON(raw)
	if value.Null && fault == nil {
		return v.Null()
	}
	return value, fault
}

// Null fails if the column is NOT NULL.
func (v *Values) Null() (types.Value, *sql.Error) {
	if v.column.NotNull {
		return types.Value{Null: true}, nullViolation(v.column)
	}
	return types.Value{Null: true}, nil
}

func nullViolation(c *catalog.Column) *sql.Error {
	return sql.Errorf(sql.NotNullViolation, "null value in column %q violates not-null constraint", c.Name).
		WithHint("Give the record a value, or declare the column without NOT NULL.")
}
