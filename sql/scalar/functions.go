package scalar

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// Short names keep each row of the registry on one line.
const (
	boolean     = types.Bool
	int2        = types.Int2
	int4        = types.Int4
	int8        = types.Int8
	float4      = types.Float4
	float8      = types.Float8
	numeric     = types.Numeric
	text        = types.Text
	date        = types.Date
	timestamp   = types.Timestamp
	timestamptz = types.Timestamptz
	interval    = types.Interval
	timeOfDay   = types.Time
	bytea       = types.Bytea
	uuid        = types.UUID
	jsonb       = types.JSONB
	array       = types.Array
	row         = types.Row
)

var (
	integers   = kinds{int2, int4, int8}
	exacts     = kinds{int2, int4, int8, numeric}
	numbers    = kinds{int2, int4, int8, numeric, float4, float8}
	fractions  = kinds{numeric, float8}
	timestamps = kinds{timestamp, timestamptz}
	ordered    = kinds{int2, int4, int8, numeric, float4, float8, text, date, timestamp, timestamptz, interval, timeOfDay, array, oid}
	everyKind  = append(kinds{boolean, bytea, uuid, jsonb, row}, ordered...)

	oneT     = kinds{kindT}
	twoTs    = kinds{kindT, kindT}
	oneBool  = kinds{boolean}
	oneText  = kinds{text}
	oneFloat = kinds{float8}
	oneValue = kinds{AnyValue}
	twoTexts = kinds{text, text}
)

// functions is the registry, from which docs/functions.md is generated.
var functions = []section{
	{"Comparison and logic", []entry{
		{"=", everyKind, twoTs, boolean, infallible, "Equal."},
		{"<> !=", everyKind, twoTs, boolean, infallible, "Not equal."},
		{"<", everyKind, twoTs, boolean, infallible, "Less than."},
		{"<=", everyKind, twoTs, boolean, infallible, "Less than or equal."},
		{">", everyKind, twoTs, boolean, infallible, "Greater than."},
		{">=", everyKind, twoTs, boolean, infallible, "Greater than or equal."},
		{"is_distinct_from", everyKind, twoTs, boolean, infallible, "Not equal, with NULL as an ordinary value."},
		{"is_not_distinct_from", everyKind, twoTs, boolean, infallible, "Equal, with NULL as an ordinary value."},
		{"is_null", everyKind, oneT, boolean, infallible, "Whether the value is NULL."},
		{"is_not_null", everyKind, oneT, boolean, infallible, "Whether there is a value."},
		{"is_true", nil, oneBool, boolean, infallible, "True for true; never NULL."},
		{"is_not_true", nil, oneBool, boolean, infallible, "True for false and NULL."},
		{"is_false", nil, oneBool, boolean, infallible, "True for false; never NULL."},
		{"is_not_false", nil, oneBool, boolean, infallible, "True for true and NULL."},
		{"not", nil, oneBool, boolean, infallible, "Negation."},
		{"nullif", everyKind, twoTs, kindT, infallible, "NULL if the two are equal, or else the first."},
		{"greatest", everyKind, oneT, kindT, infallible | variadic, "The greatest argument that is not NULL."},
		{"least", everyKind, oneT, kindT, infallible | variadic, "The least argument that is not NULL."},
		{"num_nulls", nil, oneValue, int4, infallible | variadic, "How many arguments are NULL."},
		{"num_nonnulls", nil, oneValue, int4, infallible | variadic, "How many arguments are not NULL."},
		{"pg_typeof", nil, oneValue, text, infallible, "The name of the value's type, even for a NULL."},
	}},
	{"Numbers", []entry{
		{"+", numbers, twoTs, kindT, 0, "Sum."},
		{"-", numbers, twoTs, kindT, 0, "Difference."},
		{"*", numbers, twoTs, kindT, 0, "Product."},
		{"/", numbers, twoTs, kindT, 0, "Quotient. Integers round toward zero."},
		{"% mod", exacts, twoTs, kindT, 0, "Remainder, with the sign of the dividend."},
		{"^ power pow", fractions, twoTs, kindT, 0, "The first raised to the second."},
		{"+", numbers, oneT, kindT, infallible, "The number itself."},
		{"-", numbers, oneT, kindT, 0, "Negation."},
		{"&", integers, twoTs, kindT, infallible, "Bitwise AND."},
		{"|", integers, twoTs, kindT, infallible, "Bitwise OR."},
		{"#", integers, twoTs, kindT, infallible, "Bitwise exclusive OR."},
		{"~", integers, oneT, kindT, infallible, "Bitwise NOT."},
		{"<<", integers, kinds{kindT, int4}, kindT, infallible, "Shift left."},
		{">>", integers, kinds{kindT, int4}, kindT, infallible, "Shift right, keeping the sign."},
		{"abs @", numbers, oneT, kindT, 0, "Absolute value."},
		{"sign", fractions, oneT, kindT, infallible, "-1, 0 or 1."},
		{"ceil ceiling", fractions, oneT, kindT, infallible, "The nearest integer that is no less."},
		{"floor", fractions, oneT, kindT, infallible, "The nearest integer that is no greater."},
		{"round", fractions, oneT, kindT, infallible, "The nearest integer. A half goes away from zero for numeric, and to even for a float."},
		{"round", nil, kinds{numeric, int4}, numeric, 0, "Rounds to a number of decimal places."},
		{"trunc", fractions, oneT, kindT, infallible, "Drops the fraction."},
		{"trunc", nil, kinds{numeric, int4}, numeric, infallible, "Cuts to a number of decimal places."},
		{"sqrt |/", fractions, oneT, kindT, 0, "Square root."},
		{"exp", fractions, oneT, kindT, 0, "e raised to the number."},
		{"ln", fractions, oneT, kindT, 0, "Natural logarithm."},
		{"log log10", fractions, oneT, kindT, 0, "Logarithm to base 10."},
		{"log", nil, kinds{numeric, numeric}, numeric, 0, "Logarithm of the second to the base of the first."},
		{"cbrt ||/", nil, oneFloat, float8, infallible, "Cube root."},
		{"div", nil, kinds{numeric, numeric}, numeric, 0, "Quotient, rounded toward zero."},
		{"gcd", kinds{int4, int8, numeric}, twoTs, kindT, 0, "Greatest common divisor."},
		{"lcm", kinds{int4, int8, numeric}, twoTs, kindT, 0, "Least common multiple."},
		{"scale", nil, kinds{numeric}, int4, infallible, "The number of decimal places."},
		{"trim_scale", nil, kinds{numeric}, numeric, infallible, "Drops trailing zeros after the point."},
		{"width_bucket", fractions, kinds{kindT, kindT, kindT, int4}, int4, 0, "Which of a number of equal buckets, from the second to the third, holds the first."},
		{"width_bucket", nil, kinds{AnyElement, array}, int4, 0, "How many of the ascending thresholds the value has reached."},
		{"pi", nil, nil, float8, infallible, "3.141592653589793."},
		{"degrees", nil, oneFloat, float8, 0, "Radians to degrees."},
		{"radians", nil, oneFloat, float8, 0, "Degrees to radians."},
		{"sin", nil, oneFloat, float8, 0, "Sine of radians."},
		{"cos", nil, oneFloat, float8, 0, "Cosine."},
		{"tan", nil, oneFloat, float8, 0, "Tangent."},
		{"cot", nil, oneFloat, float8, 0, "Cotangent."},
		{"asin", nil, oneFloat, float8, 0, "Inverse sine, in radians."},
		{"acos", nil, oneFloat, float8, 0, "Inverse cosine."},
		{"atan", nil, oneFloat, float8, infallible, "Inverse tangent."},
		{"atan2", nil, kinds{float8, float8}, float8, infallible, "Inverse tangent of the first over the second, in the right quadrant."},
		{"to_char", kinds{int4, int8, numeric, float4, float8}, kinds{kindT, text}, text, 0, "Prints by a [pattern](#patterns-of-to_char)."},
		{"random", nil, nil, float8, infallible | volatile, "A random number from 0 up to, but not including, 1."},
	}},
	{"Text", []entry{
		{"||", nil, twoTexts, text, 0, "Concatenation. One side may be of any type."},
		{"concat", nil, oneText, text, variadic, "Concatenates values of any type, skipping NULLs."},
		{"length char_length character_length", nil, oneText, int4, infallible, "The number of characters."},
		{"octet_length", nil, oneText, int4, infallible, "The number of bytes."},
		{"lower", nil, oneText, text, 0, "Lower case."},
		{"upper", nil, oneText, text, 0, "Upper case."},
		{"substring substr", nil, kinds{text, int4}, text, infallible, "The characters from a position, counted from 1."},
		{"substring substr", nil, kinds{text, int4, int4}, text, 0, "A number of characters from a position."},
		{"substring", nil, kinds{text, text, text}, text, refused, "Use substring(text FROM pattern) with a regular expression."},
		{"left", nil, kinds{text, int4}, text, infallible, "The first n characters, or all but the last -n."},
		{"right", nil, kinds{text, int4}, text, infallible, "The last n characters, or all but the first -n."},
		{"btrim", nil, oneText, text, infallible, "Removes spaces from both ends. Also `TRIM(s)`."},
		{"btrim", nil, twoTexts, text, infallible, "Removes any of the given characters from both ends."},
		{"ltrim", nil, oneText, text, infallible, "Removes spaces from the start."},
		{"ltrim", nil, twoTexts, text, infallible, "Removes any of the given characters from the start."},
		{"rtrim", nil, oneText, text, infallible, "Removes spaces from the end."},
		{"rtrim", nil, twoTexts, text, infallible, "Removes any of the given characters from the end."},
		{"strpos position", nil, twoTexts, int4, infallible, "Where the second first occurs in the first, or 0. Also `POSITION(part IN whole)`."},
		{"starts_with ^@", nil, twoTexts, boolean, infallible, "Whether the first begins with the second."},
		{"replace", nil, kinds{text, text, text}, text, 0, "Replaces each occurrence of the second by the third."},
		{"split_part", nil, kinds{text, text, int4}, text, 0, "The nth field between delimiters, counted from 1, or from the end if negative."},
		{"split_index", nil, kinds{text, text, int4}, text, infallible, "The nth field, counted from 0, or NULL if there is none. From Flink."},
		{"md5", nil, oneText, text, infallible, "The MD5 hash in hexadecimal."},
		{"concat_ws", nil, kinds{text, AnyValue}, text, variadic, "Joins the values that are not NULL, with the first between them."},
		{"format", nil, kinds{text, optional, AnyValue}, text, variadic, "Fills in `%s`, `%I` (a name) and `%L` (a literal), as in `%2$-10s`. A value may be NULL."},
		{"bit_length", kinds{text, bytea}, oneT, int4, infallible, "The number of bits."},
		{"lpad", nil, kinds{text, int4, optional, text}, text, 0, "Cuts to a length, or fills up to it on the left with spaces or the third."},
		{"rpad", nil, kinds{text, int4, optional, text}, text, 0, "The same, filling on the right."},
		{"repeat", nil, kinds{text, int4}, text, 0, "The text a number of times."},
		{"reverse", nil, oneText, text, 0, "The characters from last to first."},
		{"initcap", nil, oneText, text, 0, "Upper case for the first letter of each word, and lower case for the rest."},
		{"translate", nil, kinds{text, text, text}, text, 0, "Replaces each character of the second by the one at its place in the third, or by none."},
		{"overlay", nil, kinds{text, text, int4, optional, int4}, text, 0, "Puts the second in place of characters from a position. Also `OVERLAY(s PLACING t FROM i FOR n)`."},
		{"ascii", nil, oneText, int4, infallible, "The code point of the first character, or 0."},
		{"chr", nil, kinds{int4}, text, 0, "The character with a code point."},
		{"to_hex", kinds{int4, int8}, oneT, text, infallible, "The number in hexadecimal."},
		{"quote_ident", nil, oneText, text, 0, "The text as an SQL name, in quotes if it needs them."},
		{"quote_literal", nil, oneText, text, 0, "A value of any type as an SQL literal."},
		{"quote_nullable", nil, oneText, text, 0, "The same, but the word NULL for a NULL."},
	}},
	{"Patterns", []entry{
		{"like ~~", nil, twoTexts, boolean, 0, "Matches the whole text: `%` is any run of characters and `_` is one."},
		{"not_like !~~", nil, twoTexts, boolean, 0, "The opposite of LIKE."},
		{"ilike ~~*", nil, twoTexts, boolean, 0, "LIKE, ignoring case."},
		{"not_ilike !~~*", nil, twoTexts, boolean, 0, "The opposite of ILIKE."},
		{"like", nil, kinds{text, text, text}, boolean, 0, "LIKE with an escape character other than the backslash."},
		{"not_like", nil, kinds{text, text, text}, boolean, 0, "The same for NOT LIKE."},
		{"ilike", nil, kinds{text, text, text}, boolean, 0, "The same for ILIKE."},
		{"not_ilike", nil, kinds{text, text, text}, boolean, 0, "The same for NOT ILIKE."},
		{"~", nil, twoTexts, boolean, 0, "Whether a regular expression matches anywhere in the text."},
		{"!~", nil, twoTexts, boolean, 0, "Whether it matches nowhere."},
		{"~*", nil, twoTexts, boolean, 0, "Whether it matches anywhere, ignoring case."},
		{"!~*", nil, twoTexts, boolean, 0, "Whether it matches nowhere, ignoring case."},
		{"similar_to_escape", nil, kinds{text, optional, text}, text, 0, "The regular expression for a `SIMILAR TO` pattern and its escape character."},
		{"substring", nil, twoTexts, text, 0, "The first group of the first match of a regular expression, or the match if it has no group."},
		{"regexp_like", nil, kinds{text, text, optional, text}, boolean, 0, "Whether a regular expression matches, with flags."},
		{"regexp_match", nil, kinds{text, text, optional, text}, TextArray, 0, "The groups of the first match, or NULL. The third is flags."},
		{"regexp_count", nil, kinds{text, text, optional, int4, text}, int4, 0, "The number of matches, from a position and with flags."},
		{"regexp_substr", nil, kinds{text, text, optional, int4, int4, text, int4}, text, 0, "A match or NULL. The options are a position, which match, flags and a group."},
		{"regexp_replace", nil, kinds{text, text, text, optional, text}, text, 0, "Replaces the first match, or all with the flag `g`. `\\1` is a group and `\\&` the match."},
		{"regexp_replace", nil, kinds{text, text, text, int4, optional, int4, text}, text, 0, "The same from a position, then which match (0 for all), then flags."},
		{"regexp_split_to_array", nil, kinds{text, text, optional, text}, TextArray, 0, "The parts between matches. The third is flags."},
		{"regexp_extract", nil, twoTexts, text, 0, "The first match of a regular expression, or NULL. From Flink."},
		{"regexp_extract", nil, kinds{text, text, int4}, text, 0, "A numbered group of the first match, or NULL. From Flink."},
	}},
	{"Dates and times", []entry{
		{"+", nil, kinds{date, int4}, date, 0, "Adds days."},
		{"+", nil, kinds{int4, date}, date, 0, "Adds days."},
		{"-", nil, kinds{date, int4}, date, 0, "Subtracts days."},
		{"-", nil, kinds{date, date}, int4, infallible, "The days between two dates."},
		{"+", nil, kinds{date, interval}, timestamp, 0, "Adds an interval to the date's midnight."},
		{"+", nil, kinds{interval, date}, timestamp, 0, "Adds an interval to the date's midnight."},
		{"-", nil, kinds{date, interval}, timestamp, 0, "Subtracts an interval from the date's midnight."},
		{"+", timestamps, kinds{kindT, interval}, kindT, 0, "Adds an interval."},
		{"+", timestamps, kinds{interval, kindT}, kindT, 0, "Adds an interval."},
		{"-", timestamps, kinds{kindT, interval}, kindT, 0, "Subtracts an interval."},
		{"-", timestamps, twoTs, interval, infallible, "The days and time between two timestamps."},
		{"+", nil, kinds{date, timeOfDay}, timestamp, 0, "That time on that date."},
		{"+", nil, kinds{timeOfDay, date}, timestamp, 0, "That time on that date."},
		{"+", nil, kinds{timeOfDay, interval}, timeOfDay, infallible, "Adds an interval, going round at midnight."},
		{"+", nil, kinds{interval, timeOfDay}, timeOfDay, infallible, "Adds an interval, going round at midnight."},
		{"-", nil, kinds{timeOfDay, interval}, timeOfDay, infallible, "Subtracts an interval, going round at midnight."},
		{"-", nil, kinds{timeOfDay, timeOfDay}, interval, infallible, "The time between two times of day."},
		{"+", nil, kinds{interval, interval}, interval, 0, "Sum."},
		{"-", nil, kinds{interval, interval}, interval, 0, "Difference."},
		{"-", nil, kinds{interval}, interval, 0, "Negation."},
		{"*", nil, kinds{interval, float8}, interval, 0, "Product."},
		{"*", nil, kinds{float8, interval}, interval, 0, "Product."},
		{"/", nil, kinds{interval, float8}, interval, 0, "Quotient."},
		{"extract", kinds{date, timeOfDay, timestamp, timestamptz, interval}, kinds{text, kindT}, numeric, 0, "A field such as year, dow or epoch. Written `EXTRACT(field FROM value)`."},
		{"date_part", kinds{date, timeOfDay, timestamp, timestamptz, interval}, kinds{text, kindT}, float8, 0, "The same field as a float."},
		{"date_trunc", kinds{timestamp, timestamptz, interval}, kinds{text, kindT}, kindT, 0, "Cuts down to a unit, from microsecond to millennium."},
		{"date_trunc", nil, kinds{text, timestamptz, text}, timestamptz, 0, "The same by the clocks of a zone."},
		{"date_bin", timestamps, kinds{interval, kindT, kindT}, kindT, 0, "Cuts the second down to a whole number of strides from the third."},
		{"timezone", kinds{text, interval}, kinds{kindT, timestamptz}, timestamp, 0, "What clocks in a zone show at an instant. Also `value AT TIME ZONE zone`."},
		{"timezone", kinds{text, interval}, kinds{kindT, timestamp}, timestamptz, 0, "The instant at which clocks in a zone show a time."},
		{"to_timestamp", nil, kinds{float8}, timestamptz, 0, "The instant a number of seconds after 1970 began."},
		{"to_timestamp", nil, twoTexts, timestamptz, 0, "Reads by a [pattern](#patterns-of-to_char)."},
		{"to_date", nil, twoTexts, date, 0, "Reads by a pattern."},
		{"to_char", kinds{timestamp, timestamptz, interval}, kinds{kindT, text}, text, 0, "Prints by a pattern."},
		{"make_date", nil, kinds{int4, int4, int4}, date, 0, "From year, month and day."},
		{"make_time", nil, kinds{int4, int4, float8}, timeOfDay, 0, "From hour, minute and second."},
		{"make_timestamp", nil, kinds{int4, int4, int4, int4, int4, float8}, timestamp, 0, "From those six."},
		{"make_timestamptz", nil, kinds{int4, int4, int4, int4, int4, float8, optional, text}, timestamptz, 0, "From those six, in the session's zone or another."},
		{"make_interval", nil, kinds{optional, int4, int4, int4, int4, int4, int4, float8}, interval, 0, "From years, months, weeks, days, hours, minutes and seconds."},
		{"age", timestamps, twoTs, interval, infallible, "The first less the second, in years, months and days. `age(t)` is `age(current_date, t)`."},
		{"justify_hours", nil, kinds{interval}, interval, 0, "Makes a day of each 24 hours."},
		{"justify_days", nil, kinds{interval}, interval, 0, "Makes a month of each 30 days."},
		{"justify_interval", nil, kinds{interval}, interval, 0, "Does both, and gives all fields one sign."},
		{"isfinite", kinds{date, timestamp, timestamptz, interval}, oneT, boolean, infallible, "True, as there are no infinite values."},
		{"now current_timestamp transaction_timestamp statement_timestamp", nil, nil, timestamptz, infallible | volatile, "The time at which the transaction began or, for statement_timestamp outside a DEFAULT, the statement."},
		{"proctime", nil, nil, timestamptz, infallible | volatile, "The time at which the row is processed. From Flink."},
		{"localtimestamp", nil, nil, timestamp, infallible | volatile, "The same time by the clocks of the session's zone."},
		{"current_date", nil, nil, date, infallible | volatile, "The date on which the statement began."},
	}},
	arrayFunctions, jsonFunctions, byteFunctions,
}

// missingFunctions are the best known of PostgreSQL's other functions and operators. Calling one is no typing mistake.
var missingFunctions = strings.Fields(`
	acosd acosh array_dims array_fill array_ndims asind asinh atan2d atand atanh clock_timestamp convert cosd cosh cotd
	current_time factorial get_bit get_byte jsonb_insert jsonb_object jsonb_path_exists jsonb_path_match
	jsonb_path_query_array jsonb_path_query_first jsonb_populate_record jsonb_set_lax jsonb_to_record localtime min_scale
	nextval normalize overlaps regexp_instr set_bit set_byte setseed sha224 sha384 sind sinh tand tanh
	timeofday to_ascii to_number to_tsquery to_tsvector trim_array unistr @@ @?`)
