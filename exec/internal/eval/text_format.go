package eval

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// anyValueKernel finds the functions that take values of any type, NULLs included.
func anyValueKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "concat_ws":
		return given(1, concatWithSeparator(argumentsOf(e), zoneOf(e)))
	case "format":
		return given(1, building((&formatter{args: argumentsOf(e), zone: zoneOf(e)}).appendRow))
	case "quote_nullable":
		return building(func(dst []byte, c *call, row int) ([]byte, error) {
			if !c.args[0].valid.has(row) {
				return append(dst, "NULL"...), nil
			}
			return appendLiteral(dst, c.args[0].texts[row]), nil
		})
	case "num_nulls", "num_nonnulls":
		counted := e.Op == "num_nonnulls"
		return each(func(c *call, row int) (count int64, _ error) {
			for _, arg := range c.args {
				count += boolToInt(arg.valid.has(row) == counted)
			}
			return count, nil
		})
	case "pg_typeof":
		name := typeName(e.Args[0].Type)
		return each(func(*call, int) (string, error) { return name, nil })
	default:
		return nil
	}
}

func typeName(t types.Type) string {
	if t.Kind == types.Array {
		return t.Elem().Kind.String() + "[]"
	}
	return t.Kind.String()
}

func concatWithSeparator(args []argument, zone types.Zone) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		separator, limit := "", len(dst)+maxTextBytes
		for i := 1; i < len(args) && len(dst) <= limit; i++ {
			if value := args[i].at(c, row); !value.Null {
				dst, separator = zone.AppendText(append(dst, separator...), args[i].Type, value), c.args[0].texts[row]
			}
		}
		return dst, nil
	})
}

// A formatter computes format().
type formatter struct {
	args          []argument
	zone          types.Zone
	plain, quoted []byte
}

// A specifier is %[position$][-][width]verb.
type specifier struct {
	position, width int64
	leftAligned     bool
	verb            byte
}

func badFormat(message string, args ...any) error {
	return sql.Errorf(sql.InvalidParameterValue, message, args...)
}

func (f *formatter) appendRow(dst []byte, c *call, row int) ([]byte, error) {
	rest, limit := c.args[0].texts[row], len(dst)+maxTextBytes
	for position := int64(1); len(dst) <= limit; {
		before, after, found := strings.Cut(rest, "%")
		if dst = append(dst, before...); !found {
			break
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			dst = append(dst, '%')
			continue
		}
		s := specifier{position: position}
		var err error
		if rest, err = s.read(rest); err != nil {
			return nil, err
		}
		if s.position >= int64(len(f.args)) {
			return nil, badFormat("too few arguments for format()")
		}
		if dst, err = f.appendValue(dst, s, f.args[s.position].at(c, row)); err != nil {
			return nil, err
		}
		position = s.position + 1
	}
	return dst, nil
}

// cutNumber takes the digits that start s. Too many give the greatest integer.
func cutNumber(s string) (n int64, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	if len(rest) < len(s) {
		n, _ = strconv.ParseInt(s[:len(s)-len(rest)], 10, 32)
	}
	return n, rest
}

func (s *specifier) read(text string) (rest string, _ error) {
	if position, after := cutNumber(text); after != text && strings.HasPrefix(after, "$") {
		if s.position, text = position, after[1:]; position == 0 {
			return "", badFormat("format specifies argument 0, but arguments are numbered from 1")
		}
	}
	s.leftAligned = strings.HasPrefix(text, "-")
	switch s.width, rest = cutNumber(strings.TrimLeft(text, "-")); {
	case rest == "":
		return "", badFormat("unterminated format() type specifier")
	case rest[0] == '*':
		return "", sql.Unsupported("a width of * in format()")
	case !strings.Contains("sIL", rest[:1]):
		return "", badFormat("unrecognized format() type specifier %q", left(rest, 1))
	}
	s.verb = rest[0]
	return rest[1:], nil
}

func (f *formatter) appendValue(dst []byte, s specifier, value types.Value) (_ []byte, err error) {
	if f.plain = f.plain[:0]; !value.Null {
		f.plain = f.zone.AppendText(f.plain, f.args[s.position].Type, value)
	}
	switch {
	case s.verb == 's':
		f.quoted = append(f.quoted[:0], f.plain...)
	case s.verb == 'I' && value.Null:
		return nil, sql.Errorf(sql.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case s.verb == 'I':
		f.quoted = appendIdentifier(f.quoted[:0], view(f.plain))
	case value.Null:
		f.quoted = append(f.quoted[:0], "NULL"...)
	default:
		f.quoted = appendLiteral(f.quoted[:0], view(f.plain))
	}
	padding := s.width - countCharacters(view(f.quoted))
	if s.leftAligned {
		return appendTimes(append(dst, f.quoted...), " ", padding)
	}
	dst, err = appendTimes(dst, " ", padding)
	return append(dst, f.quoted...), err
}
