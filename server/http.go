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
func (s *Server) routes(api *rest.API, engine *session.Engine, listener net.Listener) http.Handler {
	routes := http.NewServeMux()
	api.Register(routes)
	routes.HandleFunc("GET /{$}", s.serveHome)
	return rest.Door{Users: engine.Users(), Loopback: !beyondLoopback(listener), Logger: s.options.Logger}.Admit(routes)
}

// serveHTTP answers in the background until stop is called.
func (s *Server) serveHTTP(listener net.Listener, leading func() error, leader http.Handler) (stop func() error) {
	if certificate := s.credentials.certificate; certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	web := rest.NewServer(rest.WithProbes(leading, leader), s.options.Logger)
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
