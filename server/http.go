package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// httpTimeout keeps a client that sends nothing from holding a connection.
const httpTimeout = 30 * time.Second

// routes are what a leader serves.
func (s *Server) routes(engine *session.Engine, listener net.Listener) http.Handler {
	routes := http.NewServeMux()
	rest.Register(routes, rest.Config{Engine: engine, Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback()})
	routes.HandleFunc("GET /readyz", serveOK)
	routes.HandleFunc("GET /{$}", s.serveHome)
	return routes
}

func serveOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// serveHTTP answers in the background until stop is called. While leading fails, only /healthz is served.
func serveHTTP(listener net.Listener, leading func() error, leader http.Handler, logger *slog.Logger) (stop func() error) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", serveOK)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if err := leading(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			leader.ServeHTTP(w, r)
		}
	})
	web := &http.Server{
		Handler: routes, ReadHeaderTimeout: httpTimeout, IdleTimeout: httpTimeout,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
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
