package eval

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	endian "encoding/binary"
	"encoding/hex"
	"hash"
	"strings"
	"unsafe"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var errInvalidBase64 = sql.Errorf(sql.InvalidParameterValue, "invalid base64 data")

// bytesKernel finds the functions of bytea and uuid, but for those that it shares with text.
func bytesKernel(e scalar.Expr) kernel {
	isBytes := len(e.Args) > 0 && e.Args[0].Type.Kind == types.Bytea
	switch {
	case e.Op == "length" && isBytes:
		return total(func(s string) int64 { return int64(len(s)) })
	case e.Op == "substring" && isBytes:
		return each(subBytes)
	case e.Op == "encode":
		return building(appendEncoded)
	case e.Op == "decode":
		return building(appendDecoded)
	case e.Op == "convert_to" || e.Op == "convert_from":
		return binary(convertEncoding)
	case e.Op == "sha256":
		return digest(sha256.New())
	case e.Op == "sha512":
		return digest(sha512.New())
	case e.Op == "gen_random_uuid":
		return each(randomUUID)
	default:
		return nil
	}
}

// bytesOf returns a string's bytes, which must not be changed.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func subBytes(c *call, row int) (string, error) {
	s, from := c.args[0].texts[row], c.args[1].ints[row]-1
	count := c.intOr(2, row, 1<<40)
	if count < 0 {
		return "", errNegativeLength
	}
	within := func(at int64) int64 { return max(min(at, int64(len(s))), 0) }
	return s[within(from):within(from+count)], nil
}

func digest(h hash.Hash) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		h.Reset()
		h.Write(bytesOf(c.args[0].texts[row]))
		return h.Sum(dst), nil
	})
}

func randomUUID(*call, int) (string, error) {
	var bits [16]byte
	_, err := rand.Read(bits[:])
	return types.UUIDFromBits(endian.BigEndian.Uint64(bits[:]), endian.BigEndian.Uint64(bits[8:])).Text, err
}

func unknownEncoding(name string) error {
	return sql.Errorf(sql.InvalidParameterValue, "unrecognized encoding: %q", name).WithHint("Use hex, base64 or escape.")
}

func appendEncoded(dst []byte, c *call, row int) ([]byte, error) {
	switch raw, name := bytesOf(c.args[0].texts[row]), c.args[1].texts[row]; strings.ToLower(name) {
	case "hex":
		return hex.AppendEncode(dst, raw), nil
	case "base64":
		const lineBytes = 57 // They make a line of 76 characters.
		for ; len(raw) >= lineBytes; raw = raw[lineBytes:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, raw[:lineBytes]), '\n')
		}
		return base64.StdEncoding.AppendEncode(dst, raw), nil
	case "escape":
		return appendEscapedBytes(dst, raw), nil
	default:
		return nil, unknownEncoding(name)
	}
}

func appendEscapedBytes(dst, raw []byte) []byte {
	for _, b := range raw {
		switch {
		case b == 0 || b >= 0x80:
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		case b == '\\':
			dst = append(dst, b, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

var withoutBlanks = strings.NewReplacer(" ", "", "\t", "")

func appendDecoded(dst []byte, c *call, row int) ([]byte, error) {
	text, name := c.args[0].texts[row], c.args[1].texts[row]
	switch strings.ToLower(name) {
	case "base64":
		dst, err := base64.StdEncoding.AppendDecode(dst, bytesOf(withoutBlanks.Replace(text)))
		if err != nil {
			return nil, errInvalidBase64
		}
		return dst, nil
	case "hex":
		text = `\x` + text
	case "escape":
		if strings.HasPrefix(text, `\x`) {
			return nil, sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	default:
		return nil, unknownEncoding(name)
	}
	raw, err := types.Parse(types.Of(types.Bytea), text)
	return append(dst, raw.Text...), err
}

// convertEncoding converts between text and its own encoding, which only checks the bytes.
func convertEncoding(s, encoding string) (string, error) {
	if !strings.EqualFold(encoding, "utf8") && !strings.EqualFold(encoding, "utf-8") {
		return "", sql.Unsupported("conversion to or from the encoding " + encoding).WithHint("Only UTF8 is supported.")
	}
	checked, err := types.Parse(textType, s)
	return checked.Text, err
}
