package datagen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Field says how to make one column. The first of Sequence, Values, Ranged and Length that is set decides.
// With none, a time follows the clock, a date is within the last year, and a text is a word.
type Field struct {
	Column catalog.Column
	// Sequence counts up from Start, in a column of numbers or text.
	Sequence bool
	Start    int64
	Values   []types.Value
	// Ranged picks from Min to Max: integers, times and dates by Int, and floats by Float.
	// Numerics are picked by Int as a coefficient of Scale, and intervals by Int as microseconds.
	Ranged   bool
	Min, Max types.Value
	Scale    int64
	// Length is the number of letters in a text.
	Length int
	// MaxPast is how many microseconds a time may lie behind the clock.
	MaxPast  int64
	NullRate float64
}

var words = []string{
	"alder", "aspen", "beech", "birch", "cedar", "cherry", "elm", "fir", "hazel", "holly",
	"juniper", "larch", "linden", "maple", "oak", "pine", "poplar", "rowan", "spruce", "willow",
}

// width returns about how many bytes a value takes.
func (f *Field) width() int {
	width := 8 + f.Length
	for _, value := range f.Values {
		width = max(width, len(value.Text))
	}
	return width
}

// A dice is the random numbers of one value. Its arithmetic is part of the stored format,
// so it uses only the generator, which is specified, and none of the library's distributions.
type dice struct{ rand.PCG }

// upTo returns a number from 0 to most.
func (d *dice) upTo(most uint64) uint64 {
	if most == math.MaxUint64 {
		return d.Uint64()
	}
	return d.Uint64() % (most + 1)
}

func (d *dice) fraction() float64 { return float64(d.Uint64()>>11) / (1 << 53) }

func (f *Field) fill(out *batch.Vector, rows []int64, seed int64, timeOf func(row int64) int64) error {
	// Multiplying spreads neighbouring rows over the generator's states.
	const spread = 0x9E3779B97F4A7C15
	key := xxh3.HashStringSeed(f.Column.Name, uint64(seed))
	var d dice
	for _, row := range rows {
		d.Seed(key^uint64(row)*spread, key+uint64(row))
		switch {
		case f.NullRate > 0 && d.fraction() < f.NullRate:
			out.AppendNull()
		case f.Sequence:
			value, err := f.Nth(row)
			if err != nil {
				return err
			}
			out.AppendValue(value)
		case len(f.Values) > 0:
			out.AppendValue(f.Values[d.upTo(uint64(len(f.Values)-1))])
		case f.Ranged:
			out.AppendValue(f.between(&d))
		case f.Length > 0:
			for range f.Length {
				out.Data = append(out.Data, 'a'+byte(d.upTo('z'-'a')))
			}
			out.EndBytes()
		default:
			out.AppendValue(f.plausible(&d, f.Column.Type, timeOf(row)))
		}
	}
	return nil
}

// Nth returns a row's value in a sequence, or an error if the column cannot hold it.
func (f *Field) Nth(row int64) (types.Value, error) {
	t, n := f.Column.Type, f.Start+row
	if t.Layout() == types.IntLayout && n >= f.Start && n>>(t.Kind.Bits()-1) == n>>63 {
		return types.Value{Int: n}, nil
	}
	value, err := types.Parse(t, strconv.FormatInt(n, 10))
	if err != nil || n < f.Start {
		return value, sql.Errorf(sql.NumericValueOutOfRange, "the sequence of column %q does not fit type %s at row %d", f.Column.Name, t, row+1).
			WithHint("Declare a wider type, or end the sequence sooner with number-of-rows.")
	}
	return value, nil
}

func (f *Field) between(d *dice) types.Value {
	t := f.Column.Type
	if t.Layout() == types.FloatLayout {
		share := d.fraction()
		// The conversions keep a processor from fusing the operations, which would round differently.
		value := min(max(float64(f.Min.Float*(1-share))+float64(f.Max.Float*share), f.Min.Float), f.Max.Float)
		if t.Kind == types.Float4 {
			value = float64(float32(value))
		}
		return types.Value{Float: value}
	}
	n := f.Min.Int + int64(d.upTo(uint64(f.Max.Int-f.Min.Int)))
	switch t.Kind {
	case types.Numeric:
		value := types.DecimalFromInt(n)
		value.Scale = f.Scale
		return types.Value{Decimal: value}
	case types.Interval:
		if f.Min.Int%types.MicrosPerSecond == 0 && f.Max.Int-f.Min.Int >= types.MicrosPerMinute {
			n -= (n - f.Min.Int) % types.MicrosPerSecond
		}
		return types.Value{Span: types.SpanBetween(0, n)}
	case types.Timestamp, types.Timestamptz, types.Time:
		return types.Value{Int: truncated(t, n)}
	default:
		return types.Value{Int: n}
	}
}

func (f *Field) plausible(d *dice, t types.Type, now int64) types.Value {
	switch t.Kind {
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Interval:
		// Only the parts of arrays and rows come here. A number too great for its type is zero.
		value, _ := types.Parse(t, strconv.FormatUint(d.upTo(1000), 10))
		return value
	case types.Time:
		return types.Value{Int: int64(d.upTo(types.MicrosPerDay/types.MicrosPerSecond-1)) * types.MicrosPerSecond}
	case types.UUID:
		return types.UUIDFromBits(d.Uint64(), d.Uint64())
	case types.JSONB:
		value, _ := types.Parse(t, fmt.Sprintf(`{"name": %q, "size": %d}`, words[d.upTo(uint64(len(words)-1))], d.upTo(1000)))
		return value
	case types.Array, types.Row:
		return f.nested(d, t, now)
	case types.Bool:
		return types.Value{Bool: d.upTo(1) == 1}
	case types.Date:
		today, _ := types.SplitTimestamp(now)
		return types.Value{Int: today - int64(d.upTo(364))}
	case types.Timestamp, types.Timestamptz:
		return types.Value{Int: truncated(t, max(now-int64(d.upTo(uint64(f.MaxPast))), types.MinTimestamp))}
	default:
		word := words[d.upTo(uint64(len(words)-1))]
		if t.Limited {
			word = word[:min(len(word), t.Precision)]
		}
		return types.Value{Text: word}
	}
}

// nested makes a row, or an array of up to three elements.
func (f *Field) nested(d *dice, t types.Type, now int64) types.Value {
	parts := t.Fields()
	if t.Kind == types.Array {
		parts = slices.Repeat([]types.Field{{Type: t.Elem()}}, int(d.upTo(3)))
	}
	var encoded []byte
	for _, part := range parts {
		encoded = types.AppendElement(encoded, part.Type, f.plausible(d, part.Type, now))
	}
	return types.Value{Text: string(encoded)}
}

// truncated fits a time to the column's precision without moving it into the future.
func truncated(t types.Type, micros int64) int64 {
	if !t.Limited {
		return micros
	}
	unit := types.MicrosPerSecond / int64(math.Pow10(t.Precision))
	return micros - (micros-types.MinTimestamp)%unit
}
