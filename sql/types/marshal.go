package types

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// MarshalText stores a type as its name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Type) UnmarshalText(text []byte) (err error) {
	s := scanner{string(text)}
	if *t, err = s.typeName(); err == nil && !s.done() {
		return s.invalidTypeName()
	}
	return err
}

func (t Type) rowName() string {
	var parts []string
	for _, field := range t.Fields() {
		name := field.Name
		if s := (scanner{name}); s.take(isPlainInName) == "" || !s.done() || isDigit(name[0]) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		parts = append(parts, name+" "+field.Type.String())
	}
	return "row(" + strings.Join(parts, ", ") + ")"
}

func isPlainInName(c byte) bool { return c-'a' < 26 || isDigit(c) || c == '_' }

func (s *scanner) invalidTypeName() error {
	return sql.Errorf(sql.SyntaxError, "invalid type name at %q", s.rest)
}

func (s *scanner) acceptText(text string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, text)
	return found
}

func (s *scanner) typeName() (t Type, err error) {
	if s.acceptText("row(") {
		t, err = s.fieldList()
	} else {
		t, err = s.plainTypeName()
	}
	if err == nil && s.acceptText("[]") {
		return ArrayOf(t)
	}
	return t, err
}

func (s *scanner) plainTypeName() (Type, error) {
	inWords := func(c byte) bool { return isPlainInName(c) || isLetter(c) || c == ' ' || c == '"' }
	name := s.take(inWords)
	for _, unspelled := range []Kind{Unknown, JSONText} {
		if name == unspelled.String() {
			return Of(unspelled), nil
		}
	}
	var modifiers []int
	for s.accept('(') || modifiers != nil && s.accept(',') {
		modifier, err := strconv.Atoi(s.take(isDigit))
		if err != nil {
			return Type{}, s.invalidTypeName()
		}
		modifiers = append(modifiers, modifier)
	}
	if modifiers != nil && !s.accept(')') {
		return Type{}, s.invalidTypeName()
	}
	return Lookup(name+s.take(inWords), modifiers)
}

func (s *scanner) fieldList() (Type, error) {
	var fields []Field
	for more := true; more; more = s.acceptText(", ") {
		name := s.fieldName()
		s.accept(' ')
		t, err := s.typeName()
		if err != nil {
			return Type{}, err
		}
		fields = append(fields, Field{name, t})
	}
	if !s.accept(')') {
		return Type{}, s.invalidTypeName()
	}
	return RowOf(fields...)
}

func (s *scanner) fieldName() string {
	var pieces []string
	for s.accept('"') {
		pieces = append(pieces, s.take(func(c byte) bool { return c != '"' }))
		s.accept('"')
	}
	return strings.Join(pieces, `"`) + s.take(isPlainInName)
}
