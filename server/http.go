package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// httpTimeout keeps a client that sends nothing from holding a connection.
const httpTimeout = 30 * time.Second

// serveHTTP answers in the background until stop is called.
func (s *Server) serveHTTP(listener net.Listener, logger *slog.Logger) (stop func() error) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /{$}", s.serveHome)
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
