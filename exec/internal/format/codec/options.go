// Package codec gives connectors the text formats, JSON and CSV, behind one set of options.
package codec

import (
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

// A Format is a value of the option format.
type Format string

// The formats of this package.
const (
	JSON Format = "json"
	CSV  Format = "csv"
)

var (
	csvKeys    = []string{"delimiter", "csv.field-delimiter", "quote", "csv.quote-character", "null", "csv.null-literal", "ragged_rows", "header"}
	dateOrders = map[string]format.DateOrder{"dmy": format.DayFirst, "mdy": format.MonthFirst}
	epochUnits = map[string]time.Duration{
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}
)

// Options say how records spell their values.
type Options struct {
	// Encoding is a name from the WHATWG Encoding Standard, or empty for UTF-8.
	Encoding string
	Spelling format.Spelling
	CSV      csv.Options
}

// ReadOptions reads all options of the text formats but header, which only files have.
// It refuses those of CSV unless mayBeCSV.
func ReadOptions(o *option.Set, mayBeCSV bool) Options {
	for _, key := range csvKeys {
		if _, given := o.Values[key]; given && !mayBeCSV && o.Has(key) {
			o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" applies only to format csv`, key))
		}
	}
	return Options{Encoding: Encoding(o), Spelling: spelling(o), CSV: csvOptions(o)}
}

// Encoding returns the standard name of the option encoding, or "" for UTF-8.
func Encoding(o *option.Set) string {
	label := o.Text("encoding", "utf-8")
	if page, ok := strings.CutPrefix(strings.ToLower(label), "win"); ok && len(page) <= len("1252") {
		label = "windows-" + page // This is how PostgreSQL spells them.
	}
	charset, err := htmlindex.Get(label)
	name := ""
	if err == nil {
		name, err = htmlindex.Name(charset)
	}
	if err != nil || name == "replacement" {
		o.Invalid("encoding", "Use a name such as utf-8, windows-1252, iso-8859-2, utf-16le, shift_jis or gbk.")
	}
	if name == "utf-8" {
		return ""
	}
	return name
}

func spelling(o *option.Set) format.Spelling {
	s := format.Spelling{
		DateOrder:    dateOrders[o.Choice("date_order", "dmy", "mdy")],
		EpochUnit:    epochUnits[o.Choice("epoch_unit", "seconds", "milliseconds", "microseconds", "nanoseconds")],
		DecimalComma: o.Text("decimal_separator", ".") == ",",
		Thousands:    o.Text("thousands_separator", ""),
	}
	point := o.Text("decimal_separator", ".")
	if point != "." && point != "," {
		o.Invalid("decimal_separator", "It must be '.' or ','.")
	}
	if len(s.Thousands) > 1 || !strings.Contains(",.' ", s.Thousands) || s.Thousands == point {
		o.Invalid("thousands_separator", "It must be a comma, a period, an apostrophe or a space, and differ from decimal_separator.")
	}
	return s
}

func csvOptions(o *option.Set) csv.Options {
	delimiter, null := o.Spelled("delimiter", "csv.field-delimiter"), o.Spelled("null", "csv.null-literal")
	c := csv.Options{
		Delimiter: character(o, delimiter, ""),
		Quote:     character(o, o.Spelled("quote", "csv.quote-character"), `"`),
		Null:      o.Text(null, ""),
		Ragged:    o.Flag("ragged_rows", false),
	}
	if o.Has(delimiter) && (c.Delimiter == 0 || c.Delimiter == c.Quote) {
		o.Invalid(delimiter, "It must be one character, and differ from quote.")
	}
	if strings.ContainsAny(c.Null, string([]byte{'\n', '\r', c.Delimiter, c.Quote})) {
		o.Invalid(null, "It must hold no delimiter, quote or line end.")
	}
	return c
}

// character returns 0 for an empty value.
func character(o *option.Set, key, fallback string) byte {
	switch value := o.Text(key, fallback); {
	case value == "":
		return 0
	case value == `\t` || strings.EqualFold(value, "tab"):
		return '\t'
	case len(value) > 1 || value[0] >= utf8.RuneSelf || value[0] == '\n' || value[0] == '\r':
		o.Invalid(key, `It must be one ASCII character other than a line end. Write a tab as '\t'.`)
		return 0
	default:
		return value[0]
	}
}
