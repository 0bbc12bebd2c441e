package pgwire

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql"
)

// A copyReader joins the CopyData messages of one COPY FROM STDIN.
type copyReader struct {
	ctx  context.Context
	conn *conn
	// invitation is sent by the first Read. A statement that fails sooner then never enters copy mode.
	invitation *pgproto3.CopyInResponse
	unread     []byte
	err        error
}

// CopyIn implements Client.
func (c *conn) CopyIn(ctx context.Context, binary bool, columns int) io.Reader {
	invitation := &pgproto3.CopyInResponse{}
	invitation.OverallFormat, invitation.ColumnFormatCodes = copyFormats(binary, columns)
	return &copyReader{ctx: ctx, conn: c, invitation: invitation}
}

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if overall = pgproto3.TextFormat; binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

func (r *copyReader) Read(p []byte) (int, error) {
	if r.invitation != nil {
		r.conn.send(r.invitation)
		r.invitation, r.err = nil, r.conn.flush()
	}
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.next()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *copyReader) next() ([]byte, error) {
	message, err := r.conn.receive(r.ctx)
	if err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return m.Data, nil
	case *pgproto3.CopyDone:
		return nil, io.EOF
	case *pgproto3.CopyFail:
		return nil, sql.Errorf(sql.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	case *pgproto3.Flush, *pgproto3.Sync:
		// Drivers send these after every Execute, not knowing that it is a COPY.
		return nil, nil
	default:
		err := sql.Errorf(sql.ProtocolViolation, "unexpected message during COPY from stdin")
		r.conn.end(err)
		return nil, err
	}
}

// A copyWriter sends the messages of one COPY TO STDOUT.
type copyWriter struct {
	conn *conn
	// opening is sent before the first data. A statement that fails sooner then never enters copy mode.
	opening *pgproto3.CopyOutResponse
}

// CopyOut implements Client.
func (c *conn) CopyOut(binary bool, columns int) io.WriteCloser {
	opening := &pgproto3.CopyOutResponse{}
	opening.OverallFormat, opening.ColumnFormatCodes = copyFormats(binary, columns)
	return &copyWriter{conn: c, opening: opening}
}

func (w *copyWriter) open() {
	if w.opening != nil {
		w.conn.send(w.opening)
		w.opening = nil
	}
}

func (w *copyWriter) send(message pgproto3.BackendMessage) error {
	w.open()
	if w.conn.send(message); len(w.conn.output) >= flushBytes {
		return w.conn.flush()
	}
	return nil
}

func (w *copyWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		w.open()
		return 0, nil
	}
	return len(data), w.send(&pgproto3.CopyData{Data: data})
}

func (w *copyWriter) Close() error { return w.send(&pgproto3.CopyDone{}) }
