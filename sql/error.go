// Package sql holds the error that every layer uses to speak to a user.
// Its subpackages turn text into logical operators; package binder is the way in.
package sql

import (
	"context"
	"errors"
	"fmt"
)

// An Error is a fault to show to a user, in the fields of PostgreSQL's ErrorResponse.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
	Hint    string `json:"hint,omitempty"`
	// Pos is the 1-based byte offset of the fault in the text the client sent, or 0.
	Pos int `json:"pos,omitempty"`
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses a construct by name.
func Unsupported(construct string) *Error {
	return Errorf(FeatureNotSupported, "%s is not supported", construct)
}

func (e *Error) Error() string { return e.Message }

// At returns a copy of e that points at pos.
func (e *Error) At(pos int) *Error {
	located := *e
	located.Pos = pos
	return &located
}

// WithDetail returns a copy of e that says more about the cause.
func (e *Error) WithDetail(format string, args ...any) *Error {
	detailed := *e
	detailed.Detail = fmt.Sprintf(format, args...)
	return &detailed
}

// WithHint returns a copy of e that says what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// AsError returns the Error inside err, keeping any context that wrapping added to its message.
// An error with no SQLSTATE gets the nearest one.
func AsError(err error) *Error {
	var inner *Error
	switch {
	case errors.As(err, &inner):
		whole := *inner
		whole.Message = err.Error()
		return &whole
	case errors.Is(err, context.Canceled):
		return Errorf(QueryCanceled, "canceling statement due to user request")
	default:
		return &Error{Code: InternalError, Message: err.Error()}
	}
}
