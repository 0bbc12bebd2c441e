// Package server runs the processes of millrace. A Server is a cluster over a data folder, behind a PostgreSQL port
// and an HTTP port. Its TaskManager is in the same process, or there are any number that StartWorker runs in others.
// While no user has a password, any name connects. Every database name means the same tables.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// The addresses that a Config may leave out.
const (
	DefaultListen = "127.0.0.1:5433"
	DefaultHTTP   = "127.0.0.1:8081"
)

// DefaultRPC is where TaskManagers look for a JobManager unless told otherwise.
const DefaultRPC = "127.0.0.1:6123"

// DefaultMaxConnections is that of a Config that names none.
const DefaultMaxConnections = pgwire.DefaultMaxConnections

// A Config says how to run. Only DataDir is required.
type Config struct {
	// DataDir holds the tables, the queries and their state. It is created if need be.
	DataDir string
	// Listen is the address for PostgreSQL clients, and HTTP that for browsers and probes. Port 0 picks a free one.
	Listen, HTTP string
	// RPC is the address at which TaskManagers join. If it is set the server has none of its own, nor Slots and Memory.
	RPC string
	// HeartbeatTimeout and CheckpointTimeout are those of cluster.Options.
	HeartbeatTimeout, CheckpointTimeout time.Duration
	// SubscribeRetention and SubscribeBytes are those of cluster.Options.
	SubscribeRetention time.Duration
	SubscribeBytes     int64
	// Etcd, Store and Provider are those of cluster.Options.
	Etcd     []string
	Store    string
	Provider cluster.ProviderOptions
	// Superuser, if it has a password, is created or given that password each time the server starts to lead.
	Superuser Login
	// TLS, if set, is required of SQL and HTTP clients.
	TLS KeyPair
	// Membership guards RPC.
	Membership Membership
	Reach      Reach
	// MaxConnections bounds the SQL sessions.
	MaxConnections int
	// Insecure allows Listen and HTTP beyond loopback without Superuser, and RPC without Membership.
	Insecure bool
	// Slots fixes the number of task slots. With zero they come on demand.
	Slots int
	// Memory is the bytes that the slots divide among them. The default is 1 GiB.
	Memory int64
	// QueryMemory is the bytes that ad-hoc statements share. The default is half of Memory, and at least 64 MiB.
	QueryMemory int64
	// Parallelism is that of a query that names none. The default is the cores, or 1 if Slots or RPC is set.
	Parallelism int
	// BatchRows is the most rows in a batch of the queries to be created. Results do not depend on it.
	BatchRows int
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Server is safe for concurrent use.
type Server struct {
	addr, httpAddr, rpcAddr string
	options                 cluster.Options
	defaults                planner.Defaults
	queryMemory             *memory.Pool
	credentials             credentials
	maxConnections          int

	// led gets the engine of the first term as leader, for Script.Run.
	led   chan *session.Engine
	ended chan struct{}
	close func() error
}

// Start resumes every query in the data folder and returns once clients can connect.
// It fails if another process has the folder open. With Etcd it returns at once, as a standby: see Ended.
func Start(config Config) (*Server, error) {
	defaults, err := config.queryDefaults()
	if err != nil {
		return nil, err
	}
	read, err := config.credentials()
	if err != nil {
		return nil, err
	}
	// The ports come first, so that a server that cannot have them leaves the data alone.
	open, err := config.openPorts(read)
	if err != nil {
		return nil, err
	}
	if err := config.confine(open); err != nil {
		return nil, errors.Join(err, open.close())
	}
	s := &Server{addr: reachable(open.sql), httpAddr: reachable(open.http), defaults: defaults, options: cluster.Options{
		DataDir: config.DataDir, Slots: config.Slots, Memory: config.Memory, Logger: cmp.Or(config.Logger, slog.Default()),
		RemoteWorkers: open.rpc != nil, HeartbeatTimeout: config.HeartbeatTimeout, CheckpointTimeout: config.CheckpointTimeout,
		SubscribeRetention: config.SubscribeRetention, SubscribeBytes: config.SubscribeBytes,
		Etcd: config.Etcd, Store: config.Store, Provider: config.Provider, Trust: read.trust,
	}}
	s.credentials, s.maxConnections = read, config.MaxConnections
	if read.certificate == nil && (beyondLoopback(open.sql) || beyondLoopback(open.http)) {
		s.options.Logger.Warn("without --tls-cert, rows and the passwords of HTTP clients cross the network unencrypted")
	}
	s.queryMemory = memory.NewPool(config.queryMemory())
	s.led = make(chan *session.Engine, 1)
	if open.rpc != nil {
		s.rpcAddr = reachable(open.rpc)
	}
	if len(config.Etcd) > 0 {
		s.startStandby(open)
		return s, nil
	}
	jobs, err := cluster.Start(context.Background(), s.options)
	if err != nil {
		return nil, errors.Join(err, open.close())
	}
	if err := s.appoint(context.Background(), jobs); err != nil {
		return nil, errors.Join(err, jobs.Close(), open.close())
	}
	s.close = s.serve(jobs, open)
	return s, nil
}

// appoint must come before serve, or the server would be open for a moment.
func (s *Server) appoint(ctx context.Context, jobs *cluster.Cluster) error {
	if s.credentials.password == "" {
		return nil
	}
	return auth.Users{Cluster: jobs}.Appoint(ctx, s.credentials.user, s.credentials.password)
}

// serve puts a cluster behind the ports. Stop closes it and them, and may be repeated.
func (s *Server) serve(jobs *cluster.Cluster, open ports) (stop func() error) {
	if open.rpc != nil {
		jobs.ServeWorkers(open.rpc)
	}
	engine := &session.Engine{Cluster: jobs, Defaults: s.defaults, Memory: s.queryMemory, Version: Version()}
	wire := pgwire.Serve(open.sql, pgwire.Config{
		Handler: engine.Open, Challenge: engine.Users().Challenge, Certificate: s.credentials.certificate,
		MaxConnections: s.maxConnections, Logger: s.options.Logger,
	})
	api := rest.New(engine, s.addr, s.options.Logger)
	closeHTTP := s.serveHTTP(open.http, jobs.Leading, s.routes(api, engine, open.http))
	select {
	case s.led <- engine:
	default:
	}
	return sync.OnceValue(func() error {
		err := closeHTTP()
		api.Close()
		return errors.Join(err, wire.Close(), jobs.Close())
	})
}

// ports are the listeners of a Server. rpc is nil if its TaskManager is in the same process.
type ports struct{ sql, http, rpc net.Listener }

// ports returns those for SQL, HTTP and RPC.
func (c Config) ports(read credentials) [3]port {
	guarded := c.Insecure || read.password != ""
	return [3]port{
		clientPort("--listen", cmp.Or(c.Listen, DefaultListen), guarded), clientPort("--http", cmp.Or(c.HTTP, DefaultHTTP), guarded),
		clusterPort(c.RPC, c.Insecure || read.trust.Guarded()),
	}
}

func (c Config) openPorts(read credentials) (p ports, err error) {
	wanted := c.ports(read)
	if p.sql, err = wanted[0].listen(); err == nil {
		p.http, err = wanted[1].listen()
	}
	if err == nil && c.RPC != "" {
		p.rpc, err = wanted[2].listen()
	}
	if err != nil {
		return ports{}, errors.Join(err, p.close())
	}
	return p, nil
}

func (p ports) close() (err error) {
	for _, listener := range []net.Listener{p.sql, p.http, p.rpc} {
		if listener != nil {
			err = errors.Join(err, listener.Close())
		}
	}
	return err
}

func (c Config) queryMemory() int64 {
	return cmp.Or(c.QueryMemory, max(64<<20, cmp.Or(c.Memory, memory.OfMachine(), cluster.DefaultMemory)/2))
}

func (c Config) queryDefaults() (planner.Defaults, error) {
	defaults := planner.Defaults{Parallelism: c.Parallelism, BatchRows: cmp.Or(c.BatchRows, batch.DefaultRows)}
	switch {
	case c.DataDir == "":
		return defaults, errors.New("--data-dir must name a folder")
	case c.MaxConnections < 0:
		return defaults, errors.New("--max-connections must be at least 1")
	case c.Parallelism < 0 || c.Parallelism > jobgraph.KeyGroups || c.BatchRows < 0:
		return defaults, fmt.Errorf("the parallelism must be from 1 to %d, and the rows of a batch at least 1", jobgraph.KeyGroups)
	case c.Slots > 0 || c.RPC != "":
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

// URL is that of the HTTP port.
func (s *Server) URL() string {
	if s.credentials.certificate != nil {
		return "https://" + s.httpAddr
	}
	return "http://" + s.httpAddr
}

// RPCAddr is Addr for TaskManagers. It is empty without Config.RPC.
func (s *Server) RPCAddr() string { return s.rpcAddr }

// Ended closes when a server with Etcd gives up, as on storage that is not its own. Close then returns why.
func (s *Server) Ended() <-chan struct{} { return s.ended }

// Close ends every session, takes a last checkpoint of each query and releases the data folder. It may be repeated.
func (s *Server) Close() error { return s.close() }
