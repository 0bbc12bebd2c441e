package rest

import (
	"fmt"
	"net/http"

	"github.com/millrace-sql/millrace/sql"
)

// WithProbes puts /healthz and /readyz, which need no password, before what a leader serves.
// While leading fails, only /healthz is served.
func WithProbes(leading func() error, leader http.Handler) http.Handler {
	mux := http.NewServeMux()
	probes(leading).addTo(mux)
	mux.Handle("/", whileLeading(leading, leader))
	return mux
}

func probes(leading func() error) routeTable {
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return routeTable{"GET /healthz": ok, "GET /readyz": whileLeading(leading, ok)}
}

func whileLeading(leading func() error, leader http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := leading(); err != nil {
			respond(w, nil, statusError{http.StatusServiceUnavailable, sql.AsError(err)})
		} else {
			leader.ServeHTTP(w, r)
		}
	})
}
