package eval

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A numberPattern is a pattern of to_char for numbers.
type numberPattern struct {
	// tokens have the keywords 9, 0, the point and the comma.
	tokens []token
	// whole and places count the digits before and after the point.
	whole, places int
	// firstZero is the first whole digit that is always shown, or -1. keptPlaces are shown even with FM.
	firstZero, keptPlaces     int
	hasPoint, compact, signed bool
	// looseComma reports a comma that no whole digit follows.
	looseComma bool
}

var numberKeywords = strings.Fields("9 0 . , D G FM EEEE MI PL PR RN SG SP TH B C L S V")

func parseNumberPattern(pattern string) (*numberPattern, error) {
	p := &numberPattern{firstZero: -1}
	for rest := pattern; rest != ""; {
		var t token
		if t.text, rest = cutKeyword(rest, numberKeywords...); t.text == "" {
			t.text, _, rest = cutLiteral(rest)
			p.tokens = append(p.tokens, t)
		} else if err := p.add(strings.ToUpper(t.text)); err != nil {
			return nil, err
		}
	}
	if pattern != "" && (p.whole == 0 || p.hasPoint && p.places == 0 || p.looseComma) {
		return nil, sql.Unsupported("the pattern " + strconv.Quote(pattern) + " in to_char").
			WithHint("Put a digit on each side of the point, and commas only before a digit of the whole part.")
	}
	return p, nil
}

func (p *numberPattern) add(keyword string) error {
	switch keyword {
	case "FM":
		p.compact = true
		return nil
	case "9", "0":
		p.addDigit(keyword == "0")
	case ",", "G":
		keyword, p.looseComma = ",", true
	case ".", "D":
		if p.hasPoint {
			return sql.Errorf(sql.SyntaxError, "multiple decimal points")
		}
		keyword, p.hasPoint = ".", true
	default:
		if keyword != "S" || p.whole > 0 || p.hasPoint || p.signed {
			return unsupportedPattern(keyword, "to_char")
		}
		p.signed = true
		return nil
	}
	p.tokens = append(p.tokens, token{keyword: keyword})
	return nil
}

func (p *numberPattern) addDigit(always bool) {
	if p.hasPoint {
		if p.places++; always {
			p.keptPlaces = p.places
		}
		return
	}
	if always && p.firstZero < 0 {
		p.firstZero = p.whole
	}
	p.whole, p.looseComma = p.whole+1, false
}

// digits returns a character for each digit of the pattern and for its point. One that is not shown is a space.
func (p *numberPattern) digits(dst []byte, whole, fraction string) []byte {
	if len(whole) > p.whole {
		whole, fraction = strings.Repeat("#", p.whole), strings.Repeat("#", p.places)
	}
	if p.compact {
		fraction = fraction[:max(len(strings.TrimRight(fraction, "0")), p.keptPlaces)]
	}
	if whole == "0" && fraction != "" && p.firstZero < 0 {
		whole = ""
	}
	for i := range p.whole - len(whole) {
		dst = append(dst, " 0"[boolToInt(p.firstZero >= 0 && i >= p.firstZero)])
	}
	dst = append(append(append(dst, whole...), '.'), fraction...)
	return append(dst, strings.Repeat(" ", p.places-len(fraction))...)
}

// appendNumber puts the sign just before the first digit that is shown, and a comma only after one.
func (p *numberPattern) appendNumber(dst, digits []byte, negative bool) []byte {
	blank := " "
	if p.compact {
		blank = ""
	}
	sign, afterDigit := blank, false
	if negative || p.signed {
		sign = [...]string{"+", "-"}[boolToInt(negative)]
	}
	for _, t := range p.tokens {
		switch {
		case t.keyword == "":
			dst = append(dst, t.text...)
		case t.keyword == "," && afterDigit:
			dst = append(dst, ',')
		case t.keyword == ",":
			dst = append(dst, blank...)
		case digits[0] == ' ':
			dst, digits, afterDigit = append(dst, blank...), digits[1:], false
		default:
			dst, sign = append(append(dst, sign...), digits[0]), ""
			digits, afterDigit = digits[1:], digits[0] != '.'
		}
	}
	return dst
}

func printNumber(arg argument) kernel {
	parse := remember(parseNumberPattern)
	var rounded, digits []byte
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		p, err := parse(c.args[1].texts[row])
		if err != nil || len(p.tokens) == 0 {
			return dst, err
		}
		if rounded, err = appendRounded(rounded[:0], arg.Kind, arg.at(c, row), p.places); err != nil {
			return nil, err
		}
		number, negative := strings.CutPrefix(view(rounded), "-")
		whole, fraction, _ := strings.Cut(number, ".")
		digits = p.digits(digits[:0], whole, fraction)
		return p.appendNumber(dst, digits, negative), nil
	})
}

// appendRounded appends a number with exactly that many decimal places.
func appendRounded(dst []byte, k types.Kind, v types.Value, places int) ([]byte, error) {
	switch k {
	case types.Float4, types.Float8:
		dst = strconv.AppendFloat(dst, v.Float, 'f', places, 64)
		if !isFinite(v.Float) || places > 0 && len(strings.TrimPrefix(view(dst), "-"))-1 > floatDigits(k) {
			return nil, sql.Unsupported("to_char of a float that is not finite, or with more digits than its type holds,").WithHint("Cast it to numeric.")
		}
		return dst, nil
	case types.Int4, types.Int8:
		v.Decimal = types.DecimalFromInt(v.Int)
	}
	d, err := v.Decimal.Round(min(int64(places), v.Decimal.Scale))
	dst = types.AppendText(dst, types.Of(types.Numeric), types.Value{Decimal: d})
	if d.Scale == 0 {
		dst = append(dst, '.')
	}
	return append(dst, strings.Repeat("0", places-int(d.Scale))...), err
}
