package pgwire

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// oids gives each kind's number in PostgreSQL's catalog.
var oids = [...]uint32{
	types.Unknown: pgtype.UnknownOID, types.Bool: pgtype.BoolOID,
	types.Int2: pgtype.Int2OID, types.Int4: pgtype.Int4OID, types.Int8: pgtype.Int8OID,
	types.Float4: pgtype.Float4OID, types.Float8: pgtype.Float8OID, types.Numeric: pgtype.NumericOID,
	types.Text: pgtype.TextOID, types.Varchar: pgtype.VarcharOID,
	types.Date: pgtype.DateOID, types.Timestamp: pgtype.TimestampOID, types.Timestamptz: pgtype.TimestamptzOID,
	types.Interval: pgtype.IntervalOID,
}

// declaredType returns the type that a client gave a parameter. It is Unknown if the client left that open.
func declaredType(oid uint32) (types.Type, error) {
	if oid == 0 {
		return types.Of(types.Unknown), nil
	}
	for kind, known := range oids {
		if known == oid {
			return types.Of(types.Kind(kind)), nil
		}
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
			Name: []byte(column.Name), DataTypeOID: oids[column.Type.Kind], Format: formats.at(i),
			DataTypeSize: int16(column.Type.Kind.BinarySize()), TypeModifier: typeModifier(column.Type),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
