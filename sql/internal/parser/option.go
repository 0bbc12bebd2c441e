package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

// options reads (key = value, …).
func (p parser) options() []statement.Option {
	var options []statement.Option
	p.Expect("(")
	for more := true; more; more = p.Accept(",") {
		option := statement.Option{Pos: p.Pos(), Value: "true"}
		if p.Peek().Kind == lexer.String {
			option.Key = strings.ToLower(p.Next().Text)
		} else {
			option.Key = p.dottedName()
		}
		if p.Accept("=") {
			option.Value = p.value()
		}
		option.End = option.Pos + len(p.TextSince(option.Pos))
		options = append(options, option)
	}
	p.Expect(")")
	if repeat := firstRepeat(options); repeat != nil {
		p.Fail(sql.Errorf(sql.InvalidParameterValue, `parameter "%s" specified more than once`, repeat.Key).At(repeat.Pos))
	}
	return options
}

func firstRepeat(options []statement.Option) *statement.Option {
	seen := map[string]bool{}
	for i, option := range options {
		if seen[option.Key] {
			return &options[i]
		}
		seen[option.Key] = true
	}
	return nil
}

// dottedName reads the name of an option or a setting, in which case never matters.
func (p parser) dottedName() string {
	var parts []string
	for more := true; more; more = p.Accept(".") {
		parts = append(parts, p.Label().Name)
	}
	return strings.ToLower(strings.Join(parts, "."))
}

// value reads a string, a number or a word.
func (p parser) value() string {
	sign := ""
	switch {
	case p.Accept("-"):
		sign = "-"
	case p.Accept("+"):
	case p.Peek().Kind == lexer.String || p.Peek().IsLabel():
		return p.Next().Text
	}
	if !p.Peek().IsNumber() {
		p.Unexpected()
	}
	return sign + p.Next().Text
}
