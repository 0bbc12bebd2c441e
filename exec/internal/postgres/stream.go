package postgres

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A Stream yields committed transactions, whole and in order. One goroutine makes every call, and only Close after an error.
type Stream struct {
	*decoder
	conn  *pgx.Conn
	doing string
	// confirmed is the last that the server was told.
	confirmed LSN
	asked     bool
	stop      func() bool
}

// Stream reads the changes after from, until ctx ends. It takes the slot from whoever holds it.
func (c *Capture) Stream(ctx context.Context, from LSN) (*Stream, error) {
	s := &Stream{decoder: newDecoder(c.Tables, from), doing: "read replication slot " + c.Slot}
	err := c.address().visit(ctx, s.doing, func(conn *pgx.Conn) error {
		state, err := c.state(ctx, conn)
		if err != nil {
			return err
		}
		s.confirmed = state.Confirmed
		// A copy that was restored from a backup must fail before it disturbs the original.
		if err := c.checkResumable(state, from); err != nil {
			return err
		}
		if err := c.verify(ctx, conn); err != nil {
			return err
		}
		return c.evict(ctx, conn)
	})
	if err != nil {
		return nil, err
	}
	if s.conn, err = c.address().replicate(ctx); err != nil {
		return nil, err
	}
	err = pglogrepl.StartReplication(ctx, s.conn.PgConn(), quote(c.Slot), from,
		pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication, PluginArgs: c.pluginArguments()})
	if err != nil {
		hangUp(s.conn)
		return nil, explain(err, s.doing)
	}
	socket := s.conn.PgConn().Conn()
	s.stop = context.AfterFunc(ctx, func() { _ = socket.Close() })
	return s, nil
}

func (c *Capture) pluginArguments() []string {
	var publications []string
	for _, t := range c.Tables {
		if name := quote(c.publicationOf(t)); !slices.Contains(publications, name) {
			publications = append(publications, name)
		}
	}
	return []string{"proto_version '1'", "publication_names '" + strings.ReplaceAll(strings.Join(publications, ","), "'", "''") + "'"}
}

// Next reads one message, and returns the changes in it. The slice lasts until the next call.
// quiet reports that no message came by the deadline.
func (s *Stream) Next(deadline time.Time) (changes []Change, quiet bool, _ error) {
	if err := s.conn.PgConn().Conn().SetReadDeadline(deadline); err != nil {
		return nil, false, explain(err, s.doing)
	}
	s.changes = s.changes[:0]
	message, err := s.conn.PgConn().ReceiveMessage(context.Background())
	if timeout := interface{ Timeout() bool }(nil); errors.As(err, &timeout) && timeout.Timeout() && !s.conn.IsClosed() {
		return nil, true, nil
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		err = s.take(m.Data)
	case *pgproto3.ErrorResponse:
		err = pgconn.ErrorResponseToPgError(m)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete: // The server is shutting down.
		err = io.EOF
	}
	return s.changes, false, explain(err, s.doing)
}

func (s *Stream) take(data []byte) error {
	if len(data) < 2 {
		return io.ErrUnexpectedEOF
	}
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		s.reach(keepalive.ServerWALEnd)
		s.asked = s.asked || keepalive.ReplyRequested
		return err
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	if err != nil {
		return err
	}
	return s.decode(message)
}

// Reached returns a place up to which all transactions have been yielded. ok is false if a later one has begun.
func (s *Stream) Reached() (place LSN, ok bool) { return s.reached, !s.inTransaction }

// Asked reports that the server waits for Confirm. It does so when it shuts down, until all is confirmed.
func (s *Stream) Asked() bool { return s.asked }

// Confirm lets the server forget the changes up to a place.
func (s *Stream) Confirm(place LSN) error {
	if place <= s.confirmed && !s.asked {
		return nil
	}
	s.confirmed, s.asked = max(s.confirmed, place), false
	update := pglogrepl.StandbyStatusUpdate{WALWritePosition: s.reached, WALFlushPosition: s.confirmed, WALApplyPosition: s.confirmed}
	return explain(pglogrepl.SendStandbyStatusUpdate(context.Background(), s.conn.PgConn(), update), s.doing)
}

// Close leaves the slot in place.
func (s *Stream) Close() {
	s.stop()
	hangUp(s.conn)
}
