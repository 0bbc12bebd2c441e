package pgwire

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// standIns take the place of types that drivers declare for parameters, and that no column can have.
var standIns = map[uint32]types.Kind{pgtype.BPCharOID: types.Varchar, pgtype.JSONOID: types.JSONB}

// declaredType returns the type that a client gave a parameter. It is Unknown if the client left that open.
func declaredType(oid uint32) (types.Type, error) {
	if kind, ok := standIns[oid]; ok || oid == 0 {
		return types.Of(kind), nil
	}
	if t, ok := types.WithOID(oid); ok {
		return t, nil
	}
	if t, ok := pgtype.NewMap().TypeForOID(oid); ok {
		return types.Type{}, sql.Unsupported("a parameter of type " + t.Name)
	}
	return types.Type{}, sql.Unsupported(fmt.Sprintf("a parameter of the type with OID %d", oid))
}

// typeLength is pg_type.typlen. Only a name is stored at another length than it is sent.
func typeLength(k types.Kind) int16 {
	if k == types.Name {
		return 64
	}
	return int16(k.BinarySize())
}

func rowDescription(columns []Column, formats formats) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: column.Type.OID(), Format: formats.at(i),
			DataTypeSize: typeLength(column.Type.Kind), TypeModifier: column.Type.Modifier(),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
