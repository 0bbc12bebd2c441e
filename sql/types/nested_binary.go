package types

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql"
)

// oids has the numbers that PostgreSQL's catalog gives each kind and its arrays.
var oids = [...]struct{ plain, array uint32 }{
	Unknown: {705, 1009}, Bool: {16, 1000}, Int2: {21, 1005}, Int4: {23, 1007}, Int8: {20, 1016},
	Float4: {700, 1021}, Float8: {701, 1022}, Numeric: {1700, 1231}, Text: {25, 1009}, Varchar: {1043, 1015},
	Date: {1082, 1182}, Timestamp: {1114, 1115}, Timestamptz: {1184, 1185}, Interval: {1186, 1187},
	Time: {1083, 1183}, Bytea: {17, 1001}, UUID: {2950, 2951}, JSONB: {3802, 3807}, Row: {2249, 2287},
	OID: {26, 1028}, Name: {19, 1003}, Char: {18, 1002}, JSONText: {114, 199}, RegClass: {2205, 2210}, RegType: {2206, 2211},
	RegNamespace: {4089, 4090}, RegProc: {24, 1008}, RegProcedure: {2202, 2207}, RegRole: {4096, 4097},
}

// OID returns the number of t in PostgreSQL's catalog. Every row is a record.
func (t Type) OID() uint32 {
	switch {
	case t.Kind != Array:
		return oids[t.Kind].plain
	case t == Int2Vector:
		return 22
	case t == OIDVector:
		return 30
	default:
		return oids[t.Elem().Kind].array
	}
}

// WithOID is the inverse of OID. It finds no record, as the number does not tell its fields,
// and no type whose values a client cannot give.
func WithOID(oid uint32) (Type, bool) {
	for kind := Unknown; kind <= Char; kind++ {
		switch {
		case kind == Array || kind == Row:
		case oid == oids[kind].plain:
			return Of(kind), true
		case oid == oids[kind].array && kind != Unknown:
			return arrayOf(Of(kind)), true
		}
	}
	return Type{}, false
}

func appendWords(dst []byte, words ...uint32) []byte {
	for _, word := range words {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	return dst
}

// appendBinaryArray writes the dimensions, whether any element is NULL, their OID, their count and the lower bound.
func appendBinaryArray(dst []byte, t Type, encoded string) []byte {
	e := t.Elements(encoded)
	if !e.More() {
		return appendWords(dst, 0, 0, t.Elem().OID())
	}
	hasNulls := len(dst) + 7
	lowerBound := uint32(1)
	if t.Vector {
		lowerBound = 0
	}
	dst = appendWords(dst, 1, 0, t.Elem().OID(), uint32(e.Len()), lowerBound)
	for e.More() {
		v := e.Next()
		if dst = appendSized(dst, t.Elem(), v); v.Null {
			dst[hasNulls] = 1
		}
	}
	return dst
}

func appendBinaryRow(dst []byte, t Type, encoded string) []byte {
	e := t.Elements(encoded)
	dst = appendWords(dst, uint32(e.Len()))
	for e.More() {
		field := e.Type()
		dst = appendSized(appendWords(dst, field.OID()), field, e.Next())
	}
	return dst
}

func appendSized(dst []byte, t Type, v Value) []byte {
	start := len(dst)
	if dst = appendWords(dst, nullItem); !v.Null {
		dst = AppendBinary(dst, t, v)
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

// A wireReader turns the binary form of an array or a row into its elements. After an error it reads zeros.
type wireReader struct {
	kind     Kind
	data     []byte
	elements []byte
	err      error
}

func (r *wireReader) check(ok bool, fault error) {
	if !ok && r.err == nil {
		r.err = fault
	}
}

func (r *wireReader) take(size uint32) (taken []byte) {
	if r.err == nil && uint64(size) > uint64(len(r.data)) {
		r.err = invalidBinary(r.kind).WithDetail("The value ends too soon.")
	}
	if r.err != nil {
		return make([]byte, 4)
	}
	taken, r.data = r.data[:size], r.data[size:]
	return taken
}

func (r *wireReader) word() uint32 { return binary.BigEndian.Uint32(r.take(4)) }

func (r *wireReader) expectOID(t Type) {
	if oid := r.word(); oid != t.OID() && r.err == nil {
		r.err = sql.Errorf(sql.DatatypeMismatch, "binary data has type %d instead of expected %d (%s)", oid, t.OID(), t)
	}
}

func (r *wireReader) element(t Type) {
	v := Value{Null: true}
	if size := r.word(); size != nullItem {
		if data := r.take(size); r.err == nil {
			v, r.err = ParseBinary(t, data)
		}
	}
	r.elements = AppendElement(r.elements, t, v)
}

func (r *wireReader) finish() ([]byte, error) {
	r.check(len(r.data) == 0, invalidBinary(r.kind).WithDetail("Bytes follow the value."))
	return r.elements, r.err
}

func parseBinaryArray(elem Type, data []byte) ([]byte, error) {
	r := wireReader{kind: Array, data: data}
	dimensions, _ := r.word(), r.word()
	r.check(dimensions <= 1, errManyDimensions)
	if r.expectOID(elem); dimensions == 1 {
		count, lowerBound := r.word(), r.word()
		r.check(lowerBound == 1 || count == 0, errLowerBound)
		for ; count > 0 && r.err == nil; count-- {
			r.element(elem)
		}
	}
	return r.finish()
}

func parseBinaryRow(t Type, data []byte) ([]byte, error) {
	r, fields := wireReader{kind: Row, data: data}, t.Fields()
	r.check(int(r.word()) == len(fields), invalidBinary(Row).WithDetail("The row must have %d fields.", len(fields)))
	for _, field := range fields {
		r.expectOID(field.Type)
		r.element(field.Type)
	}
	return r.finish()
}
