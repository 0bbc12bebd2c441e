package types_test

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

func randomDecimal(random *rand.Rand) types.Decimal {
	// Runs of nines and zeros are what make carries and exact results.
	alphabet := []string{"0123456789", "09", "9", "05"}[random.IntN(4)]
	digits := []byte{"+-"[random.IntN(2)], '0'}
	for range random.IntN(1 + random.IntN(2)*19 + 19) {
		digits = append(digits, alphabet[random.IntN(len(alphabet))])
	}
	coefficient, _ := new(big.Int).SetString(string(digits), 10)
	d, _ := types.DecimalFromBig(coefficient, random.Int64N(1+random.Int64N(types.MaxDigits+1)))
	return d
}

func exactly(d types.Decimal) *big.Rat {
	r, _ := new(big.Rat).SetString(d.String())
	return r
}

// atScale returns r as PostgreSQL prints it at a scale, and whether that has few enough digits.
func atScale(r *big.Rat, scale int64) (string, bool) {
	text := r.FloatString(int(scale))
	digits := strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")
	if digits == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return text, len(digits) <= types.MaxDigits && scale <= types.MaxDigits
}

// exactText returns r at the greatest scale up to the given one that holds it exactly, or "overflow".
func exactText(r *big.Rat, scale int64) string {
	needed, _ := r.FloatPrec()
	for ; scale >= int64(needed); scale-- {
		if text, fits := atScale(r, scale); fits {
			return text
		}
	}
	return "overflow"
}

func shown(d types.Decimal, err error) string {
	if err != nil {
		return "overflow"
	}
	return d.String()
}

func TestDecimalAgainstBig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		a, b := randomDecimal(random), randomDecimal(random)
		x, y, scale := exactly(a), exactly(b), max(a.Scale, b.Scale)
		check := func(operation, got, want string) {
			if got != want {
				t.Fatalf("%s %s %s = %s, want %s", a, operation, b, got, want)
			}
		}
		if a.Cmp(b) != x.Cmp(y) || a.Sign() != x.Sign() {
			t.Fatalf("%s and %s are misordered", a, b)
		}
		check("+", shown(a.Add(b)), exactText(new(big.Rat).Add(x, y), scale))
		check("-", shown(a.Sub(b)), exactText(new(big.Rat).Sub(x, y), scale))
		check("*", shown(a.Mul(b)), exactText(new(big.Rat).Mul(x, y), a.Scale+b.Scale))
		needed, _ := x.FloatPrec()
		check("normalized", a.Normalize().String(), exactText(x, int64(needed)))

		want, fits := atScale(x, b.Scale)
		if !fits {
			want = "overflow"
		}
		limited := types.Type{Kind: types.Numeric, Limited: true, Precision: types.MaxDigits, Scale: int(b.Scale)}
		check("fitted to the scale of", shown(a.Fit(limited)), want)
		parsed, err := types.Parse(limited, a.String())
		check("parsed at the scale of", shown(parsed.Decimal, err), want)
		if b.Sign() == 0 {
			continue
		}

		quotient := new(big.Rat).Quo(x, y)
		got, err := a.Div(b)
		if want, fits = atScale(quotient, got.Scale); !fits {
			want = "overflow"
		}
		check("/", shown(got, err), want)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
		check("%", shown(a.Mod(b)), exactText(whole.Sub(x, whole.Mul(whole, y)), scale))
		count := 1 + random.Int64N(100000)
		check("averaged, not using", shown(types.DivideBig(a.Big(), a.Scale, count)), shown(a.Div(types.DecimalFromInt(count))))
	}
}

func TestDecimalScales(t *testing.T) {
	decimal := func(text string) types.Decimal {
		v, _ := types.Parse(types.Of(types.Numeric), text)
		return v.Decimal
	}
	wideSum, _ := new(big.Int).SetString("2"+strings.Repeat("0", 39), 10)
	for want, got := range map[string]string{
		"0.33333333333333333333":      shown(decimal("1").Div(decimal("3"))),
		"21.2500000000000000":         shown(decimal("42.50").Div(decimal("2"))),
		"33333.333333333333":          shown(decimal("100000").Div(decimal("3"))),
		"-1300":                       shown(decimal("-1250.1").Round(-2)),
		"1.500":                       shown(decimal("1.5").Round(3)),
		"-1.9":                        decimal("-1.99").Trunc(1).String(),
		"overflow":                    shown(decimal(strings.Repeat("9", 38)).Round(-1)),
		"2" + strings.Repeat("0", 36): shown(types.DivideBig(wideSum, 0, 1000)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
