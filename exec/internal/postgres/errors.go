package postgres

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/sql"
)

// explain turns an error of the driver into one for the user. doing completes "could not".
// The server's detail joins the message, because it names the row and lists of queries show the message alone.
func explain(err error, doing string) error {
	var known *sql.Error
	var refusal *pgconn.PgError
	switch {
	case err == nil || errors.As(err, &known) || errors.Is(err, context.Canceled):
		return err
	case errors.As(err, &refusal):
		explained := sql.Errorf(codeOf(refusal), "could not %s: %s", doing, refusal.Message)
		if explained.Hint = refusal.Hint; refusal.Detail != "" {
			explained.Message += ": " + strings.TrimSuffix(refusal.Detail, ".")
		}
		return explained
	case errors.Is(err, context.DeadlineExceeded):
		return sql.Errorf(sql.ConnectionFailure, "could not %s: PostgreSQL did not answer in time", doing)
	default:
		return sql.Errorf(sql.ConnectionFailure, "could not %s: the connection to PostgreSQL was lost: %v", doing, err)
	}
}

// codeOf keeps the server's SQLSTATE, unless that would hide that another try may work.
func codeOf(refusal *pgconn.PgError) sql.Code {
	switch code := sql.Code(refusal.Code); code {
	case sql.LockNotAvailable, sql.ObjectInUse:
		return sql.SerializationFailure
	case sql.ReadOnlyTransaction: // The address leads to a standby for a moment during a failover.
		return sql.ConnectionFailure
	default:
		return code
	}
}

func connectError(config *pgx.ConnConfig, err error) error {
	doing := "connect to PostgreSQL at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) || errors.Is(err, context.Canceled) {
		return explain(err, doing)
	}
	// The driver lists its tries, with and without TLS, one to a line.
	cause := err.Error()
	if network := (*net.OpError)(nil); errors.As(err, &network) {
		cause = network.Err.Error()
	} else if tries := errors.Unwrap(err); tries != nil {
		cause, _, _ = strings.Cut(tries.Error(), "\n")
	}
	return sql.Errorf(sql.UnableToConnect, "could not %s: %s", doing, cause).
		WithHint("Check the host and port, and that the server is running.")
}
