package pgcopy

import (
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// A lineReader cuts text or CSV into records. The first line end fixes the style of all the others.
type lineReader struct {
	*Reader
	text    []byte
	lineEnd string
	// special marks the bytes that can end a record, or keep it from ending.
	special [256]bool
	// ended reports that the input or its end marker has been reached.
	ended bool

	inQuotes bool
}

func newLineReader(r *Reader) *lineReader {
	l := &lineReader{Reader: r}
	l.special['\n'], l.special['\r'] = true, true
	if r.options.Format == CSV {
		l.special[r.options.Quote], l.special[r.options.Escape] = true, true
	} else {
		l.special['\\'] = true
	}
	return l
}

// next puts the next record in text, without its line end, or returns io.EOF.
func (l *lineReader) next() error {
	if l.ended {
		return io.EOF
	}
	l.text, l.inQuotes = l.text[:0], false
	l.line++
	var err error
	if l.options.Format == CSV {
		err = l.csvMarker()
	}
	for done := false; !done && err == nil; {
		var c byte
		if c, err = l.takeOrdinary(); err == nil {
			done, err = l.takeSpecial(c)
		}
	}
	if errors.Is(err, io.EOF) {
		if l.ended = true; len(l.text) > 0 {
			return nil
		}
	}
	return err
}

// takeOrdinary adds bytes to text up to the next special one, which it consumes and returns.
func (l *lineReader) takeOrdinary() (byte, error) {
	for {
		buffered, err := l.in.Peek(max(l.in.Buffered(), 1))
		if err != nil {
			return 0, err
		}
		n := l.ordinary(buffered)
		if l.text = append(l.text, buffered[:n]...); len(l.text) >= format.MaxRecordBytes {
			return 0, l.located(tooLong(), "")
		}
		if n < len(buffered) {
			l.skip(n + 1)
			return buffered[n], nil
		}
		l.skip(n)
	}
}

// ordinary returns how many bytes come before one that needs more than a note of whether quotes are open.
func (l *lineReader) ordinary(buffered []byte) int {
	special := &l.special
	for n, c := range buffered {
		if !special[c] {
			continue
		}
		if l.options.Format != CSV || c != l.options.Quote {
			return n
		}
		l.inQuotes = !l.inQuotes
	}
	return len(buffered)
}

// skip consumes bytes that have been peeked at, which cannot fail.
func (l *lineReader) skip(n int) { _, _ = l.in.Discard(n) }

// peek returns up to n bytes. It returns fewer only at the end of the input.
func (l *lineReader) peek(n int) (string, error) {
	ahead, err := l.in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return format.View(ahead), err
}

// takeSpecial reports whether c ends the record.
func (l *lineReader) takeSpecial(c byte) (done bool, err error) {
	switch {
	case (c == '\n' || c == '\r') && !l.inQuotes:
		return true, l.endLine(c)
	case l.options.Format == Text:
		return false, l.takeBackslash()
	case c == l.options.Escape && l.inQuotes:
		ahead, err := l.peek(1)
		if l.text = append(l.text, c); ahead != "" && (ahead[0] == l.options.Quote || ahead[0] == c) {
			l.text = append(l.text, ahead[0])
			l.skip(1)
		}
		return false, err
	case c == '\n' && l.lineEnd == "\n", c == '\r' && l.lineEnd != "\n":
		l.line++
	}
	l.text = append(l.text, c)
	return false, nil
}

func (l *lineReader) endLine(c byte) error {
	found, name, escape := "\n", "newline", `\n`
	if c == '\r' {
		found, name, escape = "\r", "carriage return", `\r`
	}
	if c == '\r' && l.lineEnd != "\r" && l.lineEnd != "\n" {
		ahead, err := l.peek(1)
		if err != nil {
			return err
		}
		if ahead == "\n" {
			found = "\r\n"
			l.skip(1)
		}
	}
	switch {
	case l.lineEnd == "" || l.lineEnd == found:
		l.lineEnd = found
		return nil
	case l.options.Format == CSV:
		return l.located(badFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name), "")
	default:
		return l.located(badFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escape, name), "")
	}
}

// takeBackslash keeps an escape as it is, even of a line end. It returns io.EOF at the end marker.
func (l *lineReader) takeBackslash() error {
	ahead, err := l.peek(1)
	if err != nil {
		return err
	}
	if ahead != "." {
		l.text = append(append(l.text, '\\'), ahead...)
		l.skip(len(ahead))
		return nil
	}
	l.skip(1)
	if ahead, err = l.peek(2); err != nil {
		return err
	}
	if fault := l.markerFault(ahead); fault != "" {
		return l.located(badFormat("%s", fault), "")
	}
	return l.drain()
}

const (
	markerCorrupt = "end-of-copy marker corrupt"
	markerStyle   = "end-of-copy marker does not match previous newline style"
)

// markerFault says what is wrong with the bytes after \. if they are not a line end.
func (l *lineReader) markerFault(after string) string {
	want := l.lineEnd
	if want == "\r\n" && after != "" && after[0] == '\r' {
		after, want = after[1:], "\n"
	}
	switch {
	case after == "" || after[0] != '\r' && after[0] != '\n':
		return markerCorrupt
	case want != "" && want != after[:1]:
		return markerStyle
	default:
		return ""
	}
}

// csvMarker returns io.EOF if the record is the end marker. Anything else that starts with \. is data.
func (l *lineReader) csvMarker() error {
	ahead, err := l.peek(1)
	if err != nil || ahead != `\` {
		return err
	}
	if ahead, err = l.peek(len(`\.`) + 2); err != nil || len(ahead) < 3 || ahead[1] != '.' {
		return err
	}
	switch fault := l.markerFault(ahead[2:]); {
	case fault == "":
		return l.drain()
	case fault == markerStyle && (l.lineEnd != "\r\n" || ahead[2] == '\r'):
		return l.located(badFormat("%s", fault), "")
	default:
		return nil
	}
}

// drain ignores what follows the end marker, but not a client's failure to send it.
func (l *lineReader) drain() error {
	if _, err := io.Copy(io.Discard, l.in); err != nil {
		return err
	}
	return io.EOF
}
