package format

import (
	"encoding/binary"
	"math"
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
}

func newColumn(c *catalog.Column, spelling Spelling) column {
	return column{Column: c, vector: batch.NewVector(c.Type), point: spelling.point(), clock: newClock(c.Type)}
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
	base, values := unsafe.Pointer(&data[0]), c.vector.Ints
	greatest := int64(math.MaxInt64) >> (64 - c.Type.Kind.Bits())
	for _, cell := range cells {
		value, ok := int64(0), false
		if size := int(cell.To - cell.From); uint(size-1) < 8 {
			value, ok = leadingDigits(Word(base, int(cell.From)), size)
		}
		if !ok {
			var scale int
			value, scale, ok = scanNumber(data[cell.From:cell.To], '.')
			ok = ok && scale == 0 && value >= -greatest
		}
		if !ok || value > greatest || !cell.literal() {
			break
		}
		values = append(values, value)
	}
	taken := len(values) - len(c.vector.Ints)
	c.vector.Ints = values
	return taken
}

func (c *column) appendTimestamps(data []byte, cells []Cell) int {
	values := c.vector.Ints
	for _, cell := range cells {
		value, ok := c.clock.read(data[cell.From:cell.To])
		if !ok || !cell.literal() {
			break
		}
		values = append(values, value)
	}
	taken := len(values) - len(c.vector.Ints)
	c.vector.Ints = values
	return taken
}

func (c *column) appendTexts(data []byte, cells []Cell) int {
	longest := int32(math.MaxInt32)
	if c.Type.Limited {
		longest = int32(c.Type.Precision)
	}
	text, offsets := c.vector.Data, c.vector.Offsets
	for _, cell := range cells {
		if cell.Form-Plain > Number-Plain || cell.To-cell.From > longest {
			break
		}
		text = append(text, data[cell.From:cell.To]...)
		offsets = append(offsets, int32(len(text)))
	}
	taken := len(offsets) - len(c.vector.Offsets)
	c.vector.Data, c.vector.Offsets = text, offsets
	return taken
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
