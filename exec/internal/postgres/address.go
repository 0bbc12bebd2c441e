// Package postgres reads and writes tables of a PostgreSQL server.
//
// The sink commits each delivery together with a row of progress. The source reads a snapshot for an ad-hoc statement.
// For a streaming query it offers a Capture, which owns one replication slot; keeping what that yields is left to
// package cluster. Values cross in their text forms, so a column may have any type that PostgreSQL can print and parse.
package postgres

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

const (
	connectWait = 10 * time.Second
	closeWait   = time.Second
)

// sessionSettings fix the text forms of values, and lift limits that are meant for interactive sessions.
const sessionSettings = `SET client_encoding = 'UTF8'; SET timezone = 'UTC'; SET datestyle = 'ISO, MDY';
	SET intervalstyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on;
	SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0`

// An address is a table and the way to its database.
type address struct {
	url      string
	password option.Secret
	// schema is empty if the search path or a dot in table decides.
	schema, table string
}

// readAddress takes Flink's names for the options too. The table upstream has the given name unless they say otherwise.
func readAddress(name string, o *option.Set) address {
	base, overrides := strings.TrimPrefix(o.Text("url", ""), "jdbc:"), url.Values{}
	for _, keys := range [][]string{
		{"host", "hostname"}, {"port"}, {"database", "database-name", "dbname"}, {"user", "username"}, {"sslmode"}, {"sslrootcert"},
	} {
		if value := o.Text(o.Spelled(keys[0], keys[1:]...), ""); value != "" {
			overrides.Set(strings.Replace(keys[0], "database", "dbname", 1), value)
		}
	}
	if overrides.Has("port") {
		overrides.Set("port", strconv.FormatInt(o.Integer("port", 0, 1, 65535), 10))
	}
	if overrides.Has("sslmode") {
		overrides.Set("sslmode", o.Choice("sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"))
	}
	switch {
	case base == "" && !overrides.Has("host"):
		o.Required("url", "postgres://user@host:5432/database")
	case base == "":
		base = "postgres:///"
	case !isPlainURL(base):
		o.Fail("url", invalidURL())
	}
	if len(overrides) > 0 {
		separator := "?"
		if strings.Contains(base, "?") {
			separator = "&"
		}
		base += separator + strings.ReplaceAll(overrides.Encode(), "+", "%20")
	}
	return address{
		url: base, password: o.Secret("password"),
		schema: o.Text(o.Spelled("schema", "schema-name"), ""), table: o.Text(o.Spelled("table", "table-name"), name),
	}
}

// isPlainURL refuses a URL in which a part of the password could be taken for the host, and so be shown in an error.
func isPlainURL(text string) bool {
	scheme, rest, _ := strings.Cut(text, "://")
	at := strings.LastIndexByte(rest, '@')
	return (scheme == "postgres" || scheme == "postgresql") && (at < 0 || !strings.ContainsAny(rest[:at], "@/?#"))
}

// invalidURL does not repeat the value, which may hold a password.
func invalidURL() *sql.Error {
	return sql.Errorf(sql.InvalidParameterValue, `invalid value for option "url"`).
		WithHint("Write it as postgres://user@host:5432/database, with any of @ / ? # %% in a name or password percent-encoded.")
}

// config reads the files and variables that the address names.
func (a address) config(policy confine.Policy) (*pgx.ConnConfig, error) {
	confined, err := confineURL(policy, a.url)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(confined)
	if unread := (*fs.PathError)(nil); errors.As(err, &unread) {
		return nil, sql.Errorf(sql.UndefinedFile, "could not read a file for the connection to PostgreSQL: %v", unread)
	} else if err != nil {
		return nil, invalidURL()
	}
	if a.password.Given() {
		if config.Password, err = a.password.Reveal(); err != nil {
			return nil, err
		}
	}
	return config, confineSockets(policy, config)
}

// connect opens a session. The parameters are sent with its start.
func (a address) connect(ctx context.Context, parameters map[string]string) (*pgx.Conn, error) {
	config, err := a.config(confine.Current())
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectWait
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.RuntimeParams["application_name"] = "millrace"
	maps.Copy(config.RuntimeParams, parameters)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, connectError(config, err)
	}
	if err := run(ctx, conn, sessionSettings); err != nil {
		hangUp(conn)
		return nil, explain(err, "set up a session")
	}
	return conn, nil
}

// visit runs work in a session of its own. doing completes "could not" in an error.
func (a address) visit(ctx context.Context, doing string, work func(*pgx.Conn) error) error {
	conn, err := a.connect(ctx, nil)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	return explain(work(conn), doing)
}

// run sends statements by the simple protocol, which is all that a replication connection speaks.
func run(ctx context.Context, conn *pgx.Conn, statements string) error {
	return conn.PgConn().Exec(ctx, statements).Close()
}

// hangUp ends a session. Nothing is lost if the goodbye fails.
func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	_ = conn.Close(ctx)
}

func quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
