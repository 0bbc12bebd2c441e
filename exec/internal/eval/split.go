package eval

import (
	byteorder "encoding/binary"
	"math/bits"
	"strings"
)

// field returns the nth piece of s, counted from 0. An empty delimiter does not split.
func field(s, delimiter string, n int64) (string, bool) {
	if len(delimiter) == 1 && n >= 0 {
		return fieldBetweenBytes(s, delimiter[0], n)
	}
	for ; delimiter != "" && n >= 0; n-- {
		piece, rest, more := strings.Cut(s, delimiter)
		if n == 0 || !more {
			return piece, n == 0
		}
		s = rest
	}
	return s, n == 0
}

// fieldBetweenBytes looks at eight bytes at a time. Fields are short, so a call of strings.Cut for each costs twice as much.
func fieldBetweenBytes(s string, delimiter byte, n int64) (string, bool) {
	const eachByte, low = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	start, at := 0, 0
	for ; at+8 <= len(s); at += 8 {
		differences := byteorder.LittleEndian.Uint64([]byte(s[at:at+8])) ^ uint64(delimiter)*eachByte
		for found := ^(differences&low + low | differences | low); found != 0; found &= found - 1 {
			end := at + bits.TrailingZeros64(found)>>3
			if n == 0 {
				return s[start:end], true
			}
			start, n = end+1, n-1
		}
	}
	for ; at < len(s); at++ {
		if s[at] == delimiter {
			if n == 0 {
				return s[start:at], true
			}
			start, n = at+1, n-1
		}
	}
	return s[start:], n == 0
}

func splitPart(c *call, row int) (string, error) {
	s, delimiter, n := c.args[0].texts[row], c.args[1].texts[row], c.args[2].ints[row]
	switch {
	case n == 0:
		return "", errFieldZero
	case n < 0 && delimiter == "":
		n += 2
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	if piece, ok := field(s, delimiter, n-1); ok {
		return piece, nil
	}
	return "", nil
}

func splitIndex(c *call, row int) (string, error) {
	s := c.args[0].texts[row]
	if piece, ok := field(s, c.args[1].texts[row], c.args[2].ints[row]); ok && s != "" {
		return piece, nil
	}
	return "", errNull
}
