package format

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A column converts the commonest spellings of its type without leaving its loop.
// Whatever it takes, Spelling.parse would read the same; whatever it leaves goes there.
type column struct {
	*catalog.Column
	vector, spare *batch.Vector
	// point is the decimal point of a field that is not a Number.
	point byte
	clock clock
	// nested is set for arrays, rows and jsonb.
	nested *nested
}

func newColumn(c *catalog.Column, spelling Spelling) column {
	made := column{Column: c, vector: batch.NewVector(c.Type), point: spelling.point(), clock: newClock(c.Type)}
	if isNested(c.Type) {
		made.nested = newNested(c.Name, c.Type, spelling)
	}
	return made
}

// appendCommon converts cells until it meets one that it cannot, and returns how many it took.
func (c *column) appendCommon(data []byte, cells []Cell) int {
	data = data[:len(data)+Padding]
	switch v := c.vector; c.Type.Kind {
	case types.Int2, types.Int4, types.Int8:
		return c.appendInts(data, cells)
	case types.Timestamp, types.Timestamptz:
		return c.appendTimestamps(data, cells)
	case types.Text, types.Varchar:
		return c.appendTexts(data, cells)
	case types.Date:
		return appendEach(&v.Ints, data, cells, commonDate)
	case types.Bool:
		return appendEach(&v.Bools, data, cells, commonBool)
	case types.Float8:
		return appendEach(&v.Floats, data, cells, c.commonFloat)
	case types.Numeric:
		return appendEach(&v.Decimals, data, cells, c.commonDecimal)
	default:
		return 0
	}
}

// literal reports whether the cell's bytes are its value.
func (c Cell) literal() bool { return c.Form-Plain <= Unchecked-Plain }

func appendEach[T any](values *[]T, data []byte, cells []Cell, convert func([]byte, Form) (T, bool)) int {
	for i, cell := range cells {
		if !cell.literal() {
			return i
		}
		value, ok := convert(data[cell.From:cell.To], cell.Form)
		if !ok {
			return i
		}
		*values = append(*values, value)
	}
	return len(cells)
}

// Word loads the eight bytes at an offset, the first one lowest. The caller has checked that they exist.
func Word(base unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, at))[:])
}

// EachByte repeats a byte eight times when multiplied by it.
const EachByte = 0x0101010101010101

// NonDigits sets the top bit of the first byte of word that is not a digit, and of none before it.
func NonDigits(word uint64) uint64 {
	word ^= '0' * EachByte
	return (word + (0x80-10)*EachByte | word) & (0x80 * EachByte)
}

// leadingDigits returns the value of the first n bytes of word, for n from 1 to 8, if all are digits.
func leadingDigits(word uint64, n int) (int64, bool) {
	unused := uint(64-8*n) & 63
	digits := word & (0x0F * EachByte) << unused
	digits = digits * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	digits = digits * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return int64(digits * (10000<<32 + 1) >> 32), NonDigits(word)<<unused == 0
}

func (c *column) appendInts(data []byte, cells []Cell) int {
	greatest := int64(math.MaxInt64) >> (64 - c.Type.Kind.Bits())
	values := room(&c.vector.Ints, len(cells))
	n := 0
	for ; n < len(cells); n++ {
		if n += shortInts(values[n:], unsafe.Pointer(&data[0]), cells[n:], greatest); n == len(cells) {
			break
		}
		value, scale, ok := scanNumber(data[cells[n].From:cells[n].To], '.')
		if values[n] = value; !ok || scale != 0 || max(value, -value) > greatest || !cells[n].literal() {
			break
		}
	}
	return extend(&c.vector.Ints, n)
}

// shortInts converts fields of one to eight digits, and returns how many came first.
func shortInts(values []int64, base unsafe.Pointer, cells []Cell, greatest int64) int {
	values = values[:len(cells)]
	for i := range cells {
		cell := &cells[i]
		size := int(cell.To - cell.From)
		value, ok := leadingDigits(Word(base, int(cell.From)), size)
		if !ok || uint(size-1) >= 8 || value > greatest {
			return i
		}
		values[i] = value
	}
	return len(cells)
}

func (c *column) appendTimestamps(data []byte, cells []Cell) int {
	values := room(&c.vector.Ints, len(cells))
	n := 0
	for ; n < len(cells); n++ {
		if n += c.clock.sameMinute(values[n:], unsafe.Pointer(&data[0]), cells[n:]); n == len(cells) {
			break
		}
		value, ok := c.clock.read(data[cells[n].From:cells[n].To])
		if values[n] = value; !ok || !cells[n].literal() {
			break
		}
	}
	return extend(&c.vector.Ints, n)
}

func (c *column) appendTexts(data []byte, cells []Cell) int {
	longest := int32(math.MaxInt32)
	if c.Type.Limited {
		longest = int32(c.Type.Precision)
	}
	v := c.vector
	text, ends := unsafe.Pointer(unsafe.SliceData(room(&v.Data, GroupBytes+Padding))), room(&v.Offsets, len(cells))
	size, n := copyTexts(text, ends, int32(len(v.Data)), unsafe.Pointer(&data[0]), cells, longest)
	extend(&v.Data, size)
	return extend(&v.Offsets, n)
}

// copyTexts copies up to GroupBytes of fields that need no check to text, and notes in ends where each ends if text lies at start.
// It moves blocks of a fixed size, past the end of each field, since lengths that vary defeat branch prediction.
func copyTexts(text unsafe.Pointer, ends []int32, start int32, base unsafe.Pointer, cells []Cell, longest int32) (size, n int) {
	const blockBytes = 96
	type piece [16]byte
	ends = ends[:len(cells)]
	for i := range cells {
		cell := &cells[i]
		length := cell.To - cell.From
		if cell.Form-Plain > Number-Plain || length > longest || size+int(length) > GroupBytes {
			return size, i
		}
		to, from := (*[6]piece)(unsafe.Add(text, size)), (*[6]piece)(unsafe.Add(base, cell.From))
		to[0] = from[0]
		for left := length; left > 16; left -= blockBytes - 16 {
			to[1] = from[1]
			to[2] = from[2]
			to[3] = from[3]
			to[4] = from[4]
			to[5] = from[5]
			if left <= blockBytes {
				break
			}
			to, from = (*[6]piece)(unsafe.Pointer(&to[5])), (*[6]piece)(unsafe.Pointer(&from[5]))
		}
		size += int(length)
		ends[i] = start + int32(size)
	}
	return size, len(cells)
}

// room returns space for n more values after the last.
func room[T any](values *[]T, n int) []T {
	*values = slices.Grow(*values, n)
	return (*values)[len(*values):][:n]
}

// extend adds the first n values of the room, and returns n.
func extend[T any](values *[]T, n int) int {
	*values = (*values)[:len(*values)+n]
	return n
}

func commonBool(field []byte, _ Form) (value, ok bool) {
	value = string(field) == "true"
	return value, value || string(field) == "false"
}

// maxInt64Digits is how many digits always fit an int64.
const maxInt64Digits = 18

var powersOfTen = func() (powers [maxInt64Digits + 1]int64) {
	for i := range powers {
		powers[i] = int64(math.Pow10(i))
	}
	return powers
}()

// scanNumber reads -123.45 as -12345 and 2.
func scanNumber(field []byte, point byte) (coefficient int64, scale int, ok bool) {
	negative := len(field) > 0 && field[0] == '-'
	if negative {
		field = field[1:]
	}
	if len(field) == 0 || len(field) > maxInt64Digits {
		return 0, 0, false
	}
	for i, c := range field {
		switch {
		case c-'0' <= 9:
			coefficient = coefficient*10 + int64(c-'0')
		case c == point && scale == 0 && i > 0 && i < len(field)-1:
			scale = len(field) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		// A negative zero is left to the full parser, since a float keeps its sign.
		return -coefficient, scale, coefficient != 0
	}
	return coefficient, scale, true
}

func (c *column) scanNumber(field []byte, form Form) (coefficient int64, scale int, ok bool) {
	if form == Number {
		return scanNumber(field, '.')
	}
	return scanNumber(field, c.point)
}

// commonFloat divides two numbers that a float64 holds exactly, which rounds correctly.
func (c *column) commonFloat(field []byte, form Form) (float64, bool) {
	coefficient, scale, ok := c.scanNumber(field, form)
	return float64(coefficient) / float64(powersOfTen[scale]), ok && max(coefficient, -coefficient) < 1<<53
}

func (c *column) commonDecimal(field []byte, form Form) (types.Decimal, bool) {
	coefficient, scale, ok := c.scanNumber(field, form)
	exact := types.DecimalFromInt(coefficient)
	exact.Scale = int64(scale)
	fitted, err := exact.Fit(c.Type)
	return fitted, ok && err == nil
}
