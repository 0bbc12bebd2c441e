package frame

import (
	"bytes"
	"strings"
	"testing"
	"unsafe"

	"github.com/millrace-sql/millrace/sql"
)

var testKind = [4]byte{'T', 'E', 'S', 'T'}

func TestPayloadComesBackAligned(t *testing.T) {
	for _, payload := range []string{"", "x", "more than eight bytes"} {
		for offset := range 8 {
			data := append(make([]byte, offset, 64), sealed(testKind, 3, []byte(payload))...)[offset:]
			got, err := Open(testKind, 3, data)
			if err != nil || string(got) != payload {
				t.Fatalf("got %q, %v; want %q", got, err, payload)
			}
			if len(got) > 0 && uintptr(unsafe.Pointer(&got[0]))%8 != 0 {
				t.Errorf("payload at offset %d is not aligned", offset)
			}
		}
	}
}

func TestAllDamageIsFound(t *testing.T) {
	whole := sealed(testKind, 3, []byte("payload"))
	damaged := [][]byte{append(bytes.Clone(whole), 0), sealed([4]byte{'E', 'L', 'S', 'E'}, 3, nil)}
	for bit := range 8 * len(whole) {
		flipped := bytes.Clone(whole)
		flipped[bit/8] ^= 1 << (bit % 8)
		damaged = append(damaged, flipped, whole[:bit/8])
	}
	for _, data := range damaged {
		if _, err := Open(testKind, 3, data); err == nil || sql.AsError(err).Code != sql.DataCorrupted {
			t.Errorf("%x: got %v, want XX001", data, err)
		}
	}
}

func TestOtherVersionsAreNamed(t *testing.T) {
	for version, want := range map[uint16]string{4: "version 4 is newer", 2: "version 2 is older"} {
		_, err := Open(testKind, 3, sealed(testKind, version, nil))
		if err == nil || !strings.Contains(err.Error(), want) || sql.AsError(err).Code != sql.FeatureNotSupported {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func sealed(kind [4]byte, version uint16, payload []byte) []byte {
	data := append(make([]byte, HeaderBytes), payload...)
	Seal(kind, version, data)
	return data
}
