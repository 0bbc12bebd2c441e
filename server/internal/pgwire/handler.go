// Package pgwire speaks PostgreSQL's wire protocol, versions 3.0 and 3.2, in its simple and extended forms.
// It owns prepared statements, portals, formats and cancellation, and sends rows as they are made.
// What a statement means is left to a Handler.
package pgwire

import (
	"context"
	"io"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Handler opens the session of a connection, or refuses it. It is called from many goroutines.
type Handler func(Startup, Client) (Session, error)

// A Startup is what a client says about itself.
type Startup struct {
	User, Database string
	// Identity is what authentication made of User.
	Identity auth.Identity
	// Settings holds the other parameters and the -c entries of "options", with names in lower case.
	Settings map[string]string
}

// A Session is one connection's. Calls on it and on its statements never overlap,
// though an Execute may stay parked inside Result.Rows while other calls are made.
type Session interface {
	// Parse splits valid UTF-8 into statements. The Pos of any error, then or later, is a byte offset in text.
	Parse(text string) ([]Statement, error)
	// Zone is the time zone in which values are read and shown as text.
	Zone() types.Zone
	// StatementTimeout is how long one Query's statement or one Execute message may take. 0 is no limit.
	StatementTimeout() time.Duration
	// Cursor returns the columns of a cursor that a statement declared, or nil. Drivers describe it as a portal.
	Cursor(name string) []Column
	// Status tells of the session's transaction.
	Status() Status
	// Fail is called for every error that the client is sent, whatever its source.
	Fail()
	// Sync ends a cycle of messages, and commits its statements unless they are in a transaction block.
	Sync(ctx context.Context) error
	// Close rolls back what has not been committed. It is the last call.
	Close()
}

// A Status is the byte of ReadyForQuery.
type Status byte

// Where a session can be.
const (
	Idle          Status = 'I'
	InBlock       Status = 'T'
	InFailedBlock Status = 'E'
)

// ErrFailedBlock is the answer to a statement in a block that has failed.
func ErrFailedBlock() error {
	return sql.Errorf(sql.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

// A Statement may be executed many times.
type Statement interface {
	// Describe infers the parameter types that are missing or Unknown in declared. It changes nothing.
	Describe(declared []types.Type) (Description, error)
	// Execute returns the command tag. A statement that returns rows calls Result.Columns first.
	// Once it returns, it has stopped using the Result and any reader from Client.CopyIn.
	Execute(ctx context.Context, params Params, result Result) (tag string, err error)
}

// ErrTimeout is the cause of a statement's context once the statement has run for too long.
var ErrTimeout = sql.Errorf(sql.QueryCanceled, "canceling statement due to statement timeout")

// SelectTag is the command tag to which the connection adds the number of rows that it sent.
const SelectTag = "SELECT"

// A Description says what a statement takes and returns.
type Description struct {
	Params []types.Type
	// Columns is nil if the statement returns no rows.
	Columns []Column
}

// A Column is one column of a result.
type Column struct {
	Name string
	Type types.Type
}

// Params are the values of $1, $2, … with their types.
type Params struct {
	Types  []types.Type
	Values []types.Value
	// Last reports that Sync follows at once. The statement then commits before it returns, unless it is in a block.
	Last bool
}

// A Result takes the rows of one execution, on the goroutine that called Execute. An error ends the statement.
type Result interface {
	Columns([]Column) error
	// Rows borrows b, and blocks while the client is slow or has asked for no more.
	Rows(b *batch.Batch) error
}

// A Client is the other end of a session. It is for use inside the Handler and inside Execute.
type Client interface {
	Notice(notice *sql.Error)
	// Disconnect ends the connection with an error. Any goroutine may call it, at any time.
	Disconnect(cause error)
	// Report tells the client the value of a setting that drivers track.
	Report(name, value string)
	// CopyIn returns the client's COPY data. The first Read asks for it, and io.EOF means that the client sent
	// all of it and did not give up. Another goroutine may read, if the Client and Result are left alone meanwhile.
	CopyIn(ctx context.Context, binary bool, columns int) io.Reader
	// CopyOut sends COPY data, a message for each Write, and blocks while the client is slow.
	// An empty Write only begins copy mode.
	// Close says that all has been sent, so a statement that fails does not call it.
	CopyOut(binary bool, columns int) io.WriteCloser
	// Flush sends what has gathered, for a statement that is about to wait.
	Flush() error
	Prepared() *PreparedByName
	// ClosePortals closes those that were opened since a PortalMark, but not the one that is running. The first mark is 0.
	ClosePortals(since int)
	PortalMark() int
	// ProcessID is the number by which a cancel request names the session.
	ProcessID() uint32
}
