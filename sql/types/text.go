package types

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

// Parse reads a value in one of PostgreSQL's input forms and applies t's modifiers.
// Only a text value keeps a reference to text. The error is always a *sql.Error.
func Parse(t Type, text string) (v Value, err error) {
	switch t.Kind {
	case Bool:
		v.Bool, err = parseBool(text)
	case Int2, Int4, Int8:
		v.Int, err = parseInt(t.Kind, text)
	case Float4, Float8:
		v.Float, err = parseFloat(t.Kind, text)
	case Numeric:
		v.Decimal, err = parseDecimal(t, text)
	case Date, Timestamp, Timestamptz:
		v.Int, err = parseMoment(t, text, Zone{})
	case Interval:
		v.Span, err = parseSpan(text)
	case Time:
		v.Int, err = parseTime(t, text)
	case Bytea:
		v.Text, err = parseBytea(text)
	case UUID:
		v.Text, err = parseUUID(text)
	case JSONB:
		v.Text, err = asText(AppendParsedJSON(nil, text))
	case Array:
		if t.Vector {
			v.Text, err = asText(parseVector(t.Elem(), text))
		} else {
			v.Text, err = asText(Zone{}.parseArray(t.Elem(), text))
		}
	case Row:
		v.Text, err = asText(Zone{}.parseRow(t, text))
	case Unknown, Text, Varchar:
		v.Text, err = parseText(t, text)
	default:
		return parseCatalogValue(t.Kind, text)
	}
	return v, err
}

// AppendText appends PostgreSQL's output form of v, which is not NULL. Parse reads it back exactly.
func AppendText(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case Bool:
		if v.Bool {
			return append(dst, 't')
		}
		return append(dst, 'f')
	case Int2, Int4, Int8, OID:
		return strconv.AppendInt(dst, v.Int, 10)
	case Float4, Float8:
		return appendFloat(dst, t.Kind, v.Float)
	case Numeric:
		return v.Decimal.appendText(dst)
	case Date:
		return appendDate(dst, v.Int)
	case Timestamp:
		return appendTimestamp(dst, v.Int)
	case Timestamptz:
		return append(appendTimestamp(dst, v.Int), "+00"...)
	case Interval:
		return v.Span.appendText(dst)
	case Time:
		return appendClock(dst, uint64(v.Int))
	case Bytea:
		return appendHex(append(dst, `\x`...), v.Text)
	case UUID:
		return appendUUID(dst, v.Text)
	case JSONB:
		return JSON(v.Text).AppendText(dst)
	case RegClass, RegType, RegNamespace, RegProc, RegProcedure, RegRole:
		return append(dst, v.Text[oidBytes:]...)
	case Array:
		if t.Vector {
			return appendVector(dst, t, v.Text)
		}
		return Zone{}.appendArray(dst, t, v.Text)
	case Row:
		return Zone{}.appendRow(dst, t, v.Text)
	default:
		return append(dst, v.Text...)
	}
}

func asText(encoded []byte, err error) (string, error) { return string(encoded), err }

func invalidSyntax(k Kind, text string) *sql.Error {
	code, name := sql.InvalidTextRepresentation, k.String()
	switch k {
	case Timestamp:
		code, name = sql.InvalidDatetimeFormat, "timestamp"
	case Time:
		code, name = sql.InvalidDatetimeFormat, "time"
	case Date, Timestamptz, Interval:
		code = sql.InvalidDatetimeFormat
	}
	return sql.Errorf(code, "invalid input syntax for type %s: %s", name, quote(text))
}

// quote makes input fit to show in a message: short, and valid as text.
func quote(text string) string {
	const longest = 200
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return `"` + strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD") + `"`
}

func isSpace(c byte) bool  { return c == ' ' || c >= '\t' && c <= '\r' }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func trimSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func parseText(t Type, text string) (string, error) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return "", invalidEncoding(text)
	}
	if !t.Limited || len(text) <= t.Precision {
		return text, nil
	}
	count := 0
	for at := range text {
		if count++; count <= t.Precision {
			continue
		}
		if strings.TrimLeft(text[at:], " ") != "" {
			return "", sql.Errorf(sql.StringDataRightTruncation, "value too long for type %s", t)
		}
		return text[:at], nil
	}
	return text, nil
}

func invalidEncoding(text string) error {
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sql.Errorf(sql.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(trimSpace(text)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return true, nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return false, nil
	}
	return false, invalidSyntax(Bool, text)
}

// Bits returns the width of an integer or floating-point kind.
func (k Kind) Bits() int {
	switch k {
	case Int2:
		return 16
	case Int4, Float4:
		return 32
	default:
		return 64
	}
}

func parseInt(k Kind, text string) (int64, error) {
	n, err := strconv.ParseInt(trimSpace(text), 10, k.Bits())
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "value %s is out of range for type %s", quote(text), k)
	default:
		return 0, invalidSyntax(k, text)
	}
}

func parseFloat(k Kind, text string) (float64, error) {
	number := trimSpace(text)
	f, err := strconv.ParseFloat(number, k.Bits())
	switch {
	case errors.Is(err, strconv.ErrSyntax) || strings.IndexByte(number, '_') >= 0:
		return 0, invalidSyntax(k, text)
	case err != nil || f == 0 && !spellsZero(number):
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "%s is out of range for type %s", quote(text), k)
	}
	return f, nil
}

// spellsZero tells a zero from a number too small to hold.
func spellsZero(number string) bool {
	rest := strings.TrimLeft(number, "+-0.")
	return rest == "" || rest[0]|0x20 == 'e'
}

func appendFloat(dst []byte, k Kind, f float64) []byte {
	// These are the limits of C's %g at the digits that each type guarantees.
	tiny, huge := 1e-4, 1e15
	if k == Float4 {
		tiny, huge = float64(float32(1e-4)), 1e6
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= huge:
		return appendHugeFloat(dst, k, f)
	case size < tiny && f != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, k.Bits())
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, k.Bits())
	}
}

// appendHugeFloat appends the shortest form of f that does not lie halfway between two floats.
// Go prints such a form (1e+23), trusting the reader to round to even. PostgreSQL adds digits.
func appendHugeFloat(dst []byte, k Kind, f float64) []byte {
	halfwayBits := uint(54)
	if k == Float4 {
		halfwayBits = 25
	}
	text := strconv.FormatFloat(f, 'e', -1, k.Bits())
	digits := strings.IndexByte(strings.Replace(strings.TrimPrefix(text, "-"), ".", "", 1), 'e')
	for ; ; digits++ {
		exact, _, err := big.ParseFloat(text, 10, 256, big.ToNearestEven)
		if err != nil || exact.MinPrec() != halfwayBits {
			return append(dst, text...)
		}
		text = strconv.FormatFloat(f, 'e', digits, k.Bits())
	}
}
