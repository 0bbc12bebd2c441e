// Package session runs statements for one client. Every statement is in a transaction, and a session
// sees the effect of its own commits in every table that it reads. The protocol is left to package pgwire.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/setting"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Engine is what all sessions share.
type Engine struct {
	Cluster *cluster.Cluster
	// Defaults apply to streaming queries when they are created.
	Defaults planner.Defaults
	// Memory bounds the ad-hoc statements.
	Memory *memory.Pool
	// Version is the program's.
	Version string
}

type session struct {
	engine         *Engine
	client         pgwire.Client
	user, database string
	identity       auth.Identity
	settings       *setting.Values
	cursors        cursors
	// lastCommit is the session's last write or DDL.
	lastCommit table.Seq
	// tx is nil between transactions. idle runs while a block waits for its client.
	tx   *transaction
	idle *time.Timer
}

// Open is a pgwire.Handler.
func (e *Engine) Open(startup pgwire.Startup, client pgwire.Client) (pgwire.Session, error) {
	settings, err := setting.New(startup.User, startup.Settings, client.Report)
	if err != nil {
		return nil, err
	}
	s := &session{engine: e, client: client, user: startup.User, database: startup.Database, settings: settings, cursors: cursors{}}
	return s, s.actAs(startup.Identity)
}

func (s *session) Parse(text string) ([]pgwire.Statement, error) {
	s.stopIdling()
	parsed, err := binder.Parse(text)
	statements := make([]pgwire.Statement, len(parsed))
	for i, syntax := range parsed {
		statements[i] = s.statementOf(syntax)
	}
	return statements, err
}

// A prepared statement is bound afresh for each execution, against the catalog of that moment.
type prepared struct {
	session *session
	syntax  binder.Parsed
}

func (p prepared) Describe(declared []types.Type) (pgwire.Description, error) {
	if err := p.session.checkNotFailed(p.syntax); err != nil {
		return pgwire.Description{}, err
	}
	bound, err := p.session.bind(p.syntax, declared, nil)
	if err != nil {
		return pgwire.Description{}, err
	}
	columns, err := p.session.columns(bound.Statement)
	return pgwire.Description{Params: bound.ParamTypes, Columns: columns}, err
}

func (p prepared) Execute(ctx context.Context, params pgwire.Params, result pgwire.Result) (string, error) {
	s := p.session
	// If no other leader can exist now, this one has every write that was acknowledged before the statement came.
	if err := s.engine.Cluster.Leading(); err != nil {
		return "", err
	}
	tag, err := s.execute(ctx, p.syntax, params, result)
	if hasCode(err, sql.QueryCanceled) && errors.Is(context.Cause(ctx), pgwire.ErrTimeout) {
		err = pgwire.ErrTimeout
	}
	return tag, s.unlessDeposed(err)
}

func (s *session) unlessDeposed(err error) error {
	if err != nil {
		if deposed := s.engine.Cluster.Leading(); deposed != nil {
			return sql.AsError(deposed).WithDetail("The statement may or may not have taken effect.")
		}
	}
	return err
}

func (s *session) run(ctx context.Context, bound statement.Statement, result pgwire.Result) (tag string, err error) {
	if st, selects := bound.(*statement.Select); selects {
		return pgwire.SelectTag, s.selectRows(ctx, st.Plan, result)
	}
	columns, err := s.columns(bound)
	if err == nil && columns != nil && returningOf(bound) == nil {
		err = result.Columns(columns)
	}
	if err != nil {
		return "", err
	}
	switch st := bound.(type) {
	case *statement.Insert:
		return counted("INSERT 0")(s.insert(ctx, st, result))
	case *statement.Update:
		return counted("UPDATE")(s.update(ctx, st, result))
	case *statement.Delete:
		return counted("DELETE")(s.delete(ctx, st, result))
	case *statement.Truncate:
		return "TRUNCATE TABLE", s.truncate(ctx, st)
	case *statement.Transaction:
		return s.control(ctx, st)
	case *statement.CopyFrom:
		return counted("COPY")(s.copyFrom(ctx, st))
	case *statement.CopyTo:
		return counted("COPY")(s.copyTo(ctx, st))
	case *statement.Subscribe:
		return "", s.subscribe(ctx, st, result)
	case *statement.CopySubscription:
		return "", s.copySubscription(ctx, st.Subscribe, st.Options, "")
	case *statement.Declare:
		return "DECLARE CURSOR", s.declare(ctx, st)
	case *statement.Fetch:
		return s.fetch(ctx, st, result)
	case *statement.Close:
		return s.closeCursor(st)
	case *statement.CreateTable:
		return "CREATE TABLE", s.createTable(ctx, st)
	case *statement.AddColumns:
		return "ALTER TABLE", s.addColumns(ctx, st)
	case *statement.AlterTable:
		return "ALTER TABLE", s.alterTable(ctx, st)
	case *statement.CreateQuery:
		return "CREATE " + string(st.Kind), s.createQuery(ctx, st, nil)
	case *statement.CreateView:
		return "CREATE VIEW", s.createView(ctx, st)
	case *statement.CreateFunction:
		return "CREATE FUNCTION", s.createFunction(ctx, st)
	case *statement.DropFunction:
		return "DROP FUNCTION", s.dropFunctions(ctx, st)
	case *statement.AlterQuery:
		return "ALTER STREAMING QUERY", s.alterQuery(ctx, st, result)
	case *statement.ManageUsers:
		return string(st.Verb) + " ROLE", s.manageUsers(ctx, st)
	case *statement.Backup:
		return "BACKUP", s.backup(ctx, st, result)
	case *statement.Drop:
		return "DROP " + string(st.Kind), s.drop(ctx, st)
	case *statement.Flush:
		return "FLUSH", s.flush(ctx, st)
	case *statement.Explain:
		return "EXPLAIN", s.explain(ctx, st, result)
	case *statement.ExplainQuery:
		return "EXPLAIN", s.explainQuery(ctx, st, result)
	case *statement.ShowObjects:
		return "SHOW", s.showObjects(ctx, st, result)
	case *statement.ShowCreate:
		return "SHOW", s.showCreate(st, result)
	case *statement.ShowSetting:
		return "SHOW", s.showSetting(st, result)
	case *statement.Set:
		return s.set(st)
	case *binder.Prepare:
		return "PREPARE", s.prepare(st)
	case *statement.Discard:
		return st.Tag, s.discard(st)
	case *statement.Deallocate:
		return s.deallocate(st)
	default:
		return "", fmt.Errorf("no way to run a %T", bound)
	}
}

// counted makes the tag of a statement that changes rows.
func counted(command string) func(int, error) (string, error) {
	return func(rows int, err error) (string, error) { return fmt.Sprintf("%s %d", command, rows), err }
}

// committed takes the outcome of a commit, and remembers it for later reads.
func (s *session) committed(seq table.Seq, err error) error {
	if err == nil {
		s.lastCommit = max(s.lastCommit, seq)
	}
	return err
}

func (s *session) notify(notice *sql.Error) {
	if s.settings.WantsNotices() {
		s.client.Notice(notice)
	}
}

func noticef(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.SuccessfulCompletion, format, args...)
}
