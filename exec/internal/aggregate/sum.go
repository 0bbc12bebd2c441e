package aggregate

import (
	"math/big"
	"math/bits"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// Every sum's first word counts its values, because the sum of none is NULL, not 0.
const valuesWord = 0

// intSum is sum or avg of integers. The total follows the count, in two words.
type intSum struct{ mean bool }

func (intSum) size() int { return 3 }

func (intSum) add(in input) {
	for row, value := range in.arg.Ints {
		words, weight := in.words(row)[:3], in.weights[row]
		hi, lo := product(value, weight)
		var carry uint64
		words[valuesWord] += uint64(weight)
		words[1], carry = bits.Add64(words[1], lo, 0)
		words[2] += hi + carry
	}
}

func (intSum) merge(into, from []uint64) {
	into[valuesWord] += from[valuesWord]
	wide(into[1:]).add(from[1:])
}

func (s intSum) result(_ state.ID, words []uint64, out *batch.Vector) error {
	values, total := int64(words[valuesWord]), wide(words[1:])
	if values == 0 {
		out.AppendNull()
		return nil
	}
	if out.Type.Kind == types.Numeric {
		return appendDecimal(out, total, 0, values, s.mean)
	}
	small, fits := total.small()
	if !fits {
		return sql.Errorf(sql.NumericValueOutOfRange, "bigint out of range")
	}
	out.Ints = append(out.Ints, small)
	return nil
}

func appendDecimal(out *batch.Vector, total wide, scale, values int64, mean bool) error {
	small, fits := total.small()
	if !fits {
		return appendBigDecimal(out, total.big(), scale, values, mean)
	}
	result := types.DecimalFromInt(small)
	result.Scale = scale
	if mean {
		var err error
		if result, err = result.Div(types.DecimalFromInt(values)); err != nil {
			return err
		}
	}
	out.Decimals = append(out.Decimals, result)
	return nil
}

func appendBigDecimal(out *batch.Vector, total *big.Int, scale, values int64, mean bool) error {
	result, err := types.DecimalFromBig(total, scale)
	if mean {
		result, err = types.DivideBig(total, scale, values)
	}
	if err == nil {
		out.Decimals = append(out.Decimals, result)
	}
	return err
}

// decimalSum is sum or avg of numerics. The total is kept at the greatest scale seen.
type decimalSum struct {
	mean bool
	// countsScales adds a count for each scale, so that deleting 0.001 takes the result back to fewer places.
	countsScales bool
}

const (
	scaleWord = 1
	totalWord = 2
	// totalWords holds 38 digits on each side of the point, times 2^63 rows.
	totalWords      = 5
	scaleCountsWord = totalWord + totalWords
)

func (s decimalSum) size() int {
	if s.countsScales {
		return scaleCountsWord + types.MaxDigits + 1
	}
	return scaleCountsWord
}

func (s decimalSum) add(in input) {
	var term [totalWords]uint64
	for row, value := range in.arg.Decimals {
		weight := in.weights[row]
		if weight == 0 {
			continue
		}
		words := in.words(row)
		words[valuesWord] += uint64(weight)
		if s.countsScales {
			words[scaleCountsWord+value.Scale] += uint64(weight)
		}
		wide(term[:]).set(value.Hi, value.Lo)
		if weight != 1 {
			wide(term[:]).multiply(weight)
		}
		addAtScale(words[scaleWord:scaleCountsWord], term[:], uint64(value.Scale))
	}
}

// addAtScale adds to a scale and the total that follows it. It may change term.
func addAtScale(scaled []uint64, term wide, scale uint64) {
	total := wide(scaled[1:])
	if scale > scaled[0] {
		total.multiplyByPowerOfTen(scale - scaled[0])
		scaled[0] = scale
	}
	term.multiplyByPowerOfTen(scaled[0] - scale)
	total.add(term)
}

func (decimalSum) merge(into, from []uint64) {
	into[valuesWord] += from[valuesWord]
	addAtScale(into[scaleWord:scaleCountsWord], from[totalWord:scaleCountsWord], from[scaleWord])
	addCounts(into[scaleCountsWord:], from[scaleCountsWord:])
}

func (s decimalSum) result(_ state.ID, words []uint64, out *batch.Vector) error {
	values, total, scale := int64(words[valuesWord]), wide(words[totalWord:scaleCountsWord]), int64(words[scaleWord])
	if values == 0 {
		out.AppendNull()
		return nil
	}
	shown := s.shownScale(words)
	if shown == scale {
		return appendDecimal(out, total, scale, values, s.mean)
	}
	excess := shifted(big.NewInt(1), scale-shown)
	return appendBigDecimal(out, new(big.Int).Quo(total.big(), excess), shown, values, s.mean)
}

// shownScale returns the greatest scale among the values that are left.
func (s decimalSum) shownScale(words []uint64) int64 {
	scale := int64(words[scaleWord])
	for s.countsScales && scale > 0 && words[scaleCountsWord+scale] == 0 {
		scale--
	}
	return scale
}

// spanSum is sum or avg of intervals. Months, days and microseconds follow the count, in two words each.
type spanSum struct{ mean bool }

func (spanSum) size() int { return 7 }

func spanField(words []uint64, field int) wide { return words[1+2*field:][:2] }

func (spanSum) add(in input) {
	for row, value := range in.arg.Spans {
		words, weight := in.words(row), in.weights[row]
		words[valuesWord] += uint64(weight)
		for field, n := range [...]int64{int64(value.Months), int64(value.Days), value.Micros} {
			hi, lo := product(n, weight)
			spanField(words, field).add(wide{lo, hi})
		}
	}
}

func (spanSum) merge(into, from []uint64) {
	into[valuesWord] += from[valuesWord]
	for field := range 3 {
		spanField(into, field).add(spanField(from, field))
	}
}

func (s spanSum) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if words[valuesWord] == 0 {
		out.AppendNull()
		return nil
	}
	months, monthsFit := spanField(words, 0).small()
	days, daysFit := spanField(words, 1).small()
	micros, microsFit := spanField(words, 2).small()
	total := types.Span{Months: int32(months), Days: int32(days), Micros: micros}
	if !monthsFit || !daysFit || !microsFit || int64(total.Months) != months || int64(total.Days) != days {
		return sql.Errorf(sql.DatetimeFieldOverflow, "interval out of range")
	}
	if s.mean {
		var err error
		if total, err = total.Div(float64(words[valuesWord])); err != nil {
			return err
		}
	}
	out.Spans = append(out.Spans, total)
	return nil
}
