package session

import (
	"context"
	"io"

	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/types"
)

// directName is the database of a Direct session.
const directName = "millrace"

// A Direct is a session with no PostgreSQL client behind it, for a script or an HTTP request.
type Direct struct{ session *session }

// Direct opens a session that passes its notices to notice. It sees the effect of every earlier commit,
// since any of them may have been made by the same script.
func (e *Engine) Direct(who auth.Identity, notice func(*sql.Error)) (*Direct, error) {
	return e.direct(who, directClient{notice, &pgwire.PreparedByName{}})
}

// Streaming is Direct for a caller whose Result passes rows on as they come, and so can take an endless one.
func (e *Engine) Streaming(who auth.Identity, notice func(*sql.Error)) (*Direct, error) {
	return e.direct(who, streamingClient{directClient{notice, &pgwire.PreparedByName{}}})
}

func (e *Engine) direct(who auth.Identity, client pgwire.Client) (*Direct, error) {
	opened, err := e.Open(pgwire.Startup{User: who.Name, Identity: who, Database: directName}, client)
	if err != nil {
		return nil, err
	}
	s := opened.(*session)
	s.lastCommit = e.Cluster.LastCommit()
	return &Direct{s}, nil
}

// Run runs a statement that has no parameters, and returns its command tag. Outside BEGIN it commits by itself.
func (d *Direct) Run(ctx context.Context, syntax binder.Parsed, result pgwire.Result) (string, error) {
	if timeout := d.session.StatementTimeout(); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, pgwire.ErrTimeout)
		defer cancel()
	}
	tag, err := d.session.statementOf(syntax).Execute(ctx, pgwire.Params{Last: true}, result)
	if err != nil {
		d.session.Fail()
	}
	return tag, err
}

// InBlock reports whether a BEGIN has not yet met its end.
func (d *Direct) InBlock() bool { return d.session.inBlock() }

// Finish is for when the statements have run out, and fails if they have left a transaction open.
func (d *Direct) Finish() error {
	if d.InBlock() {
		return sql.Errorf(sql.ActiveTransaction, "the statements end within a transaction, which has been rolled back").WithHint("Add COMMIT.")
	}
	return nil
}

// Close rolls back what has not been committed.
func (d *Direct) Close() { d.session.Close() }

// Zone returns the time zone in which to show results.
func (d *Direct) Zone() types.Zone { return d.session.Zone() }

type directClient struct {
	notice   func(*sql.Error)
	prepared *pgwire.PreparedByName
}

func (c directClient) Notice(notice *sql.Error) { c.notice(notice) }
func (directClient) Disconnect(error)           {}
func (directClient) PortalMark() int            { return 0 }
func (directClient) ClosePortals(int)           {}
func (directClient) ProcessID() uint32          { return 0 }
func (directClient) Report(_, _ string)         {}

func (c directClient) Prepared() *pgwire.PreparedByName { return c.prepared }

func (directClient) Flush() error {
	return sql.Unsupported("SUBSCRIBE without a PostgreSQL client").WithHint("Use psql or POST /sql/stream, or DECLARE a cursor for it and FETCH.")
}

type streamingClient struct{ directClient }

func (streamingClient) Flush() error { return nil }

func (directClient) CopyIn(context.Context, bool, int) io.Reader { return noCopyData{} }

type noCopyData struct{}

func (noCopyData) Read([]byte) (int, error) {
	return 0, sql.Unsupported("COPY FROM STDIN without a PostgreSQL client").
		WithHint("Use psql, or INSERT ... SELECT from a table of connector file.")
}

func (directClient) CopyOut(bool, int) io.WriteCloser { return noCopyTarget{} }

type noCopyTarget struct{}

func (t noCopyTarget) Write([]byte) (int, error) { return 0, t.Close() }

func (noCopyTarget) Close() error {
	return sql.Unsupported("COPY TO STDOUT without a PostgreSQL client").WithHint("Use psql, or SELECT.")
}
