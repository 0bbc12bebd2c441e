package rest

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql"
)

// maxRequests bounds the requests in progress, each of which may hold a body and a result in memory.
const maxRequests = 100

var errNeedsPassword = sql.Errorf(sql.InvalidPassword, "this server needs a user and a password").
	WithHint("They are those of SQL. Give them to curl with -u, or to millrace submit with --user and --password-file.")

// A Door says whom to admit.
type Door struct {
	Users auth.Users
	// Loopback reports that the server listens only on this machine, so that every honest request names this machine.
	Loopback bool
	Logger   *slog.Logger
}

type identityKey struct{}

func identityOf(r *http.Request) auth.Identity {
	return r.Context().Value(identityKey{}).(auth.Identity)
}

// Admit passes on the requests that come from a user, and not from a web page of another origin.
func (d Door) Admit(inside http.Handler) http.Handler {
	origins, seats := http.NewCrossOriginProtection(), make(chan struct{}, maxRequests)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		if err := d.checkOrigin(origins, r); err != nil {
			respond(w, nil, err)
			return
		}
		who, err := d.identify(w, r)
		if err != nil {
			respond(w, nil, err)
			return
		}
		select {
		case seats <- struct{}{}:
			defer func() { <-seats }()
			leaveLobby(r)
			inside.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), identityKey{}, who)))
		default:
			w.Header().Set("Connection", "close") // Or the answer would wait for the body.
			respond(w, nil, sql.Errorf(sql.TooManyConnections, "%d HTTP requests are in progress already", maxRequests))
		}
	})
}

func (d Door) checkOrigin(origins *http.CrossOriginProtection, r *http.Request) error {
	// A page whose own name resolves to this machine is of the same origin to a browser. Only Host gives it away.
	if d.Loopback && !isLoopback(r.Host) {
		return sql.Errorf(sql.InsufficientPrivilege, "host %q is not a name of this machine", r.Host).WithHint("Use localhost or 127.0.0.1.")
	}
	if err := origins.Check(r); err != nil {
		return sql.Errorf(sql.InsufficientPrivilege, "%v", err)
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (d Door) identify(w http.ResponseWriter, r *http.Request) (auth.Identity, error) {
	name, password, _ := r.BasicAuth()
	challenge, err := d.Users.Challenge(cmp.Or(name, auth.DefaultUser))
	if err != nil || challenge.Verifier == nil {
		return challenge.Identity, err
	}
	refusal := errNeedsPassword
	if password != "" {
		if challenge.Verifier.Matches(password) {
			return challenge.Identity, nil
		}
		d.Logger.Warn("password authentication failed", "user", challenge.Identity.Name, "client", r.RemoteAddr)
		refusal = challenge.Failure()
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
	return auth.Identity{}, statusError{http.StatusUnauthorized, refusal}
}
