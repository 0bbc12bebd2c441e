package types

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// Cmp orders j and k as PostgreSQL does.
func (j JSON) Cmp(k JSON) int {
	if j == k {
		return 0
	}
	var a, b [128]byte
	return bytes.Compare(j.AppendKey(a[:0]), k.AppendKey(b[:0]))
}

// AppendKey appends bytes that are equal and ordered as the values are. No key is a prefix of another.
// Values go by kind, and arrays and objects by size before content. Keys are part of the stored format.
func (j JSON) AppendKey(dst []byte) []byte {
	if j.Kind() == JSONArray && len(j) == 1 {
		return append(dst, 0) // At the top level alone, PostgreSQL puts an empty array before all else.
	}
	return j.appendKey(dst)
}

func (j JSON) appendKey(dst []byte) []byte {
	dst = append(dst, j[0])
	switch {
	case j.Kind() == JSONNumber:
		return appendNumberKey(dst, j.Scalar())
	case j.IsScalar():
		return append(append(dst, j.Scalar()...), 0)
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(j.Len()))
	for _, element := range j.Elements() {
		dst = element.appendKey(dst)
	}
	for key, value := range j.Members() {
		dst = value.appendKey(append(append(dst, key...), 0))
	}
	return dst
}

// appendNumberKey writes the sign, the count of whole digits, and the digits less trailing fractional zeros.
func appendNumberKey(dst []byte, number string) []byte {
	digits, negative := strings.CutPrefix(number, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, 1<<31|uint32(len(whole)))
	dst = append(append(append(dst, whole...), strings.TrimRight(fraction, "0")...), 0)
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
