package binder

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func literal(e *ast.Literal) (scalar.Expr, error) {
	switch e.Kind {
	case ast.Null:
		return scalar.Null(types.Of(types.Unknown)), nil
	case ast.Bool:
		return scalar.Const(boolType, types.Value{Bool: e.Text == "true"}), nil
	case ast.String:
		return scalar.Const(types.Of(types.Unknown), types.Value{Text: e.Text}), nil
	}
	if n, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
		if n == int64(int32(n)) {
			return scalar.Const(types.Of(types.Int4), types.Value{Int: n}), nil
		}
		return scalar.Const(bigintType, types.Value{Int: n}), nil
	}
	number, err := parseConstant(types.Of(types.Numeric), e.Text)
	if err != nil {
		return scalar.Expr{}, sql.AsError(err).At(e.Pos).WithHint("For an approximate value, cast the number to double precision.")
	}
	return number, nil
}

func parseConstant(t types.Type, text string) (scalar.Expr, error) {
	v, err := types.Parse(t, text)
	if err != nil {
		return scalar.Expr{}, err
	}
	return scalar.Const(t, v), nil
}

// exprFor binds an expression that is about to be cast to a type. A number bound for a float is read as one,
// since 1e100 would not survive as a numeric on the way.
func (c *clause) exprFor(e ast.Expr, to types.Type) (operand, error) {
	number, ok := e.(*ast.Literal)
	if !ok || to.Layout() != types.FloatLayout || number.Kind != ast.Integer && number.Kind != ast.Decimal {
		return c.expr(e)
	}
	v, err := types.Parse(to, number.Text)
	if v.Float == 0 {
		v.Float = 0 // The numeric -0.0 has no sign.
	}
	return operand{scalar.Const(to, v), e}, at(err, number.Pos)
}

// qualifiedInterval binds INTERVAL '5' SECOND and INTERVAL '1 2:30' DAY TO MINUTE.
// The last field is the unit of a bare number, and anything smaller than it is dropped.
func qualifiedInterval(e *ast.Cast) (scalar.Expr, error) {
	text, ok := e.Operand.(*ast.Literal)
	if !ok || text.Kind != ast.String {
		return scalar.Expr{}, refuse("INTERVAL "+strings.ToUpper(e.Type.Fields)+" of anything but a quoted literal", e.Type.Pos).
			WithHint("Multiply instead, as in n * INTERVAL '1' SECOND.")
	}
	fields := strings.Fields(e.Type.Fields)
	unit := fields[len(fields)-1]
	v, err := types.Parse(intervalType, spellUnits(text.Text, e.Type.Fields, unit))
	if err != nil {
		return scalar.Expr{}, intervalFault(err, text)
	}
	v.Span = truncateSpan(v.Span, unit)
	return scalar.Const(intervalType, v), nil
}

// intervalFault restates an error in terms of the literal as it was written.
func intervalFault(err error, text *ast.Literal) error {
	fault := sql.AsError(err).At(text.Pos)
	problem, _, _ := strings.Cut(fault.Message, ": ")
	fault.Message = fmt.Sprintf("%s: %q", problem, text.Text)
	return fault
}

// spellUnits rewrites an interval's text so that it means the same without its fields.
func spellUnits(text, fields, unit string) string {
	words := strings.Fields(text)
	if len(words) == 0 {
		return text
	}
	isNumber := func(word string) bool { return strings.Trim(strings.TrimLeft(word, "+-"), "0123456789.") == "" }
	last := &words[len(words)-1]
	switch {
	case isNumber(*last):
		*last += " " + unit
		if unit == "hour" && len(words) > 1 && isNumber(words[len(words)-2]) {
			words[len(words)-2] += " day"
		}
	case fields == "minute to second" && strings.Count(*last, ":") == 1 && !strings.Contains(*last, "."):
		*last += ".0" // With a fraction, a clock of two parts is minutes and seconds.
	}
	return strings.Join(words, " ")
}

func truncateSpan(s types.Span, unit string) types.Span {
	switch unit {
	case "year":
		return types.Span{Months: s.Months - s.Months%12}
	case "month":
		return types.Span{Months: s.Months}
	case "day":
		s.Micros = 0
	case "hour":
		s.Micros -= s.Micros % types.MicrosPerHour
	case "minute":
		s.Micros -= s.Micros % types.MicrosPerMinute
	}
	return s
}

// maxDurationDays keeps sums of event times and durations far from overflow.
const maxDurationDays = 36_525

// duration returns the microseconds in a constant interval of fixed length, in which a day is 24 hours.
// A parameter with no value counts as one millisecond, which is valid wherever a duration is.
func (c *clause) duration(what string, e ast.Expr) (int64, error) {
	if negation, ok := e.(*ast.Unary); ok && negation.Op == "-" {
		micros, err := c.duration(what, negation.Operand)
		return -micros, err
	}
	o, err := c.expr(e)
	if err != nil {
		return 0, err
	}
	if kind := o.Type.Kind; kind != types.Interval && kind != types.Unknown {
		return 0, sql.Errorf(sql.DatatypeMismatch, "%s must be type interval, not type %s", what, kind).At(o.start())
	}
	constant, err := c.cast(o, intervalType, scalar.Implicit)
	switch {
	case err != nil:
		return 0, err
	case constant.Op != scalar.OpConst:
		return 0, refuse(what+" that is not a constant", o.start()).WithHint("Write a literal such as INTERVAL '5 minutes'.")
	case isPlaceholder(constant):
		return microsPerMilli, nil
	}
	micros, err := fixedLength(what, constant)
	return micros, at(err, o.start())
}

func fixedLength(what string, constant scalar.Expr) (int64, error) {
	v, err := constant.Value()
	days, micros := v.Span.Length()
	switch {
	case err != nil:
		return 0, err
	case v.Null:
		return 0, sql.Errorf(sql.NullValueNotAllowed, "%s must not be null", what)
	case v.Span.Months != 0:
		return 0, sql.Unsupported(what + " in months or years").WithDetail("Their length varies.")
	case max(days, -days) > maxDurationDays:
		return 0, sql.Errorf(sql.ProgramLimitExceeded, "%s must be at most %d days", what, maxDurationDays)
	}
	return days*types.MicrosPerDay + micros, nil
}
