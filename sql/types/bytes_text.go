package types

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

func appendHex(dst []byte, raw string) []byte { return hex.AppendEncode(dst, bytesOf(raw)) }

// parseBytea reads \x and hexadecimal digits, or else text in which \\ and \ooo stand for a byte.
func parseBytea(text string) (string, error) {
	s := scanner{text}
	if s.acceptText(`\x`) {
		return s.hexPairs()
	}
	var raw []byte
	for {
		raw = append(raw, s.take(func(c byte) bool { return c != '\\' })...)
		switch {
		case s.done():
			return string(raw), nil
		case s.acceptText(`\\`):
			raw = append(raw, '\\')
		default:
			n, err := strconv.ParseUint(s.rest[1:min(4, len(s.rest))], 8, 8)
			if err != nil || len(s.rest) < 4 {
				return "", sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type bytea")
			}
			raw, s.rest = append(raw, byte(n)), s.rest[4:]
		}
	}
}

func (s *scanner) hexPairs() (string, error) {
	var raw []byte
	for s.take(isSpace); !s.done(); s.take(isSpace) {
		var err error
		digits := s.take(func(c byte) bool { return !isSpace(c) })
		if raw, err = hex.AppendDecode(raw, bytesOf(digits)); err != nil {
			return "", sql.Errorf(sql.InvalidParameterValue, "invalid hexadecimal data: %s", quote(digits))
		}
	}
	return string(raw), nil
}

// parseUUID reads 32 hexadecimal digits, perhaps in braces, with perhaps a hyphen after any group of four.
func parseUUID(text string) (string, error) {
	var raw [16]byte
	s := scanner{text}
	braced := s.accept('{')
	for at := 0; at < len(raw); at += 2 {
		if at > 0 {
			s.accept('-')
		}
		group := s.rest[:min(4, len(s.rest))]
		if n, _ := hex.Decode(raw[at:], bytesOf(group)); n != 2 {
			return "", invalidSyntax(UUID, text)
		}
		s.rest = strings.TrimPrefix(s.rest, group)
	}
	if braced && !s.accept('}') || !s.done() {
		return "", invalidSyntax(UUID, text)
	}
	return string(raw[:]), nil
}

// UUIDFromBits returns the version 4 uuid that keeps 122 of these random bits.
func UUIDFromBits(high, low uint64) Value {
	raw := binary.BigEndian.AppendUint64(make([]byte, 0, 16), high&^0xF000|0x4000)
	return Value{Text: string(binary.BigEndian.AppendUint64(raw, low>>2|1<<63))}
}

func appendUUID(dst []byte, raw string) []byte {
	for at := range len(raw) {
		if at == 4 || at == 6 || at == 8 || at == 10 {
			dst = append(dst, '-')
		}
		dst = appendHex(dst, raw[at:at+1])
	}
	return dst
}
