package jsonl

import (
	"unsafe"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// A keyMemo remembers what short keys mean. Asking format.Names for each took a third of the time of a scan.
type keyMemo [256]knownKey

// A knownKey has its bytes, filled up with zeros, in two words. A plain key holds no zero, and the empty one is not kept.
type knownKey struct {
	words  [2]uint64
	column int32
	exact  bool
}

// find is names.Find for a plain key that has format.Padding bytes after it.
func (m *keyMemo) find(names *format.Names, key []byte) (column int, exact bool) {
	if len(key) == 0 || len(key) > 16 {
		return names.Find(key)
	}
	base, bits := unsafe.Pointer(unsafe.SliceData(key)), 8*uint(len(key))
	words := [2]uint64{format.Word(base, 0) & (1<<bits - 1), format.Word(base, 8) & (1<<(max(bits, 64)-64) - 1)}
	const scatter = 0x9E3779B97F4A7C15
	known := &m[(words[0]+3*words[1])*scatter>>56]
	if known.words != words {
		column, exact = names.Find(key)
		*known = knownKey{words, int32(column), exact}
	}
	return int(known.column), known.exact
}
