// Package script runs a file of SQL: against a cluster that is already there, as Submit does, or in one that
// exists for the script alone, as Run does. Both stop at the first statement that fails, and name its file and line.
package script

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
)

// A Script is a file whose syntax is sound.
type Script struct {
	name, text string
	statements []binder.Parsed
}

// Output is where a script speaks: command tags and rows go to Results, and all else to Messages.
type Output struct {
	Results, Messages io.Writer
	// Progress may be nil. Another goroutine calls it.
	Progress func(lines []string)
}

// Parse reads a script in UTF-8, or in the encoding that its byte order mark tells. Errors call it by name.
func Parse(name string, content []byte) (*Script, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := &Script{name: name, text: string(content)}
	if s.statements, err = binder.Parse(s.text); err != nil {
		fault := sql.AsError(err)
		if !utf8.Valid(content) {
			fault.Hint = "Save the script as UTF-8."
		}
		return nil, s.locate(fault, 1)
	}
	return s, nil
}

// locate starts an error's message with its place in the file: its own, or else the given one.
func (s *Script) locate(err error, pos int) error {
	fault := sql.AsError(err)
	if fault.Pos > 0 {
		pos = fault.Pos
	}
	before := s.text[:min(pos-1, len(s.text))]
	line, column := 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	fault.Message, fault.Pos = fmt.Sprintf("%s:%d:%d: %s", s.name, line, column, fault.Message), 0
	return withDetail(fault)
}

// withDetail makes an error's text say all but its hint.
func withDetail(fault *sql.Error) *sql.Error {
	whole := *fault
	if whole.Code != sql.InternalError {
		whole.Message += fmt.Sprintf(" (SQLSTATE %s)", whole.Code)
	}
	if whole.Detail != "" {
		whole.Message, whole.Detail = whole.Message+"\n"+whole.Detail, ""
	}
	return &whole
}

func (o Output) notice(notice *sql.Error) {
	fmt.Fprintln(o.Messages, strings.TrimSpace("NOTICE: "+notice.Message+"\n"+strings.TrimSpace(notice.Detail+"\n"+notice.Hint)))
}
