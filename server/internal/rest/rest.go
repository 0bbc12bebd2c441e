// Package rest is the JobManager's HTTP API, and a client for it. Requests and responses are JSON, of bounded size,
// and a failure carries its SQLSTATE. There is no authentication, so the package sees to it that a web page
// of another origin can neither post to the API nor read it. What a statement means is left to package session.
package rest

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/server/internal/session"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// requestBytes bounds a request's body, and bodyWait the time in which it must arrive.
	requestBytes = 16 << 20
	bodyWait     = 30 * time.Second

	jsonType = "application/json"
)

// A Config says what to serve.
type Config struct {
	Engine *session.Engine
	// Loopback reports that the server listens only on this machine, so that every honest request names this machine.
	Loopback bool
}

type api struct {
	Config
	origins *http.CrossOriginProtection
}

// Register adds the API's routes.
func Register(routes *http.ServeMux, config Config) {
	a := &api{config, http.NewCrossOriginProtection()}
	routes.Handle("GET /catalog", a.handler(func(http.ResponseWriter, *http.Request) (any, error) { return a.Engine.Catalog() }))
	routes.Handle("POST /sql", a.handler(posted(a.runSQL)))
	routes.Handle("POST /jobs", a.handler(posted(a.submitJob)))
}

// A route returns the body of its response, and perhaps an error. With an error, only a *Response is sent along.
type route func(http.ResponseWriter, *http.Request) (any, error)

// A statusError is a fault in the request as HTTP sees it.
type statusError struct {
	status int
	cause  *sql.Error
}

func (e statusError) Error() string { return e.cause.Message }
func (e statusError) Unwrap() error { return e.cause }

func (a *api) handler(serve route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any
		err := a.admit(r)
		if err == nil {
			body, err = serve(w, r)
		}
		w.Header().Set("Content-Type", jsonType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err != nil {
			failure := Response{Error: sql.AsError(err)}
			if partial, ok := body.(*Response); ok && partial != nil {
				failure.Results = partial.Results
			}
			body = failure
			w.WriteHeader(statusOf(err))
		}
		_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
	})
}

func (a *api) admit(r *http.Request) error {
	// A page whose own name resolves to this machine is of the same origin to a browser. Only Host gives it away.
	if a.Loopback && !isLoopback(r.Host) {
		return statusError{http.StatusForbidden, sql.Errorf(sql.InsufficientPrivilege, "host %q is not a name of this machine", r.Host).
			WithHint("Use localhost or 127.0.0.1.")}
	}
	if err := a.origins.Check(r); err != nil {
		return statusError{http.StatusForbidden, sql.Errorf(sql.InsufficientPrivilege, "%v", err)}
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// posted makes a route of a function that takes the request's body.
func posted[Body any](serve func(*http.Request, *Body) (*Response, error)) route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		// No form can send this type, and a script of another origin may not without leave.
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
			return nil, statusError{http.StatusUnsupportedMediaType, sql.Errorf(sql.ProtocolViolation, "the Content-Type must be %s", jsonType)}
		}
		data, err := readBody(w, r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, statusError{http.StatusRequestEntityTooLarge, sql.Errorf(sql.ProgramLimitExceeded, "the request is over %d MiB", requestBytes>>20)}
		}
		var body Body
		if err == nil {
			err = json.Unmarshal(data, &body)
		}
		if err != nil {
			return nil, sql.Errorf(sql.ProtocolViolation, "the request cannot be read: %v", err)
		}
		return serve(r, &body)
	}
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	connection := http.NewResponseController(w)
	if err := connection.SetReadDeadline(time.Now().Add(bodyWait)); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, requestBytes))
	if err != nil {
		return nil, err
	}
	return data, connection.SetReadDeadline(time.Time{}) // Or it would cancel a long statement.
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[statusError](err); ok {
		return refusal.status
	}
	switch code := sql.AsError(err).Code; {
	case code == sql.DuplicateTable, code[:2] == "23", code[:2] == "2B", code[:2] == "55":
		return http.StatusConflict
	case code[:2] == "53", code == sql.AdminShutdown:
		return http.StatusServiceUnavailable
	case code[:2] == "XX", code == sql.IOError:
		return http.StatusInternalServerError
	default:
		return http.StatusBadRequest
	}
}
