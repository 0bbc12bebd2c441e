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
	format := byte(pgproto3.TextFormat)
	if binary {
		format = pgproto3.BinaryFormat
	}
	return &copyReader{ctx: ctx, conn: c, invitation: &pgproto3.CopyInResponse{
		OverallFormat: format, ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, columns),
	}}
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
