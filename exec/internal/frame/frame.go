// Package frame wraps a stored byte string so that damage is found before the contents are read.
//
// A frame is a header of HeaderBytes, then the payload. Numbers are little-endian.
//
//	 0  "MLRC"
//	 4  CRC-32C of all that follows it
//	 8  kind, four bytes
//	12  version, two bytes, then two of zero
//	16  length of the payload, eight bytes
//
// This layout is the same in every version. What the payload means is left to the caller.
package frame

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/millrace-sql/millrace/sql"
)

// HeaderBytes is a multiple of 8, so that a payload's 64-bit values can be read where they lie.
const HeaderBytes = 24

const (
	magic = "MLRC"

	checksumAt = 4
	kindAt     = 8
	versionAt  = 12
	lengthAt   = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal makes a frame of data, whose payload follows HeaderBytes left free for the header.
func Seal(kind [4]byte, version uint16, data []byte) {
	copy(data, magic)
	copy(data[kindAt:], kind[:])
	binary.LittleEndian.PutUint32(data[versionAt:], uint32(version))
	binary.LittleEndian.PutUint64(data[lengthAt:], uint64(len(data)-HeaderBytes))
	binary.LittleEndian.PutUint32(data[checksumAt:], crc32.Checksum(data[kindAt:], castagnoli))
}

// Open checks a frame and returns its payload, which is 8-byte aligned and may share memory with data.
// Damage is SQLSTATE XX001, and an intact frame of another version is 0A000. The caller adds the file's name.
func Open(kind [4]byte, version uint16, data []byte) ([]byte, error) {
	if len(data) < HeaderBytes {
		return nil, damaged("it has %d bytes, too few for a header", len(data))
	}
	payload := data[HeaderBytes:]
	length, found := binary.LittleEndian.Uint64(data[lengthAt:]), binary.LittleEndian.Uint16(data[versionAt:])
	switch {
	case string(data[:checksumAt]) != magic:
		return nil, damaged("it does not start as millrace's files do")
	case length != uint64(len(payload)):
		return nil, damaged("it holds %d bytes, but %d were written", len(payload), length)
	case binary.LittleEndian.Uint32(data[checksumAt:]) != crc32.Checksum(data[kindAt:], castagnoli):
		return nil, damaged("its checksum does not match")
	case [4]byte(data[kindAt:]) != kind:
		return nil, damaged("it is of kind %q, not %q", data[kindAt:versionAt], kind[:])
	case found > version:
		return nil, sql.Errorf(sql.FeatureNotSupported, "format version %d is newer than version %d, which this release reads", found, version).
			WithHint("Run the release of millrace that wrote it, or a later one.")
	case found < version:
		return nil, sql.Errorf(sql.FeatureNotSupported, "format version %d is older than version %d, which this release reads", found, version)
	}
	return aligned(payload), nil
}

func damaged(format string, args ...any) error {
	return sql.Errorf(sql.DataCorrupted, "data is damaged: "+format, args...)
}

// aligned copies a payload that lies inside a larger buffer at an odd offset.
func aligned(payload []byte) []byte {
	if len(payload) == 0 || uintptr(unsafe.Pointer(&payload[0]))%8 == 0 {
		return payload
	}
	words := make([]uint64, (len(payload)+7)/8)
	moved := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(payload))
	copy(moved, payload)
	return moved
}
