package connector

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// options reads a set of options. It keeps the first fault, so that its callers read on without checking,
// and the keys that were asked for, so that all others are known to be wrong.
type options struct {
	values    map[string]string
	positions map[string]int
	known     []string
	// nearMisses are suggested like known keys, but not listed.
	nearMisses []string
	err        *sql.Error
}

func newOptions(values map[string]string, written []statement.Option) *options {
	o := &options{values: values, positions: map[string]int{}}
	for _, option := range written {
		o.positions[option.Key] = option.Pos
	}
	return o
}

func (o *options) has(key string) bool {
	if !slices.Contains(o.known, key) {
		o.known = append(o.known, key)
	}
	_, ok := o.values[key]
	return ok
}

func (o *options) text(key, fallback string) string {
	if !o.has(key) {
		return fallback
	}
	return o.values[key]
}

func (o *options) fail(key string, err *sql.Error) {
	if o.err == nil {
		o.err = err.At(o.positions[key])
	}
}

func (o *options) invalid(key, hint string, args ...any) {
	o.fail(key, sql.Errorf(sql.InvalidParameterValue, `invalid value for option "%s": "%s"`, key, o.values[key]).WithHint(hint, args...))
}

// refuse fails if the option has one of the values, which mean something that cannot be done.
func (o *options) refuse(values []string, key string) {
	if value := strings.ToLower(o.values[key]); slices.Contains(values, value) {
		o.fail(key, sql.Unsupported(key+" "+value))
	}
}

// refuseKeys fails if any of the options is given.
func (o *options) refuseKeys(keys ...string) {
	o.nearMisses = append(o.nearMisses, keys...)
	for _, key := range keys {
		if _, ok := o.values[key]; ok {
			o.fail(key, sql.Unsupported("option "+key))
		}
	}
}

// choice returns one of allowed, or "" if the option is not given.
func (o *options) choice(key string, allowed ...string) string {
	value := strings.ToLower(o.text(key, ""))
	if !o.has(key) || slices.Contains(allowed, value) {
		return value
	}
	o.invalid(key, "%sThe values are %s.", suggestion(value, allowed), strings.Join(allowed, ", "))
	return ""
}

func suggestion(word string, candidates []string) string {
	if nearest, ok := sql.Nearest(word, candidates); ok {
		return fmt.Sprintf(`Perhaps you meant "%s". `, nearest)
	}
	return ""
}

// value reads an option that is given as a value of a type.
func (o *options) value(key string, t types.Type) types.Value {
	value, err := types.Parse(t, o.values[key])
	if err != nil {
		o.invalid(key, "It must be a value of type %s.", t)
	}
	return value
}

func (o *options) flag(key string, fallback bool) bool {
	if !o.has(key) {
		return fallback
	}
	return o.value(key, types.Of(types.Bool)).Bool
}

func (o *options) integer(key string, fallback, least, most int64) int64 {
	if !o.has(key) {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSpace(o.values[key]), 10, 64)
	if err != nil || n < least || n > most {
		o.invalid(key, "It must be a whole number from %d to %d.", least, most)
		return fallback
	}
	return n
}

func (o *options) number(key string, fallback, least, most float64) float64 {
	if !o.has(key) {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(o.values[key]), 64)
	if err != nil || math.IsNaN(n) || n < least || n > most {
		o.invalid(key, "It must be a number from %s to %s.", strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
		return fallback
	}
	return n
}

// longestDays is about all that a time.Duration holds.
const longestDays = 100_000

// duration reads an option that is given as an interval. One of centuries is cut to longestDays.
func (o *options) duration(key string) time.Duration {
	if n, err := strconv.ParseFloat(o.values[key], 64); err == nil && n != 0 {
		o.invalid(key, "Give it a unit, as in '%s seconds'.", o.values[key])
	}
	days, micros := o.value(key, types.Of(types.Interval)).Span.Length()
	return time.Duration(min(max(days, -longestDays), longestDays)*types.MicrosPerDay+micros) * time.Microsecond
}

// failure returns the first fault so far.
func (o *options) failure() error {
	if o.err == nil {
		return nil
	}
	return o.err
}

// finish returns the first fault. An unknown key comes before a missing one, which it probably misspells.
func (o *options) finish(owner string) error {
	if o.err != nil && o.err.Code == sql.FeatureNotSupported {
		return o.err
	}
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if slices.Contains(o.known, key) {
			continue
		}
		// The keys of single columns are too many to list.
		listed := slices.DeleteFunc(slices.Clone(o.known), func(key string) bool { return strings.HasPrefix(key, fieldPrefix) })
		return sql.Errorf(sql.InvalidParameterValue, `unknown option "%s" for %s`, key, owner).At(o.positions[key]).
			WithHint("%sThe options are %s.", suggestion(key, slices.Concat(o.known, o.nearMisses)), strings.Join(listed, ", "))
	}
	return o.failure()
}
