package session

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// statementOf returns what runs a piece of syntax.
func (s *session) statementOf(syntax binder.Parsed) pgwire.Statement {
	if name, ok := syntax.Executes(); ok {
		return execution{s, syntax, name}
	}
	return prepared{s, syntax}
}

func (s *session) prepare(st *binder.Prepare) (err error) {
	named := &pgwire.Prepared{Statement: prepared{s, st.Syntax}}
	if named.Description, err = named.Statement.Describe(st.Types); err != nil {
		return err
	}
	return s.client.Prepared().Add(st.Name.Text, st.Syntax.Text(), named)
}

// An execution is EXECUTE. It computes the arguments with a query, and then is the statement that it names.
type execution struct {
	session *session
	syntax  binder.Parsed
	name    string
}

func (e execution) find() (named *pgwire.Prepared, arguments prepared, _ error) {
	named, err := e.session.client.Prepared().Find(e.name)
	if err != nil {
		return nil, arguments, err
	}
	if _, plain := named.Statement.(prepared); !plain {
		return nil, arguments, sql.Unsupported("EXECUTE of a statement that is empty or is itself an EXECUTE")
	}
	return named, prepared{e.session, e.syntax.Arguments(named.Params)}, nil
}

func (e execution) Describe(declared []types.Type) (pgwire.Description, error) {
	named, arguments, err := e.find()
	if err != nil {
		return pgwire.Description{}, err
	}
	own, err := arguments.Describe(declared)
	return pgwire.Description{Params: own.Params, Columns: named.Columns}, err
}

func (e execution) Execute(ctx context.Context, params pgwire.Params, result pgwire.Result) (string, error) {
	named, arguments, err := e.find()
	if err != nil {
		return "", err
	}
	var row oneRow
	if _, err := arguments.Execute(ctx, pgwire.Params{Types: params.Types, Values: params.Values}, &row); err != nil {
		return "", err
	}
	params.Types, params.Values = named.Params, row
	tag, err := named.Statement.Execute(ctx, params, result)
	if err != nil && ctx.Err() == nil {
		err = sql.AsError(err).At(0) // Its position is in another text.
	}
	return tag, err
}

// oneRow is a pgwire.Result that keeps the values.
type oneRow []types.Value

func (*oneRow) Columns([]pgwire.Column) error { return nil }

func (r *oneRow) Rows(b *batch.Batch) error {
	for _, column := range b.Cols {
		*r = append(*r, column.Value(0))
	}
	return nil
}

func (s *session) deallocate(st *statement.Deallocate) (tag string, err error) {
	all := s.client.Prepared()
	if st.Name == nil {
		all.Clear()
		return "DEALLOCATE ALL", nil
	}
	_, err = all.Find(st.Name.Text)
	all.Remove(st.Name.Text)
	return "DEALLOCATE", err
}
