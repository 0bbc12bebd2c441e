package connector

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/datagen"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// defaultSpread is how far apart the least and greatest numbers are, unless both are given.
	defaultSpread = 1000
	// defaultScale is for a numeric with no scale of its own.
	defaultScale = 2
	longestText  = 1 << 20
)

// fieldOptions reads the datagen options of one column.
type fieldOptions struct {
	*option.Set
	column catalog.Column
	prefix string
	// used holds the keys that have had an effect.
	used map[string]bool
}

var fieldOptionNames = []string{"kind", "start", "end", "values", "min", "max", "length", "max-past", "null-rate"}

func newFieldOptions(o *option.Set, column catalog.Column) *fieldOptions {
	return &fieldOptions{Set: o, column: column, prefix: option.FieldPrefix + strings.ToLower(column.Name) + ".", used: map[string]bool{}}
}

func (f *fieldOptions) given(name string) bool { return f.Has(spelled(f.Set, f.prefix, name)) }

// use returns the key of an option that is about to be read.
func (f *fieldOptions) use(name string) string {
	f.used[name] = true
	return spelled(f.Set, f.prefix, name)
}

// field also returns the number of rows after which its sequence ends.
func (f *fieldOptions) field(inKey bool) (_ datagen.Field, rows int64) {
	field, t := datagen.Field{Column: f.column}, f.column.Type
	isTime := t.Kind == types.Timestamp || t.Kind == types.Timestamptz
	spelt := t.IsText() || t.Kind == types.Bytea
	counts := spelt || slices.Contains([]types.Kind{types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}, t.Kind)
	shaped := f.given("values") || f.given("min") || f.given("max") || f.given("length")
	kind := f.Choice(f.use("kind"), "random", "sequence")
	rows = datagen.Endless
	switch {
	case kind == "sequence" && !counts:
		f.Invalid(f.use("kind"), "A sequence needs a column of numbers or text.")
	case kind == "sequence" || kind == "" && counts && !shaped && (inKey || f.given("start") || f.given("end")):
		rows = f.sequence(&field)
	case f.given("values"):
		f.list(&field)
	case spelt:
		longest := int64(longestText)
		if t.Limited {
			longest = min(longest, int64(t.Precision))
		}
		field.Length = int(f.Integer(f.use("length"), 0, 1, longest))
	case t.Kind == types.Bool, t.Layout() == types.BytesLayout, (t.Kind == types.Date || t.Kind == types.Time) && !shaped:
	case isTime && !shaped:
		if f.given("max-past") {
			if field.MaxPast = f.Duration(f.use("max-past")).Microseconds(); field.MaxPast < 0 {
				f.Invalid(f.use("max-past"), "It must not be negative.")
			}
		}
	default:
		f.bounds(&field)
	}
	if !f.column.NotNull {
		field.NullRate = f.Number(f.use("null-rate"), 0, 0, 1)
	}
	f.refuseUnused()
	return field, rows
}

func (f *fieldOptions) refuseUnused() {
	for _, name := range fieldOptionNames {
		if f.given(name) && !f.used[name] {
			key := f.use(name)
			f.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" does not apply to column %q`, key, f.column.Name).
				WithHint("A sequence takes start and end. A random column takes either values, or min and max, or length for text, "+
					"or max-past for a timestamp. A NOT NULL column takes no null-rate."))
		}
	}
}

func (f *fieldOptions) sequence(field *datagen.Field) (rows int64) {
	field.Sequence, field.Start = true, f.Integer(f.use("start"), 1, math.MinInt64, math.MaxInt64)
	if _, err := field.Nth(0); err != nil {
		f.Fail(f.use("start"), sql.AsError(err))
	}
	if !f.given("end") {
		return datagen.Endless
	}
	end := f.Integer(f.use("end"), field.Start, field.Start, math.MaxInt64)
	return int64(min(uint64(end-field.Start), mostRows-1)) + 1
}

func (f *fieldOptions) list(field *datagen.Field) {
	key := f.use("values")
	for text := range strings.SplitSeq(f.Values[key], ",") {
		value, err := types.Parse(f.column.Type, strings.TrimSpace(text))
		if err != nil {
			f.Invalid(key, "It must list values of type %s, with commas between them.", f.column.Type)
		}
		field.Values = append(field.Values, value)
	}
}

func (f *fieldOptions) bounds(field *datagen.Field) {
	t := f.column.Type
	field.Ranged, field.Scale = true, f.scale()
	hasMin, hasMax := f.given("min"), f.given("max")
	field.Min, field.Max = f.bound("min", field.Scale), f.bound("max", field.Scale)
	spread, greatest := int64(defaultSpread), int64(math.MaxInt64)>>(64-t.Kind.Bits())
	switch t.Kind {
	case types.Date, types.Timestamp, types.Timestamptz, types.Time:
		if !hasMin || !hasMax {
			f.Fail("connector", sql.Errorf(sql.InvalidParameterValue, "column %q needs both %smin and %smax, or neither", f.column.Name, f.prefix, f.prefix))
		}
	case types.Interval:
		spread = time.Hour.Microseconds()
	case types.Numeric:
		if spread = int64(min(defaultSpread*math.Pow10(int(field.Scale)), mostRows)); t.Limited && t.Precision <= 18 {
			greatest = int64(math.Pow10(t.Precision)) - 1
		}
	}
	// A missing bound keeps to numbers from 0 on where the other allows it.
	if !hasMax {
		field.Max.Int = max(field.Min.Int, 0) + min(spread, greatest-max(field.Min.Int, 0))
		field.Max.Float = max(field.Min.Float, 0) + defaultSpread
	} else if !hasMin && field.Max.Int <= 0 && field.Max.Float <= 0 {
		field.Min.Int = field.Max.Int - min(spread, max(greatest+field.Max.Int, 0))
		field.Min.Float = field.Max.Float - defaultSpread
	}
	if field.Min.Int > field.Max.Int || field.Min.Float > field.Max.Float {
		f.Invalid(f.use("max"), "It must not be less than %smin.", f.prefix)
	}
}

// scale returns how many decimal places a random numeric has.
func (f *fieldOptions) scale() int64 {
	if f.column.Type.Limited {
		return int64(f.column.Type.Scale)
	}
	scale := int64(defaultScale)
	for _, name := range []string{"min", "max"} {
		if f.given(name) {
			scale = max(scale, f.Value(f.use(name), f.column.Type).Decimal.Scale)
		}
	}
	return scale
}

// bound reads min or max as datagen.Field wants it. It is zero if the option is not given.
func (f *fieldOptions) bound(name string, scale int64) types.Value {
	if !f.given(name) {
		return types.Value{}
	}
	key := f.use(name)
	value, fits := f.Value(key, f.column.Type), true
	switch f.column.Type.Layout() {
	case types.DecimalLayout:
		scaled, _ := value.Decimal.Round(scale) // Adding places cannot fail; it stops at those that fit.
		value.Int, fits = scaled.Coefficient64()
	case types.SpanLayout:
		days, micros := value.Span.Length()
		value.Int, fits = days*types.MicrosPerDay+micros, max(days, -days) < option.LongestDays
	case types.FloatLayout:
		fits = !math.IsNaN(value.Float) && !math.IsInf(value.Float, 0)
	}
	if !fits {
		f.Invalid(key, "It must be finite and have at most 18 digits, or be shorter than %d days.", option.LongestDays)
	}
	return value
}
