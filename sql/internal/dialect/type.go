package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var (
	// longTypeStarts can start a type's name of several words.
	longTypeStarts = lexer.Words("double national character char nchar bit time timestamp")
	varyingTypes   = lexer.Words("character char nchar bit")
	// fieldRanges has each field of an interval, and those that can follow it after TO.
	fieldRanges = map[string][]string{
		"year": {"month"}, "month": nil,
		"day": {"hour", "minute", "second"}, "hour": {"minute", "second"}, "minute": {"second"}, "second": nil,
	}
	otherUnits = lexer.Words("microsecond millisecond week quarter")
)

// maxTypeDepth is more than any type that exists can need.
const maxTypeDepth = 64

// Type reads a type's name.
func Type(c *lexer.Cursor) ast.Type { return (&typeReader{Cursor: c}).read() }

// A typeReader reads types that may hold others.
type typeReader struct {
	*lexer.Cursor
	// open counts the types that hold this one, and angles those of them that a > is still to close.
	open, angles int
	// closed counts those that a token such as >> has closed ahead of their turn.
	closed int
}

func (r *typeReader) read() (typ ast.Type) {
	if r.open++; r.open > maxTypeDepth {
		r.Fail(sql.Errorf(sql.StatementTooComplex, "type is nested too deeply").At(r.Pos()))
	}
	switch pos := r.Pos(); {
	case r.At("map", "<"), r.At("multiset", "<"):
		refuseWithHint(r.Cursor, "type "+strings.ToUpper(r.Peek().Text), "Use jsonb.")
	case r.Accept("array", "<"):
		r.inAngles(func() { typ = r.read() })
		typ.ArrayDims++
	case r.Accept("row", "<"):
		r.inAngles(func() { typ = r.row(pos) })
	case r.Accept("row", "("):
		outer := r.angles
		r.angles = 0
		typ, r.angles = r.row(pos), outer
		r.Expect(")")
	default:
		if typ = baseType(r.Cursor); isInterval(typ) && typ.Modifiers == nil {
			intervalFields(r.Cursor, &typ, false)
		}
	}
	if r.open--; r.closed == 0 {
		typ.ArrayDims += arraySuffixes(r.Cursor)
	}
	return typ
}

func (r *typeReader) inAngles(read func()) {
	r.angles++
	read()
	if next := r.Peek(); r.closed == 0 && next.Kind == lexer.Operator && strings.Trim(next.Text, ">") == "" && len(next.Text) <= r.angles {
		r.closed = len(r.Next().Text)
	}
	if r.closed == 0 {
		r.Unexpected()
		return
	}
	r.angles--
	r.closed--
}

func (r *typeReader) row(pos int) ast.Type {
	typ := ast.Type{Pos: pos, Name: "row"}
	for more := true; more; more = r.closed == 0 && r.Accept(",") {
		typ.Members = append(typ.Members, ast.Member{Name: r.Label(), Type: r.read()})
	}
	return typ
}

func arraySuffixes(c *lexer.Cursor) (dims int) {
	if c.Accept("array") {
		acceptBrackets(c)
		return 1
	}
	for acceptBrackets(c) {
		dims++
	}
	return dims
}

// acceptBrackets reads [] or [n]. PostgreSQL ignores the size too.
func acceptBrackets(c *lexer.Cursor) bool {
	if !c.Accept("[") {
		return false
	}
	if c.Peek().Kind == lexer.Integer {
		c.Next()
	}
	c.Expect("]")
	return true
}

// baseType reads as much of a type's name as can stand before the string of a typed literal.
func baseType(c *lexer.Cursor) ast.Type {
	quoted := c.Peek().Kind == lexer.QuotedName || c.Ahead(1).Is(".") && c.Ahead(2).Kind == lexer.QuotedName
	last := c.Peek()
	name := c.FunctionName()
	typ := ast.Type{Pos: name.Pos, Schema: name.Schema, Name: name.Name, Quoted: quoted}
	if name.Schema != "" {
		typ.Modifiers = modifiers(c)
		return typ
	}
	for last.Is("double") && c.At("precision") ||
		last.Is("national") && (c.At("character") || c.At("char")) ||
		last.In(varyingTypes) && c.At("varying") {
		last = c.Next()
		typ.Name += " " + last.Text
	}
	typ.Modifiers = modifiers(c)
	if last.Is("time") || last.Is("timestamp") {
		if c.At("with", "local", "time", "zone") {
			refuseWithHint(c, "WITH LOCAL TIME ZONE", "Write TIMESTAMPTZ.")
		}
		if c.At("with", "time") || c.At("without") {
			typ.Name += " " + c.Next().Text + " time zone"
			c.Expect("time", "zone")
		}
	}
	return typ
}

func modifiers(c *lexer.Cursor) []int {
	if !c.Accept("(") {
		return nil
	}
	var values []int
	for more := true; more; more = c.Accept(",") {
		if c.Peek().IsName() || c.Peek().Kind == lexer.String {
			c.Refuse("a type modifier that is not an integer")
		}
		pos, sign := c.Pos(), ""
		if c.Accept("-") {
			sign = "-"
		}
		value, err := strconv.ParseInt(sign+c.ExpectKind(lexer.Integer).Text, 10, 32)
		if err != nil {
			c.Fail(sql.Errorf(sql.NumericValueOutOfRange, "type modifier is out of range for type integer").At(pos))
		}
		values = append(values, int(value))
	}
	c.Expect(")")
	return values
}

func isInterval(typ ast.Type) bool { return typ.Name == "interval" && typ.Schema == "" && !typ.Quoted }

// literalFields reads the fields after INTERVAL 'text'. To PostgreSQL, INTERVAL '5' DAYS is five seconds with an alias,
// which nobody means, so after a bare number a plural is a field, as in Flink, and other units are refused.
func literalFields(c *lexer.Cursor, typ *ast.Type, text string) {
	bare := strings.Trim(text, "0123456789+-. ") == ""
	if unit := strings.TrimSuffix(c.Peek().Text, "s"); bare && c.Peek().Kind == lexer.Word && otherUnits[unit] {
		refuseWithHint(c, "the interval field "+strings.ToUpper(unit), "Put the unit inside the quotes, as in INTERVAL '2 weeks'.")
	}
	intervalFields(c, typ, bare)
}

func intervalFields(c *lexer.Cursor, typ *ast.Type, plurals bool) {
	field := c.Peek().Text
	if plurals {
		field = strings.TrimSuffix(field, "s")
	}
	ends, ok := fieldRanges[field]
	if !ok || c.Peek().Kind != lexer.Word {
		return
	}
	c.Next()
	typ.Fields = field
	if field != "second" && c.At("(") {
		refuseWithHint(c, "a precision on "+strings.ToUpper(field), "Leave it out.")
	}
	if ends != nil && c.Accept("to") {
		if !slices.ContainsFunc(ends, c.Peek().Is) {
			c.Unexpected()
		}
		field = c.Next().Text
		typ.Fields += " to " + field
	}
	if field == "second" {
		typ.Modifiers = modifiers(c)
	}
}
