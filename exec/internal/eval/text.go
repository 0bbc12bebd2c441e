package eval

import (
	"crypto/md5"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// maxTextBytes bounds one computed value.
const maxTextBytes = 64 << 20

var (
	errTextTooLong = sql.Errorf(sql.ProgramLimitExceeded, "text result is too long").
			WithDetail("A computed value holds at most %d MiB.", maxTextBytes>>20)
	errNegativeLength = sql.Errorf(sql.SubstringError, "negative substring length not allowed")
	errFieldZero      = sql.Errorf(sql.InvalidParameterValue, "field position must not be zero")
)

func textKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "||":
		return concat()
	case "length":
		return total(countCharacters)
	case "octet_length":
		return total(func(s string) int64 { return int64(len(s)) })
	case "lower":
		return changeCase(unicode.ToLower)
	case "upper":
		return changeCase(unicode.ToUpper)
	case "substring":
		return each(substring)
	case "left":
		return total2(left)
	case "right":
		return total2(right)
	case "btrim":
		return trim(strings.Trim, len(e.Args))
	case "ltrim":
		return trim(strings.TrimLeft, len(e.Args))
	case "rtrim":
		return trim(strings.TrimRight, len(e.Args))
	case "strpos":
		return total2(position)
	case "starts_with":
		return total2(strings.HasPrefix)
	case "replace":
		return building(appendReplaced)
	case "split_part":
		return each(splitPart)
	case "split_index":
		return each(splitIndex)
	case "md5":
		return building(appendMD5)
	default:
		return nil
	}
}

// building makes a kernel from a function that appends a row's text to an arena, which lasts until the next batch.
func building(appendRow func(dst []byte, c *call, row int) ([]byte, error)) kernel {
	var arena []byte
	rows := each(func(c *call, row int) (string, error) {
		if c.pass.room.Exceeded() {
			return "", ErrRowTooLarge
		}
		grown, err := appendRow(arena, c, row)
		switch {
		case err != nil:
			return "", err
		case len(grown)-len(arena) > maxTextBytes:
			arena = grown[:len(arena)]
			return "", errTextTooLong
		case !c.pass.room.take(len(grown) - len(arena)):
			return "", ErrRowTooLarge
		}
		text := view(grown[len(arena):])
		arena = grown
		return text, nil
	})
	return func(c *call) {
		arena = emptied(arena)
		rows(c)
	}
}

// concat joins the arguments that are not NULL.
func concat() kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		limit := len(dst) + maxTextBytes
		for _, arg := range c.args {
			if !arg.valid.has(row) {
				continue
			}
			if len(dst)+len(arg.texts[row]) > limit {
				return nil, errTextTooLong
			}
			dst = append(dst, arg.texts[row]...)
		}
		return dst, nil
	})
}

func changeCase(change func(rune) rune) kernel {
	var changed [utf8.RuneSelf]byte
	for c := range changed {
		changed[c] = byte(change(rune(c)))
	}
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		s := c.args[0].texts[row]
		dst = slices.Grow(dst, len(s))
		added, n := dst[len(dst):][:len(s)], 0
		for ; n < len(s) && s[n] < utf8.RuneSelf; n++ {
			added[n] = changed[s[n]]
		}
		return appendMapped(dst[:len(dst)+n], s[n:], change), nil
	})
}

func appendMapped(dst []byte, s string, change func(rune) rune) []byte {
	for _, r := range s {
		dst = utf8.AppendRune(dst, change(r))
	}
	return dst
}

func appendReplaced(dst []byte, c *call, row int) ([]byte, error) {
	s, from, to := c.args[0].texts[row], c.args[1].texts[row], c.args[2].texts[row]
	if from == "" {
		return append(dst, s...), nil
	}
	if len(to) > len(from) && len(s)+strings.Count(s, from)*(len(to)-len(from)) > maxTextBytes {
		return nil, errTextTooLong
	}
	for {
		before, after, found := strings.Cut(s, from)
		if dst = append(dst, before...); !found {
			return dst, nil
		}
		dst, s = append(dst, to...), after
	}
}

func appendMD5(dst []byte, c *call, row int) ([]byte, error) {
	// The free end of the arena holds the bytes to hash.
	staged := append(dst, c.args[0].texts[row]...)
	sum := md5.Sum(staged[len(dst):])
	return hex.AppendEncode(staged[:len(dst)], sum[:]), nil
}

// isASCII looks at eight bytes at a time.
func isASCII(s string) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	}
	for i := range len(s) {
		seen |= uint64(s[i])
	}
	return seen&0x8080808080808080 == 0
}

func countCharacters(s string) int64 {
	if isASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// offsetAfter returns the bytes that the first n characters take.
func offsetAfter(s string, n int64) int {
	if n < int64(len(s)) {
		if n = max(n, 0); isASCII(s[:n]) {
			return int(n)
		}
		for offset := range s {
			if n--; n < 0 {
				return offset
			}
		}
	}
	return len(s)
}

func substring(c *call, row int) (string, error) {
	s, skipped := c.args[0].texts[row], c.args[1].ints[row]-1
	s = s[offsetAfter(s, skipped):]
	if len(c.args) == 2 {
		return s, nil
	}
	count := c.args[2].ints[row]
	if count < 0 {
		return "", errNegativeLength
	}
	// Positions before the first still use up the count.
	return s[:offsetAfter(s, count+min(skipped, 0))], nil
}

func left(s string, n int64) string {
	if n < 0 {
		n += countCharacters(s)
	}
	return s[:offsetAfter(s, n)]
}

func right(s string, n int64) string {
	if n >= 0 {
		n -= countCharacters(s)
	}
	return s[offsetAfter(s, -n):]
}

func trim(cut func(s, characters string) string, args int) kernel {
	if args == 1 {
		return total(func(s string) string { return cut(s, " ") })
	}
	return total2(cut)
}

func position(s, part string) int64 {
	if offset := strings.Index(s, part); offset >= 0 {
		return countCharacters(s[:offset]) + 1
	}
	return 0
}
