package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// routes are what a leader serves to its users.
func (s *Server) routes(engine *session.Engine, listener net.Listener) http.Handler {
	routes := http.NewServeMux()
	rest.Register(routes, engine)
	routes.HandleFunc("GET /{$}", s.serveHome)
	return rest.Door{Users: engine.Users(), Loopback: !beyondLoopback(listener), Logger: s.options.Logger}.Admit(routes)
}

func serveOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// serveHTTP answers in the background until stop is called. While leading fails, only /healthz is served.
// The two probes need no password.
func (s *Server) serveHTTP(listener net.Listener, leading func() error, leader http.Handler) (stop func() error) {
	whileLeading := func(serve http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if err := leading(); err != nil {
				rest.Unavailable(w, err)
			} else {
				serve(w, r)
			}
		}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", serveOK)
	routes.HandleFunc("GET /readyz", whileLeading(serveOK))
	routes.HandleFunc("/", whileLeading(leader.ServeHTTP))
	if certificate := s.credentials.certificate; certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	web := rest.NewServer(routes, s.options.Logger)
	var serving errgroup.Group
	serving.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return func() error { return errors.Join(web.Close(), serving.Wait()) }
}

func (s *Server) serveHome(w http.ResponseWriter, _ *http.Request) {
	host, port, _ := net.SplitHostPort(s.Addr())
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintf(w, "millrace %s is running.\n\nConnect with:   psql -h %s -p %s\nThen type:      SHOW STREAMING QUERIES;\n",
		Version(), host, port)
}
