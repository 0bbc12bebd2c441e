package server

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/server/internal/session"
	"github.com/millrace-sql/millrace/server/internal/ui"
)

// routes are what a leader serves to its users.
func (s *Server) routes(api *rest.API, engine *session.Engine, listener net.Listener) http.Handler {
	routes := http.NewServeMux()
	api.Register(routes)
	ui.Register(routes)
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
