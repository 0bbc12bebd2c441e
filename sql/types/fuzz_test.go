package types

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

// FuzzParameters reads bytes as a client's value of every type, in both formats. What is accepted must survive being sent back.
func FuzzParameters(f *testing.F) {
	for _, seed := range []string{
		"1", "-1.5e3", "2026-03-04 05:06:07+01", "1 day 02:00", `{"a": [1]}`, `{1,NULL,"x"}`, "\x00\x00\x00\x07",
		"\x00\x02\x00\x00\x40\x00\x00\x02\x00\x2a\x13\x88", "\x01[1]",
		"\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07",
	} {
		f.Add([]byte(seed))
	}
	var all []Type
	for kind := Bool; kind < Array; kind++ {
		array, err := ArrayOf(Of(kind))
		if err != nil {
			f.Fatal(err)
		}
		all = append(all, Of(kind), array)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typ := range all {
			if v, err := ParseBinary(typ, data); err == nil {
				checkSentBack(t, typ, v)
			}
			if v, err := Parse(typ, string(data)); err == nil && utf8.Valid(data) && !bytes.Contains(data, []byte{0}) {
				checkSentBack(t, typ, v)
			}
		}
	})
}

func checkSentBack(t *testing.T, typ Type, v Value) {
	text := AppendText(nil, typ, v)
	fromText, textErr := Parse(typ, string(text))
	fromBinary, binaryErr := ParseBinary(typ, AppendBinary(nil, typ, v))
	if textErr != nil || binaryErr != nil {
		t.Fatalf("the %s %q is not read back: %v, %v", typ, text, textErr, binaryErr)
	}
	if a, b := AppendText(nil, typ, fromText), AppendText(nil, typ, fromBinary); !bytes.Equal(a, text) || !bytes.Equal(b, text) {
		t.Fatalf("the %s %q comes back as %q and %q", typ, text, a, b)
	}
}
