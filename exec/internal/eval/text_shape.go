package eval

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// textShapeKernel finds the functions that pad, repeat, reorder and respell text.
func textShapeKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "lpad", "rpad":
		return pad(e.Op == "lpad")
	case "repeat":
		return building(appendRepeated)
	case "reverse":
		return respell(appendReversed)
	case "initcap":
		return respell(appendCapitalized)
	case "translate":
		return building(appendTranslated)
	case "overlay":
		return building(appendOverlaid)
	case "ascii":
		return total(firstCodePoint)
	case "chr":
		return building(appendCodePoint)
	case "bit_length":
		return total(func(s string) int64 { return min(8*int64(len(s)), math.MaxInt32) })
	case "to_hex":
		mask := uint64(math.MaxUint64) >> (64 - e.Args[0].Type.Kind.Bits())
		return building(func(dst []byte, c *call, row int) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(c.args[0].ints[row])&mask, 16), nil
		})
	case "quote_ident":
		return respell(appendIdentifier)
	case "quote_literal":
		return respell(appendLiteral)
	default:
		return nil
	}
}

// respell is building for a function of one text that cannot fail.
func respell(appendText func(dst []byte, s string) []byte) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) { return appendText(dst, c.args[0].texts[row]), nil })
}

func appendTimes(dst []byte, s string, times int64) ([]byte, error) {
	if int64(len(s))*times > maxTextBytes {
		return nil, errTextTooLong
	}
	for ; times > 0 && s != ""; times-- {
		dst = append(dst, s...)
	}
	return dst, nil
}

func appendRepeated(dst []byte, c *call, row int) ([]byte, error) {
	return appendTimes(dst, c.args[0].texts[row], c.args[1].ints[row])
}

func pad(before bool) kernel {
	return building(func(dst []byte, c *call, row int) (_ []byte, err error) {
		width, fill := max(c.args[1].ints[row], 0), c.textOr(2, row, " ")
		s := left(c.args[0].texts[row], width)
		if !before {
			dst = append(dst, s...)
		}
		if missing, each := width-countCharacters(s), countCharacters(fill); each > 0 {
			dst, err = appendTimes(dst, fill, missing/each)
			dst = append(dst, left(fill, missing%each)...)
		}
		if before {
			dst = append(dst, s...)
		}
		return dst, err
	})
}

func appendReversed(dst []byte, s string) []byte {
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func appendCapitalized(dst []byte, s string) []byte {
	change := unicode.ToUpper
	for _, r := range s {
		dst, change = utf8.AppendRune(dst, change(r)), unicode.ToUpper
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			change = unicode.ToLower
		}
	}
	return dst
}

func appendTranslated(dst []byte, c *call, row int) ([]byte, error) {
	from, to := c.args[1].texts[row], c.args[2].texts[row]
	for _, r := range c.args[0].texts[row] {
		if at := strings.IndexRune(from, r); at < 0 {
			dst = utf8.AppendRune(dst, r)
		} else {
			dst = append(dst, left(to[offsetAfter(to, countCharacters(from[:at])):], 1)...)
		}
	}
	return dst, nil
}

func appendOverlaid(dst []byte, c *call, row int) ([]byte, error) {
	s, patch, start := c.args[0].texts[row], c.args[1].texts[row], c.args[2].ints[row]
	switch end := start + c.intOr(3, row, countCharacters(patch)); {
	case start <= 0:
		return nil, errNegativeLength
	case end > math.MaxInt32:
		return nil, sql.Errorf(sql.NumericValueOutOfRange, "integer out of range")
	default:
		return append(append(append(dst, left(s, start-1)...), patch...), s[offsetAfter(s, end-1):]...), nil
	}
}

func firstCodePoint(s string) int64 {
	if s == "" {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(s)
	return int64(r)
}

func appendCodePoint(dst []byte, c *call, row int) ([]byte, error) {
	switch r := rune(c.args[0].ints[row]); {
	case r < 0:
		return nil, sql.Errorf(sql.InvalidParameterValue, "character number must be positive")
	case r == 0:
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "null character not permitted")
	case !utf8.ValidRune(r):
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
	default:
		return utf8.AppendRune(dst, r), nil
	}
}
