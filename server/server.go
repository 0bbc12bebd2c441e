// Package server runs millrace in one process: a cluster over a data folder, behind a PostgreSQL port and an HTTP port.
// There is no authentication: any user and database name connects, and all see the same tables.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// The addresses that a Config may leave out.
const (
	DefaultListen = "127.0.0.1:5433"
	DefaultHTTP   = "127.0.0.1:8081"
)

// A Config says how to run. Only DataDir is required.
type Config struct {
	// DataDir holds the tables, the queries and their state. It is created if need be.
	DataDir string
	// Listen is the address for PostgreSQL clients, and HTTP that for browsers and probes. Port 0 picks a free one.
	Listen, HTTP string
	// Insecure allows addresses beyond loopback.
	Insecure bool
	// Slots fixes the number of task slots. With zero they come on demand.
	Slots int
	// Memory is the bytes that the slots divide among them. The default is 1 GiB.
	Memory int64
	// Parallelism is that of a query that names none. The default is the cores, or 1 if Slots is set.
	Parallelism int
	// BatchRows is the most rows in a batch of the queries to be created. Results do not depend on it.
	BatchRows int
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Server is safe for concurrent use.
type Server struct {
	addr, httpAddr string
	close          func() error
}

// Start resumes every query in the data folder and returns once clients can connect.
// It fails if another process has the folder open.
func Start(config Config) (*Server, error) {
	defaults, err := config.queryDefaults()
	if err != nil {
		return nil, err
	}
	// The ports come first, so that a server that cannot have them leaves the data alone.
	sqlPort, err := listen("--listen", cmp.Or(config.Listen, DefaultListen), config.Insecure)
	if err != nil {
		return nil, err
	}
	httpPort, err := listen("--http", cmp.Or(config.HTTP, DefaultHTTP), config.Insecure)
	if err != nil {
		return nil, errors.Join(err, sqlPort.Close())
	}
	logger := cmp.Or(config.Logger, slog.Default())
	jobs, err := cluster.Start(context.Background(), cluster.Options{
		DataDir: config.DataDir, Slots: config.Slots, Memory: config.Memory, Logger: logger,
	})
	if err != nil {
		return nil, errors.Join(err, sqlPort.Close(), httpPort.Close())
	}

	s := &Server{addr: reachable(sqlPort), httpAddr: reachable(httpPort)}
	engine := &session.Engine{Cluster: jobs, Defaults: defaults, Version: Version()}
	wire := pgwire.Serve(sqlPort, pgwire.Config{Handler: engine.Open, Logger: logger})
	closeHTTP := s.serveHTTP(httpPort, logger)
	s.close = sync.OnceValue(func() error { return errors.Join(closeHTTP(), wire.Close(), jobs.Close()) })
	return s, nil
}

func (c Config) queryDefaults() (planner.Defaults, error) {
	defaults := planner.Defaults{Parallelism: c.Parallelism, BatchRows: cmp.Or(c.BatchRows, batch.DefaultRows)}
	switch {
	case c.DataDir == "":
		return defaults, errors.New("--data-dir must name a folder")
	case c.Parallelism < 0 || c.Parallelism > jobgraph.KeyGroups || c.BatchRows < 0:
		return defaults, fmt.Errorf("the parallelism must be from 1 to %d, and the rows of a batch at least 1", jobgraph.KeyGroups)
	case c.Slots > 0:
		defaults.Parallelism = cmp.Or(c.Parallelism, 1)
	default:
		defaults.Parallelism = cmp.Or(c.Parallelism, min(runtime.GOMAXPROCS(0), jobgraph.KeyGroups))
	}
	return defaults, nil
}

// Addr returns the host and port at which a PostgreSQL client on this machine reaches the server.
func (s *Server) Addr() string { return s.addr }

// HTTPAddr is Addr for HTTP.
func (s *Server) HTTPAddr() string { return s.httpAddr }

// Close ends every session, takes a last checkpoint of each query and releases the data folder. It may be repeated.
func (s *Server) Close() error { return s.close() }
