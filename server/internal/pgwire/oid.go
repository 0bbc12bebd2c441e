package pgwire

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// declaredType returns the type that a client gave a parameter. It is Unknown if the client left that open.
func declaredType(oid uint32) (types.Type, error) {
	if oid == 0 {
		return types.Of(types.Unknown), nil
	}
	if t, ok := types.WithOID(oid); ok {
		return t, nil
	}
	if t, ok := pgtype.NewMap().TypeForOID(oid); ok {
		return types.Type{}, sql.Unsupported("a parameter of type " + t.Name)
	}
	return types.Type{}, sql.Unsupported(fmt.Sprintf("a parameter of the type with OID %d", oid))
}

// typeModifier packs t's modifiers as pg_attribute.atttypmod does.
func typeModifier(t types.Type) int32 {
	const lengthWord = 4
	switch {
	case t.Kind == types.Array:
		return typeModifier(t.Elem())
	case !t.Limited:
		return -1
	case t.Kind == types.Numeric:
		return int32(t.Precision<<16|t.Scale) + lengthWord
	case t.Kind == types.Varchar:
		return int32(t.Precision) + lengthWord
	default:
		return int32(t.Precision)
	}
}

func rowDescription(columns []Column, formats formats) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: column.Type.OID(), Format: formats.at(i),
			DataTypeSize: int16(column.Type.Kind.BinarySize()), TypeModifier: typeModifier(column.Type),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
