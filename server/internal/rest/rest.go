// Package rest is the JobManager's HTTP API, and a client for it. Requests and responses are JSON, of bounded size,
// and a failure carries its SQLSTATE. Every route stands behind Admit, which asks for the passwords that SQL does,
// and keeps out web pages of other origins. openapi.yaml describes them all.
// What a statement means is left to package session.
package rest

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// requestBytes bounds a request's body.
	requestBytes = 16 << 20

	jsonType = "application/json"
)

// A route returns the body of its response, and perhaps an error. With an error, only a *Response is sent along.
type route func(http.ResponseWriter, *http.Request) (any, error)

// An accepted is the answer to a request whose work goes on.
type accepted object

// A statusError is a fault in the request as HTTP sees it.
type statusError struct {
	status int
	cause  *sql.Error
}

func (e statusError) Error() string { return e.cause.Message }
func (e statusError) Unwrap() error { return e.cause }

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := serve(w, r)
	respond(w, body, err)
}

func respond(w http.ResponseWriter, body any, err error) {
	// The time that a statement took does not count against the client.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferWait))
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		failure := Response{Error: sql.AsError(err)}
		if partial, ok := body.(*Response); ok && partial != nil {
			failure.Results = partial.Results
		}
		body = failure
		w.WriteHeader(statusOf(err))
	} else if _, goesOn := body.(accepted); goesOn {
		w.WriteHeader(http.StatusAccepted)
	}
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

// posted makes a route of a function that takes the request's body.
func posted[Body any](serve func(*http.Request, *Body) (any, error)) route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		var body Body
		if err := readBody(w, r, &body); err != nil {
			return nil, err
		}
		return serve(r, &body)
	}
}

// readBody takes an empty body for an empty object.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	// No form can send this type, and a script of another origin may not without leave.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
		return statusError{http.StatusUnsupportedMediaType, sql.Errorf(sql.ProtocolViolation, "the Content-Type must be %s", jsonType)}
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, requestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return statusError{http.StatusRequestEntityTooLarge, sql.Errorf(sql.ProgramLimitExceeded, "the request is over %d MiB", requestBytes>>20)}
	}
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return sql.Errorf(sql.ProtocolViolation, "the request cannot be read: %v", err)
	}
	return nil
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[statusError](err); ok {
		return refusal.status
	}
	switch code := sql.AsError(err).Code; {
	case code == sql.DuplicateTable, code[:2] == "23", code[:2] == "2B", code[:2] == "55":
		return http.StatusConflict
	case code == sql.InsufficientPrivilege, code == sql.InvalidAuthorization:
		return http.StatusForbidden
	case code[:2] == "53", code == sql.AdminShutdown:
		return http.StatusServiceUnavailable
	case code[:2] == "XX", code == sql.IOError:
		return http.StatusInternalServerError
	default:
		return http.StatusBadRequest
	}
}
