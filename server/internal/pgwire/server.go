package pgwire

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/cluster/lobby"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql"
)

// DefaultMaxConnections is that of a Config that names none.
const DefaultMaxConnections = 500

const (
	// defaultMaxMessageBytes bounds what one message makes the server allocate. COPY takes any amount, in pieces.
	defaultMaxMessageBytes = 64 << 20
	defaultStartupTimeout  = 30 * time.Second
	// acceptPause keeps a process that is out of file descriptors from spinning.
	acceptPause = 100 * time.Millisecond
)

// A Config says how to serve. A zero limit means the default.
type Config struct {
	Handler         Handler
	Logger          *slog.Logger
	MaxMessageBytes int
	StartupTimeout  time.Duration
	// MaxConnections bounds the sessions, and MaxStrangers the connections that have yet to authenticate.
	MaxConnections, MaxStrangers int
	// Challenge says what a user must prove. If it is nil, nobody is asked.
	Challenge func(user string) (auth.Challenge, error)
	// Certificate, if set, makes TLS a condition of every session.
	Certificate *tls.Certificate
	// Refusal, if set, turns every client away before authentication. Only until then does libpq try its next host.
	Refusal error
}

// A Server runs one session for each connection.
type Server struct {
	config    Config
	listener  net.Listener
	stop      context.CancelCauseFunc
	running   sync.WaitGroup
	strangers lobby.Lobby

	mu     sync.Mutex
	conns  map[uint32]*conn
	lastID uint32
}

// Serve accepts connections in the background until Close. It takes over the listener.
func Serve(listener net.Listener, config Config) *Server {
	config.MaxMessageBytes = cmp.Or(config.MaxMessageBytes, defaultMaxMessageBytes)
	config.StartupTimeout = cmp.Or(config.StartupTimeout, defaultStartupTimeout)
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	ctx, stop := context.WithCancelCause(context.Background())
	s := &Server{config: config, listener: listener, stop: stop, conns: map[uint32]*conn{}}
	s.strangers.Size = cmp.Or(config.MaxStrangers, max(lobby.DefaultSize, config.MaxConnections))
	s.running.Go(func() { s.accept(ctx) })
	return s
}

// Close cancels every statement, tells each client why, and waits for the sessions to end.
func (s *Server) Close() error {
	s.stop(sql.Errorf(sql.AdminShutdown, "terminating connection due to administrator command"))
	err := s.listener.Close()
	s.running.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	for {
		socket, err := s.listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { s.serve(ctx, socket) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			s.config.Logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// register gives c the process id by which cancel requests find it, if there is room for another session.
func (s *Server) register(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.config.MaxConnections {
		return sql.Errorf(sql.TooManyConnections, "sorry, too many clients already").
			WithHint("The limit is %d. Close a connection, or raise --max-connections.", s.config.MaxConnections)
	}
	for c.id == 0 || s.conns[c.id] != nil {
		s.lastID++
		c.id = s.lastID
	}
	s.conns[c.id] = c
	return nil
}

// ProcessID implements Client.
func (c *conn) ProcessID() uint32 { return c.id }

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
}

func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.conns[request.ProcessID]; c != nil && subtle.ConstantTimeCompare(c.secret, request.SecretKey) == 1 {
		if running := c.running.Load(); running != nil {
			running.cancel(nil)
		}
	}
}
