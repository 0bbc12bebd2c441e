package format

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A DateOrder says how to read 03/04/2026.
type DateOrder uint8

// Without a DateOrder, a date that starts with neither its year nor a name is refused.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// A Spelling settles what a value's text leaves ambiguous. The zero Spelling refuses such text.
type Spelling struct {
	DateOrder    DateOrder
	DecimalComma bool
	// Thousands separates groups of three digits.
	Thousands string
	// EpochUnit is the unit of a time that is written as a number.
	EpochUnit time.Duration
}

const (
	// maxShownBytes is how much of a value a message repeats.
	maxShownBytes = 100
	minusSign     = "\u2212"
)

var (
	yearLastDate = regexp.MustCompile(`^\s*(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b,?`)
	// These are a fraction after a comma, as logs have, and a zone's name after its offset, as Java writes.
	commaFraction   = regexp.MustCompile(`(:\d\d:\d\d),(\d)`)
	zoneAfterOffset = regexp.MustCompile(`(Z|[-+]\d\d:\d\d)\[[\w/+-]+\]\s*$`)
	separatedDigits = regexp.MustCompile(`^\s*[-+]?\d+([,.' \x{A0}\x{202F}]\d+)+\s*$`)
	// typography undoes the spaces that do not break and the minus sign that spreadsheets write in some languages.
	typography = strings.NewReplacer("\u00A0", " ", "\u202F", " ", minusSign, "-")
)

func (s Spelling) point() byte {
	if s.DecimalComma {
		return ','
	}
	return '.'
}

// parse reads any field that is not NULL. Only a text value refers to text.
func (s Spelling) parse(c *catalog.Column, text string, form Form) (value types.Value, _ *sql.Error) {
	var err error
	switch c.Type.Kind {
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric:
		value, err = s.parseNumber(c.Type, text, form)
	case types.Date, types.Timestamp, types.Timestamptz:
		value, err = s.parseTime(c.Type, text, form)
	default:
		value, err = types.Parse(c.Type, text)
	}
	if err != nil {
		return value, explain(sql.AsError(err), c, text)
	}
	return value, nil
}

// explain adds the column, the value and a remedy to err, where it lacks them.
func explain(err *sql.Error, c *catalog.Column, text string) *sql.Error {
	if !strings.Contains(err.Message, `"`) || strings.HasSuffix(err.Message, "0x00") || !utf8.ValidString(text) {
		err.Message += " in " + shown(text)
	}
	err.Message = `column "` + c.Name + `": ` + err.Message
	if !utf8.ValidString(text) {
		err.Message += "; a file that is not UTF-8 needs the option encoding"
		err.Hint = "Name the file's encoding, as in encoding = 'windows-1252'."
	}
	err.Hint = cmp.Or(err.Hint, "Correct the value, or declare the column with a type that can hold it. If it means NULL in a CSV file, name it in the option null.")
	return err
}

func shown(text string) string { return `"` + Printable(text, maxShownBytes) + `"` }

func (s Spelling) parseNumber(t types.Type, text string, form Form) (types.Value, error) {
	plain, ok := text, true
	if form != Number && (s.DecimalComma || s.Thousands != "" || strings.Contains(text, minusSign)) {
		plain, ok = s.withoutSeparators(text)
	}
	value, err := types.Parse(t, plain)
	switch {
	case err == nil && ok:
		return value, nil
	case ok && sql.AsError(err).Code != sql.InvalidTextRepresentation:
		return value, err
	case ok && t.Layout() == types.IntLayout && (form == Number || !mayBeThousands(plain)):
		if number, notNumber := types.Parse(types.Of(types.Numeric), plain); notNumber == nil {
			if number.Decimal.Normalize().Scale > 0 {
				return value, err
			}
			return types.Parse(t, number.Decimal.Trunc(0).String()) // 12.0 and 1e3 are whole numbers.
		}
	}
	if !ok || separatedDigits.MatchString(text) {
		return value, sql.Errorf(sql.InvalidTextRepresentation,
			"the number %s cannot be read without the right options decimal_separator and thousands_separator", shown(text)).
			WithHint("For 1.234,5 set decimal_separator = ',' and thousands_separator = '.'. For 1,234.5 set thousands_separator = ','.")
	}
	return value, err
}

// mayBeThousands reports whether a whole number's fraction could be a group of digits, as in 1.000.
func mayBeThousands(number string) bool {
	_, fraction, _ := strings.Cut(strings.TrimSpace(number), ".")
	return len(fraction) == 3
}

// withoutSeparators rewrites a number as SQL spells it, unless its separators are out of place.
func (s Spelling) withoutSeparators(text string) (string, bool) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimSpace(typography.Replace(text)), string(s.point()))
	if s.Thousands != "" && strings.Contains(whole, s.Thousands) {
		groups := strings.Split(whole, s.Thousands)
		for i, group := range groups {
			if digits := len(strings.TrimLeft(group, "+-")); digits != 3 && (i > 0 || digits == 0 || digits > 3) {
				return text, false
			}
		}
		whole = strings.Join(groups, "")
	}
	if hasPoint {
		return whole + "." + fraction, true
	}
	return whole, !strings.Contains(whole, ".")
}

func (s Spelling) parseTime(t types.Type, text string, form Form) (types.Value, error) {
	if t.Kind == types.Timestamp {
		t.Kind = types.Timestamptz // It applies an offset where timestamp would drop it.
	}
	count, isNumber := types.Value{}, false
	if len(text) < dateBytes || text[4] != '-' {
		var err error
		count, err = types.Parse(types.Of(types.Numeric), text)
		isNumber = err == nil
	}
	if isNumber && s.EpochUnit != 0 {
		return s.sinceEpoch(t, count.Decimal)
	}
	value, err := types.Parse(t, text)
	if isNumber && (err != nil || form == Number && t.Kind != types.Date) {
		return value, sql.Errorf(sql.InvalidDatetimeFormat, "the time %s is ambiguous without the option epoch_unit", shown(text)).
			WithHint("For a time since 1970, set epoch_unit to 'seconds', 'milliseconds', 'microseconds' or 'nanoseconds'. " +
				"For a spreadsheet's day number, format the cells as dates and save the file again.")
	}
	if err == nil {
		return value, nil
	}
	plain := zoneAfterOffset.ReplaceAllString(commaFraction.ReplaceAllString(text, "$1.$2"), "$1")
	if value, plainErr := types.Parse(t, plain); plainErr == nil {
		return value, nil
	}
	date := yearLastDate.FindStringSubmatch(plain)
	if date == nil {
		return value, sql.Errorf(sql.AsError(err).Code, "invalid date or time %s", shown(text)).
			WithHint("Write it as 2026-03-04 05:06:07, with a year from 0001 to 9999, or declare the column as text.")
	}
	day, month, year, rest := date[1], date[2], date[3], plain[len(date[0]):]
	// A year of two digits lies from 1970 to 2069, as in PostgreSQL.
	if len(year) == 2 && year < "70" {
		year = "20" + year
	} else if len(year) == 2 {
		year = "19" + year
	}
	switch s.DateOrder {
	case MonthFirst:
		day, month = month, day
	case DayFirst:
	default:
		return value, sql.Errorf(sql.InvalidDatetimeFormat, "the date %s is ambiguous without the option date_order", shown(text)).
			WithHint("Set date_order = 'dmy' if the day comes first, or 'mdy' if the month does.")
	}
	if value, err = types.Parse(t, year+"-"+month+"-"+day+rest); err != nil {
		return value, sql.Errorf(sql.AsError(err).Code, "invalid date or time %s", shown(text)).
			WithHint("Correct the value, or the option date_order.")
	}
	return value, nil
}

func (s Spelling) sinceEpoch(t types.Type, count types.Decimal) (types.Value, error) {
	microsPerUnit := types.DecimalFromInt(s.EpochUnit.Nanoseconds())
	microsPerUnit.Scale = 3
	exact, err := count.Mul(microsPerUnit)
	if err == nil {
		exact, err = exact.Round(0)
	}
	micros, fits := exact.Coefficient64()
	if err == nil && fits {
		micros, err = types.FitTimestamp(t, micros)
	}
	if err != nil || !fits {
		return types.Value{}, sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range").
			WithHint("Correct the value, or the option epoch_unit.")
	}
	if t.Kind == types.Date {
		micros, _ = types.SplitTimestamp(micros)
	}
	return types.Value{Int: micros}, nil
}
