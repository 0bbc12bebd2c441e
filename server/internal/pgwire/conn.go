package pgwire

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// hangUpGrace lets short statements finish for a client that sent them and left without reading the answers.
	hangUpGrace = 200 * time.Millisecond
	// farewellTimeout is how long an ending connection waits for a client that does not read.
	farewellTimeout = time.Second
)

// errHungUp ends a connection on which there is nobody to tell.
var errHungUp = errors.New("the client closed the connection")

// A conn is one connection. One goroutine runs it; cancel requests touch only secret and running.
type conn struct {
	server *Server
	socket net.Conn
	// ctx lasts until end is called with the reason for closing the connection.
	ctx context.Context
	end context.CancelCauseFunc

	inbox   *inbox
	decoder *pgproto3.Backend
	output  []byte

	id      uint32
	secret  []byte
	running atomic.Pointer[portal]

	session    Session
	statements PreparedByName
	portals    map[string]*portal
	// portalBytes is the sum of their bytes, and portalsOpened counts all that there have been.
	portalBytes, portalsOpened int
	// skipping is set from an error in the extended protocol until Sync.
	skipping bool
}

func (s *Server) serve(ctx context.Context, socket net.Conn) {
	c := &conn{server: s, socket: socket, portals: map[string]*portal{}}
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.inbox = newInbox(c.ctx)
	c.decoder = pgproto3.NewBackend(c.inbox, nil)
	c.decoder.SetMaxBodyLen(s.config.MaxMessageBytes)
	context.AfterFunc(c.ctx, func() { _ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout)) })

	c.guard(c.converse)
	for name := range c.portals {
		c.guard(func() { c.closePortal(name) })
	}
	if c.session != nil {
		c.guard(c.session.Close)
	}
	s.unregister(c)
	if cause := context.Cause(c.ctx); !errors.Is(cause, errHungUp) {
		c.send(report("FATAL", sql.AsError(cause), ""))
		_ = c.flush() // The connection is closed either way.
	}
	c.socket.Close()
}

// readAhead hands the socket's input to the inbox.
func (c *conn) readAhead() {
	c.server.running.Go(func() {
		c.inbox.fill(c.ctx, c.socket)
		time.AfterFunc(hangUpGrace, func() { c.end(errHungUp) })
	})
}

// guard makes a panic end this connection alone.
func (c *conn) guard(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.config.Logger.Error("a session panicked", "panic", cause, "stack", string(debug.Stack()))
			c.end(sql.Errorf(sql.InternalError, "internal error: %v", cause).
				WithDetail("This session has ended. The server's log has the stack trace."))
		}
	}()
	work()
}

func (c *conn) converse() {
	if err := c.start(); err != nil {
		c.end(err)
	}
	for c.ctx.Err() == nil {
		if message, err := c.receive(c.ctx); err == nil {
			c.handle(message)
		}
	}
}

// receive returns a message that is valid until the next call. Any failure but that of ctx ends the connection.
func (c *conn) receive(ctx context.Context) (pgproto3.FrontendMessage, error) {
	c.inbox.ctx = ctx
	message, err := c.decoder.Receive()
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return message, err
	}
	if tooLong, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		err = sql.Errorf(sql.ProgramLimitExceeded, "a message of %d bytes exceeds the limit of %d bytes",
			tooLong.ActualBodyLen, tooLong.MaxExpectedBodyLen).WithHint("Send fewer rows in each statement, or use COPY.")
	} else if !errors.Is(err, errHungUp) {
		err = sql.Errorf(sql.ProtocolViolation, "invalid frontend message: %v", err)
	}
	c.end(err)
	return nil, err
}

func (c *conn) handle(message pgproto3.FrontendMessage) {
	switch message.(type) {
	case *pgproto3.Terminate:
		c.end(errHungUp)
	case *pgproto3.Sync:
		c.skipping = false
		c.ready()
	default:
		if !c.skipping {
			c.dispatch(message)
		}
	}
}

func (c *conn) dispatch(message pgproto3.FrontendMessage) {
	var err error
	switch m := message.(type) {
	case *pgproto3.Query:
		c.fail(c.query(m.String))
		c.ready()
	case *pgproto3.FunctionCall:
		c.fail(sql.Unsupported("the function call protocol"))
		c.ready()
	case *pgproto3.Parse:
		err = c.parse(m)
	case *pgproto3.Bind:
		err = c.bind(m)
	case *pgproto3.Describe:
		err = c.describe(m)
	case *pgproto3.Execute:
		err = c.execute(m)
	case *pgproto3.Close:
		err = c.close(m)
	case *pgproto3.Flush:
		err = c.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// These are left over from a COPY that failed.
	default:
		c.end(sql.Errorf(sql.ProtocolViolation, "unexpected password message"))
	}
	if err != nil {
		c.skipping = true
		c.fail(err)
	}
	if err != nil || len(c.output) >= flushBytes {
		_ = c.flush() // A failure ends the connection.
	}
}

// query runs the simple protocol. Nothing runs unless all of text parses, and an error skips the rest.
func (c *conn) query(text string) error {
	c.statements.Remove("")
	statements, err := c.parseText(text)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	for i, statement := range statements {
		p := c.openPortal("", &Prepared{text: text, Statement: statement})
		p.simple, p.last = true, i == len(statements)-1
		if err := p.run(0); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) parseText(text string) ([]Statement, error) {
	if _, err := types.Parse(types.Of(types.Text), text); err != nil {
		return nil, err
	}
	statements, err := c.session.Parse(text)
	return statements, within(text, err)
}

// ready ends a cycle of messages. Outside a transaction block, portals end with it.
func (c *conn) ready() {
	if c.session.Status() == Idle {
		c.ClosePortals(0)
	}
	if c.ctx.Err() == nil {
		c.fail(c.session.Sync(c.ctx))
	}
	if c.ctx.Err() == nil {
		c.send(&pgproto3.ReadyForQuery{TxStatus: byte(c.session.Status())})
		_ = c.flush() // A failure ends the connection.
	}
}

// Disconnect implements Client.
func (c *conn) Disconnect(cause error) { c.end(cause) }
