package rowcode

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/types"
)

// SkipKey returns what follows the key that starts src, whose columns have the given types.
func SkipKey(src []byte, columnTypes []types.Type) []byte {
	for _, t := range columnTypes {
		src = skipValue(src, t)
	}
	return src
}

func skipValue(src []byte, t types.Type) []byte {
	tag, src := src[0], src[1:]
	switch layout := t.Layout(); {
	case tag == nullTag:
		return src
	case layout == types.BoolLayout:
		return src[1:]
	case layout == types.IntLayout || layout == types.FloatLayout:
		return src[8:]
	case layout == types.SpanLayout:
		return src[16:]
	case layout == types.DecimalLayout && src[0] == 1: // Zero has only its sign.
		return src[1:]
	case layout == types.DecimalLayout:
		return src[18:]
	case t.Kind == types.JSONB:
		return skipJSON(src)
	case t.HasOneForm():
		return skipBytes(src)
	case t.Kind == types.Row:
		for _, field := range t.Fields() {
			src = skipValue(src, field.Type)
		}
		return src[1:]
	default:
		for src[0] != 0 {
			src = skipValue(src, t.Elem())
		}
		return src[1:]
	}
}

func skipBytes(src []byte) []byte {
	for {
		zero := bytes.IndexByte(src, 0)
		escaped := src[zero+1] == escapedZero
		if src = src[zero+2:]; !escaped {
			return src
		}
	}
}

// skipJSON reads what types.JSON.AppendKey wrote.
func skipJSON(src []byte) []byte {
	past := func(src []byte, end byte) []byte { return src[bytes.IndexByte(src, end)+1:] }
	kind, src := types.JSONKind(src[0]), src[1:]
	switch {
	case kind < types.JSONNull: // An empty array at the top.
		return src
	case kind == types.JSONNumber && src[0] < 0x80: // A negative number has all its bits flipped.
		return past(src[4:], 0xFF)
	case kind == types.JSONNumber:
		return past(src[4:], 0)
	case kind < types.JSONArray:
		return past(src, 0)
	}
	count, src := binary.BigEndian.Uint32(src), src[4:]
	for range count {
		if kind == types.JSONObject {
			src = past(src, 0)
		}
		src = skipJSON(src)
	}
	return src
}
