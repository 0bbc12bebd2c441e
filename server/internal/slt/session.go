package slt

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// statementTimeout turns a hang into a failure that names the statement.
const statementTimeout = time.Minute

// A Session is one connection, for one goroutine.
type Session struct {
	// Extended sends statements with Parse, Bind and Execute, instead of Query.
	Extended bool

	conn    *pgconn.PgConn
	notices []string
}

// Connect opens a session.
func Connect(ctx context.Context, url string) (*Session, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	s := &Session{}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		s.notices = append(s.notices, describe((*pgconn.PgError)(n)))
	}
	if s.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() error { return s.conn.Close(context.Background()) }

// Status is 'I' outside a transaction block, 'T' in one, and 'E' in one that has failed.
func (s *Session) Status() byte { return s.conn.TxStatus() }

// A Result is what a statement sent back. Each row is a line, as in a script.
type Result struct {
	Rows []string

	fields  []pgconn.FieldDescription
	tag     pgconn.CommandTag
	notices []string
}

// Run runs a statement. If it fails, the result still holds its notices.
func (s *Session) Run(ctx context.Context, statement string) (Result, error) {
	return s.capture(ctx, func(ctx context.Context, result *Result) error {
		if s.Extended {
			return result.read(s.conn.ExecParams(ctx, statement, nil, nil, nil, nil))
		}
		results := s.conn.Exec(ctx, statement)
		for results.NextResult() {
			if err := result.read(results.ResultReader()); err != nil {
				return errors.Join(err, results.Close())
			}
		}
		return results.Close()
	})
}

func (s *Session) copyFrom(ctx context.Context, statement, input string) (Result, error) {
	return s.capture(ctx, func(ctx context.Context, result *Result) (err error) {
		result.tag, err = s.conn.CopyFrom(ctx, strings.NewReader(input), statement)
		return err
	})
}

func (s *Session) capture(ctx context.Context, send func(context.Context, *Result) error) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var result Result
	err := send(ctx, &result)
	result.notices, s.notices = s.notices, nil
	return result, err
}

func (r *Result) read(rows *pgconn.ResultReader) (err error) {
	r.fields, r.Rows = append([]pgconn.FieldDescription(nil), rows.FieldDescriptions()...), nil
	for rows.NextRow() {
		r.Rows = append(r.Rows, formatRow(rows.Values()))
	}
	r.tag, err = rows.Close()
	return err
}

var escapeControls = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func formatRow(values [][]byte) string {
	words := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil:
			words[i] = "NULL"
		case len(value) == 0:
			words[i] = "(empty)"
		default:
			words[i] = escapeControls.Replace(string(value))
		}
	}
	return strings.Join(words, " ")
}

// describe returns the text of an error or a notice that a script's patterns are sought in.
func describe(e *pgconn.PgError) string {
	text := e.Message
	if e.Detail != "" {
		text += " DETAIL: " + e.Detail
	}
	if e.Hint != "" {
		text += " HINT: " + e.Hint
	}
	return text
}
