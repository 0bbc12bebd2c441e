package pgwire

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql"
)

// flushBytes is how much output gathers before it is written unasked.
const flushBytes = 64 << 10

func (c *conn) send(message pgproto3.BackendMessage) {
	output, err := message.Encode(c.output)
	if err != nil {
		c.end(sql.Errorf(sql.ProgramLimitExceeded, "cannot encode a message: %v", err))
		return
	}
	c.output = output
}

// flush writes the output. If that fails it ends the connection.
func (c *conn) flush() error {
	_, err := c.socket.Write(c.output)
	if c.output = c.output[:0]; cap(c.output) > 4*flushBytes {
		c.output = nil
	}
	if err != nil {
		c.end(errHungUp)
		return context.Cause(c.ctx)
	}
	return nil
}

// Flush implements Client.
func (c *conn) Flush() error { return c.flush() }

// A textError is an error whose position refers to text.
type textError struct {
	error
	text string
}

func (e textError) Unwrap() error { return e.error }

func within(text string, err error) error {
	if err == nil {
		return nil
	}
	return textError{err, text}
}

// fail reports err, if there is one. A connection that is ending reports why it ends instead.
func (c *conn) fail(err error) {
	if err == nil || c.ctx.Err() != nil {
		return
	}
	located, _ := errors.AsType[textError](err)
	fault := sql.AsError(err)
	if fault.Code == sql.InternalError {
		c.server.config.Logger.Error("a statement failed", "error", err)
	}
	c.session.Fail()
	c.send(report("ERROR", fault, located.text))
}

func report(severity string, fault *sql.Error, text string) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(fault.Code),
		Message: printable(fault.Message), Detail: printable(fault.Detail), Hint: printable(fault.Hint),
	}
	if fault.Pos > 0 && text != "" && fault.Pos <= len(text)+1 {
		response.Position = int32(utf8.RuneCountInString(text[:fault.Pos-1]) + 1)
	}
	return response
}

// printable keeps quoted input from ending a field early, or from breaking a client's decoder.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Notice implements Client.
func (c *conn) Notice(notice *sql.Error) {
	severity := "NOTICE"
	if notice.Code == sql.Warning || notice.Code == sql.ActiveTransaction || notice.Code == sql.NoActiveTransaction {
		severity = "WARNING"
	}
	c.send((*pgproto3.NoticeResponse)(report(severity, notice, "")))
}

// Report implements Client.
func (c *conn) Report(name, value string) {
	c.send(&pgproto3.ParameterStatus{Name: name, Value: printable(value)})
}
