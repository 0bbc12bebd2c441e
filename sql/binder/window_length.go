package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	microsPerMilli = 1000
	// maxWindowsPerRow bounds how many rows HOP or CUMULATE makes of one.
	maxWindowsPerRow = 10_000
	maxWindowMonths  = 1200
)

// A length is a window's size, slide or offset. Only an offset has both parts.
type length struct{ months, micros int64 }

// windowLengths sets a window's size, slide and offset.
func (c *clause) windowLengths(window *logical.Window, args map[string]ast.Expr) error {
	lengths := map[string]length{}
	for _, name := range []string{"slide", "step", "size", "gap", "offset"} {
		if args[name] == nil {
			continue
		}
		l, err := c.windowLength("a window's "+name, args[name])
		if err == nil {
			err = checkLength(name, l)
		}
		if err != nil {
			return at(err, start(args[name]))
		}
		lengths[name] = l
	}
	size, offset := cmp.Or(lengths["size"], lengths["gap"]), lengths["offset"]
	slide := cmp.Or(lengths["slide"], lengths["step"], size)
	window.Size, window.SizeMonths = size.micros, size.months
	window.Slide, window.SlideMonths = slide.micros, slide.months

	period := slide
	if window.Kind == logical.Cumulate {
		period = size
	}
	window.Offset, window.OffsetMonths = offset.micros, offset.months
	switch {
	case offset.months != 0 && period.months == 0:
		return refuse("an offset in months for windows that do not start by months", start(args["offset"]))
	case period.months == 0 && size.months == 0:
		window.Offset = (offset.micros%period.micros + period.micros) % period.micros
	}
	if step := cmp.Or(args["slide"], args["step"]); step != nil && !c.params.awaited() {
		return at(checkSlide(window.Kind, slide, size), start(step))
	}
	return nil
}

// windowLength is duration for an interval that may hold months.
func (c *clause) windowLength(what string, e ast.Expr) (length, error) {
	if negation, ok := e.(*ast.Unary); ok && negation.Op == "-" {
		l, err := c.windowLength(what, negation.Operand)
		return length{-l.months, -l.micros}, err
	}
	if span := c.constantSpan(e); span.Months != 0 {
		rest := types.Value{Span: types.Span{Days: span.Days, Micros: span.Micros}}
		micros, err := fixedLength(what, scalar.Const(intervalType, rest))
		return length{int64(span.Months), micros}, err
	}
	micros, err := c.duration(what, e)
	return length{micros: micros}, err
}

// constantSpan returns zero for all that is not a constant interval, which is left to duration to explain.
func (c *clause) constantSpan(e ast.Expr) types.Span {
	o, err := c.expr(e)
	if err != nil || o.Op != scalar.OpConst {
		return types.Span{}
	}
	constant, err := c.cast(o, intervalType, scalar.Implicit)
	if err != nil || constant.Op != scalar.OpConst {
		return types.Span{}
	}
	value, _ := constant.Value() // An error leaves it zero.
	return value.Span
}

func checkLength(name string, l length) error {
	switch {
	case l.months != 0 && name == "gap":
		return sql.Unsupported("a session's gap in months or years").WithDetail("Their length varies.")
	case l.months != 0 && l.micros != 0 && name != "offset":
		return sql.Unsupported("a window's " + name + " that mixes months with days or a time")
	case max(l.months, -l.months) > maxWindowMonths:
		return sql.Errorf(sql.ProgramLimitExceeded, "a window's %s must be at most %d months", name, maxWindowMonths)
	case l.months <= 0 && l.micros <= 0 && name != "offset":
		return sql.Errorf(sql.InvalidParameterValue, "a window's %s must be greater than zero", name)
	case l.micros%microsPerMilli != 0:
		return sql.Errorf(sql.InvalidParameterValue, "a window's %s must be whole milliseconds", name)
	}
	return nil
}

// checkSlide checks HOP's slide, or CUMULATE's step, against the size.
func checkSlide(kind logical.WindowKind, slide, size length) error {
	name := "slide"
	if kind == logical.Cumulate {
		name = "step"
	}
	switch {
	case kind == logical.Cumulate && !divides(slide, size):
		return sql.Errorf(sql.InvalidParameterValue, "the size of CUMULATE must be a whole number of steps").
			WithHint("The step comes before the size. A size in months takes a step in months, or one that divides a day.")
	case kind == logical.Hop && size.months != 0 && slide.micros%types.MicrosPerDay != 0:
		return sql.Unsupported("a size in months with a slide that is not whole days")
	}
	const longestMonth = 31 * types.MicrosPerDay
	whole, part := size.months*longestMonth+size.micros, slide.months*longestMonth+slide.micros
	if perRow := (whole + part - 1) / part; perRow > maxWindowsPerRow {
		return sql.Errorf(sql.ProgramLimitExceeded, "%s would put each row in %d windows, and the limit is %d", kind, perRow, maxWindowsPerRow).
			WithHint("The %s comes before the size. Use a longer %[1]s or a shorter size.", name)
	}
	return nil
}

func divides(step, size length) bool {
	switch {
	case step.months != 0:
		return size.months != 0 && size.months%step.months == 0
	case size.months != 0:
		return types.MicrosPerDay%step.micros == 0
	default:
		return size.micros%step.micros == 0
	}
}

// isZone tells a time zone from an offset, in the place that either may have.
func (c *clause) isZone(e ast.Expr) bool {
	if literal, ok := e.(*ast.Literal); ok && literal.Kind == ast.String {
		_, err := types.Parse(intervalType, literal.Text)
		return err != nil
	}
	o, err := c.expr(e)
	return err == nil && o.Type.IsText() && o.Type.Kind != types.Unknown
}

func (c *clause) windowZone(window *logical.Window, e ast.Expr) error {
	o, err := c.expr(e)
	if err != nil {
		return err
	}
	if !o.Type.IsText() {
		return sql.Errorf(sql.DatatypeMismatch, "a window's time zone must be type text, not type %s", o.Type.Kind).At(o.start())
	}
	constant, err := c.cast(o, types.Of(types.Text), scalar.Implicit)
	switch {
	case err != nil || isPlaceholder(constant):
		return err
	case constant.Op != scalar.OpConst:
		return refuse("a window's time zone that is not a constant", o.start()).WithHint("Write a literal such as 'Europe/Paris'.")
	}
	name, _ := constant.Value() // Any text is valid, and NULL names no zone.
	zone, err := types.LoadZone(name.Text)
	if err != nil {
		return at(err, o.start())
	}
	cutInZone(window, zone, name.Text)
	return nil
}

func cutInZone(window *logical.Window, zone types.Zone, name string) {
	if zone == (types.Zone{}) {
		return
	}
	if offset, fits := hourlyOffset(window, zone); fits {
		window.Offset = offset
	} else {
		window.Zone = name
	}
}

// hourlyOffset returns the offset that puts windows of an hour or less in step with a zone's clocks in winter and
// in summer, if there is one. They then keep their length through the hour that the clocks repeat.
func hourlyOffset(window *logical.Window, zone types.Zone) (int64, bool) {
	period := window.Slide
	if window.Kind == logical.Cumulate {
		period = window.Size
	}
	if window.SizeMonths != 0 || window.SlideMonths != 0 || window.Size > types.MicrosPerHour || types.MicrosPerHour%period != 0 {
		return 0, false
	}
	offsetIn := func(month int64) int64 {
		utc := types.DateOf(2025, month, 1) * types.MicrosPerDay
		return ((window.Offset+utc-zone.ToLocal(utc))%period + period) % period
	}
	return offsetIn(1), offsetIn(1) == offsetIn(7)
}
