package slt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const dirVariable = "$DIR"

// A Server is what a script runs on. One goroutine makes every call.
type Server interface {
	// URL returns the connection string, which a restart may change.
	URL() string
	// Restart stops the server and starts it on the same data.
	Restart() error
}

// Options say how to run a script. None of them may change an answer.
type Options struct {
	// Dir is an empty folder for the script's files.
	Dir string
	// Extended uses the extended protocol.
	Extended bool
	// Restart restarts the server after every statement that succeeds.
	Restart bool
	// Rescale changes the parallelism of every query after every statement that succeeds.
	Rescale bool
	// Postgres says that the server is PostgreSQL, so each statement goes through ForPostgres.
	Postgres bool
	// Rewrite saves what each query returns into the script, instead of comparing. Patterns are still checked.
	Rewrite bool
}

// A run is one pass through a script.
type run struct {
	Options
	server  Server
	session *Session
	outputs map[*record][]string
	// changed reports a statement since the last restart, and unflushed one since the last FLUSH.
	changed, unflushed bool
	// behind reports that an earlier session made unflushed writes, which this one is not promised to see.
	behind bool
	// stale reports a statement since the last of the rescales.
	stale    bool
	rescales int
}

// Run runs the script and returns every mismatch. It stops early only if it loses the server.
func (s *Script) Run(ctx context.Context, server Server, options Options) error {
	x := &run{Options: options, server: server, outputs: map[*record][]string{}}
	x.Dir = filepath.ToSlash(x.Dir)
	if err := x.connect(ctx); err != nil {
		return err
	}
	defer func() { x.session.Close() }()
	var failures []error
	for _, r := range s.records {
		if err := x.step(ctx, r); err != nil {
			failures = append(failures, fmt.Errorf("%s:%d: %s\n%w", s.path, r.line, r.text, err))
		}
		if x.session.conn.IsClosed() {
			break
		}
	}
	if x.Rewrite {
		failures = append(failures, s.save(x.outputs))
	}
	return errors.Join(failures...)
}

func (x *run) step(ctx context.Context, r *record) error {
	switch {
	case r.kind == oracleRecord, r.skipPostgres && x.Postgres, x.Rescale && r.kind == queryRecord && showsParallelism.MatchString(r.text):
		return nil
	case r.kind == restartRecord:
		return x.restart(ctx)
	case r.kind == fileRecord:
		path := filepath.Join(x.Dir, r.fileName)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(r.text), 0o644))
	}
	idle := x.session.Status() == 'I'
	if x.Restart && x.changed && !r.sameSession && idle {
		if err := x.restart(ctx); err != nil {
			return err
		}
	}
	if x.Rescale && x.stale && idle {
		if err := x.rescale(ctx); err != nil {
			return err
		}
	}
	if r.kind == queryRecord {
		return x.query(ctx, r)
	}
	return x.statement(ctx, r)
}

func (x *run) statement(ctx context.Context, r *record) error {
	result, err := x.send(ctx, r)
	if err == nil {
		x.changed, x.stale, x.unflushed = true, true, r.text != "FLUSH"
		x.behind = x.behind && x.unflushed
	}
	return r.checkOutcome(result, err)
}

func (x *run) query(ctx context.Context, r *record) error {
	if err := x.catchUp(ctx); err != nil {
		return err
	}
	result, err := x.send(ctx, r)
	if err := r.checkOutcome(result, err); err != nil {
		return err
	}
	output := r.output(result, x.Dir)
	if x.Rewrite && !r.match {
		x.outputs[r] = output
		return nil
	}
	return r.checkOutput(output)
}

// catchUp gives a session that follows a restart what the one before it had: sight of its own writes.
func (x *run) catchUp(ctx context.Context) error {
	if !x.behind || x.Postgres {
		return nil
	}
	x.behind, x.unflushed = false, false
	_, err := x.session.Run(ctx, "FLUSH")
	if _, answered := errors.AsType[*pgconn.PgError](err); answered {
		return nil // A script may hold a failed query on purpose. Its own records judge that.
	}
	return err
}

func (x *run) send(ctx context.Context, r *record) (Result, error) {
	text := strings.ReplaceAll(r.text, dirVariable, x.Dir)
	if x.Postgres {
		text = ForPostgres(text)
	}
	if r.kind == statementRecord && r.tail != nil {
		return x.session.copyFrom(ctx, text, joinLines(r.tail))
	}
	return x.session.Run(ctx, text)
}

func (x *run) restart(ctx context.Context) error {
	x.changed, x.behind = false, x.unflushed
	if err := errors.Join(x.session.Close(), x.server.Restart()); err != nil {
		return fmt.Errorf("restarting: %w", err)
	}
	return x.connect(ctx)
}

func (x *run) connect(ctx context.Context) error {
	session, err := Connect(ctx, x.server.URL())
	if err != nil {
		return err
	}
	session.Extended, x.session = x.Extended, session
	return nil
}

var queryDDL = regexp.MustCompile(`^(CREATE|DROP) (STREAMING QUERY|MATERIALIZED VIEW)`)

// ForPostgres returns the statement with the same effect there: a view for a streaming query, and nothing for FLUSH.
func ForPostgres(statement string) string {
	if strings.HasPrefix(statement, "FLUSH") {
		return "SELECT"
	}
	return queryDDL.ReplaceAllString(statement, "$1 VIEW")
}
