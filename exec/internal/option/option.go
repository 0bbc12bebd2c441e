// Package option reads the WITH options of a table. What they mean is left to each connector.
package option

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// FieldPrefix starts the key of an option about one column.
const FieldPrefix = "fields."

// A Set reads a set of options. It keeps the first fault, so that its callers read on without checking,
// and the keys that were asked for, so that all others are known to be wrong.
type Set struct {
	Values    map[string]string
	Positions map[string]int
	known     []string
	// nearMisses are suggested like known keys, but not listed.
	nearMisses []string
	err        *sql.Error
}

// NewSet returns a Set of values. Those also in written give an error its position.
func NewSet(values map[string]string, written []statement.Option) *Set {
	o := &Set{Values: values, Positions: map[string]int{}}
	for _, option := range written {
		o.Positions[option.Key] = option.Pos
	}
	return o
}

// Has reports whether the option is given, and makes its key a known one.
func (o *Set) Has(key string) bool {
	if !slices.Contains(o.known, key) {
		o.known = append(o.known, key)
	}
	_, ok := o.Values[key]
	return ok
}

// Text returns the option as it is written.
func (o *Set) Text(key, fallback string) string {
	if !o.Has(key) {
		return fallback
	}
	return o.Values[key]
}

// Fail notes a fault of an option.
func (o *Set) Fail(key string, err *sql.Error) {
	if o.err == nil {
		o.err = err.At(o.Positions[key])
	}
}

// Invalid notes that the option's value is wrong.
func (o *Set) Invalid(key, hint string, args ...any) {
	o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `invalid value for option "%s": "%s"`, key, catalog.Redact(key, o.Values[key])).
		WithHint(hint, args...))
}

// Refuse fails if the option has one of the values, which mean something that cannot be done.
func (o *Set) Refuse(values []string, key string) {
	if value := strings.ToLower(o.Values[key]); slices.Contains(values, value) {
		o.Fail(key, sql.Unsupported(key+" "+value))
	}
}

// RefuseKeys fails if any of the options is given.
func (o *Set) RefuseKeys(keys ...string) {
	o.nearMisses = append(o.nearMisses, keys...)
	for _, key := range keys {
		if _, ok := o.Values[key]; ok {
			o.Fail(key, sql.Unsupported("option "+key))
		}
	}
}

// Choice returns one of allowed, or "" if the option is not given.
func (o *Set) Choice(key string, allowed ...string) string {
	value := strings.ToLower(o.Text(key, ""))
	if !o.Has(key) || slices.Contains(allowed, value) {
		return value
	}
	o.Invalid(key, "%sThe values are %s.", Suggestion(value, allowed), strings.Join(allowed, ", "))
	return ""
}

// Suggestion returns a sentence that names the nearest candidate, or nothing.
func Suggestion(word string, candidates []string) string {
	if nearest, ok := sql.Nearest(word, candidates); ok {
		return fmt.Sprintf(`Perhaps you meant "%s". `, nearest)
	}
	return ""
}

// Value reads an option that is given as a value of a type.
func (o *Set) Value(key string, t types.Type) types.Value {
	value, err := types.Parse(t, o.Values[key])
	if err != nil {
		o.Invalid(key, "It must be a value of type %s.", t)
	}
	return value
}

// Flag reads a boolean.
func (o *Set) Flag(key string, fallback bool) bool {
	if !o.Has(key) {
		return fallback
	}
	return o.Value(key, types.Of(types.Bool)).Bool
}

// Integer reads a whole number within bounds.
func (o *Set) Integer(key string, fallback, least, most int64) int64 {
	if !o.Has(key) {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSpace(o.Values[key]), 10, 64)
	if err != nil || n < least || n > most {
		o.Invalid(key, "It must be a whole number from %d to %d.", least, most)
		return fallback
	}
	return n
}

// Number reads a number within bounds.
func (o *Set) Number(key string, fallback, least, most float64) float64 {
	if !o.Has(key) {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(o.Values[key]), 64)
	if err != nil || math.IsNaN(n) || n < least || n > most {
		o.Invalid(key, "It must be a number from %s to %s.", strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
		return fallback
	}
	return n
}

// LongestDays is about all that a time.Duration holds.
const LongestDays = 100_000

// Duration reads an option that is given as an interval. One of centuries is cut to LongestDays.
func (o *Set) Duration(key string) time.Duration {
	if n, err := strconv.ParseFloat(o.Values[key], 64); err == nil && n != 0 {
		o.Invalid(key, "Give it a unit, as in '%s seconds'.", o.Values[key])
	}
	days, micros := o.Value(key, types.Of(types.Interval)).Span.Length()
	return time.Duration(min(max(days, -LongestDays), LongestDays)*types.MicrosPerDay+micros) * time.Microsecond
}

// Failure returns the first fault so far.
func (o *Set) Failure() error {
	if o.err == nil {
		return nil
	}
	return o.err
}

// Finish returns the first fault. An unknown key comes before a missing one, which it probably misspells.
func (o *Set) Finish(owner string) error {
	if o.err != nil && o.err.Code == sql.FeatureNotSupported {
		return o.err
	}
	for _, key := range slices.Sorted(maps.Keys(o.Values)) {
		if slices.Contains(o.known, key) {
			continue
		}
		// The keys of single columns are too many to list.
		listed := slices.DeleteFunc(slices.Clone(o.known), func(key string) bool { return strings.HasPrefix(key, FieldPrefix) })
		return sql.Errorf(sql.InvalidParameterValue, `unknown option "%s" for %s`, key, owner).At(o.Positions[key]).
			WithHint("%sThe options are %s.", Suggestion(key, slices.Concat(o.known, o.nearMisses)), strings.Join(listed, ", "))
	}
	return o.Failure()
}

// Spelled returns the one of an option's keys by which it is given, or else the first.
func (o *Set) Spelled(key string, others ...string) string {
	o.nearMisses = append(o.nearMisses, others...)
	chosen := key
	for _, other := range others {
		if _, given := o.Values[other]; !given || other == chosen {
			continue
		}
		if _, given := o.Values[chosen]; given && o.Has(chosen) {
			o.Fail(other, sql.Errorf(sql.InvalidParameterValue, `option "%s" is also given as "%s"`, other, chosen).WithHint("Keep to one spelling."))
		}
		chosen = other
	}
	return chosen
}

// Required returns an option that the table cannot do without. example is a value for the hint.
func (o *Set) Required(key, example string) string {
	value := o.Text(key, "")
	if value == "" {
		o.Fail("connector", sql.Errorf(sql.InvalidParameterValue, `connector %s needs the option "%s"`, o.Values["connector"], key).
			WithHint("Give it as in %s = '%s'.", key, example))
	}
	return value
}
