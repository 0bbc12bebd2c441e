package script

import (
	"context"

	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
)

// Submit plans each streaming query here, against the cluster's catalog, and posts its JobGraph. The other statements
// are posted as text. It returns after the last, and the queries go on running.
func (s *Script) Submit(ctx context.Context, client rest.Client, out Output) error {
	// Each request is a session of its own, so it starts with the SET statements so far.
	var settings string
	for _, statement := range s.statements {
		var result *rest.Result
		var err error
		if statement.Effect() == binder.CreatesQuery {
			result, err = submitQuery(ctx, client, settings, statement)
		} else {
			result, err = client.SQL(ctx, settings+statement.Text())
			err = shift(err, statement.Pos()-1-len(settings))
		}
		if err == nil {
			err = out.print(result)
		}
		if err != nil {
			return s.locate(err, statement.Pos())
		}
		if statement.Effect() == binder.SetsSession {
			settings += statement.Text() + ";\n"
		}
	}
	return nil
}

func submitQuery(ctx context.Context, client rest.Client, settings string, statement binder.Parsed) (*rest.Result, error) {
	shown, err := client.SQL(ctx, settings+"SHOW TIME ZONE")
	if err != nil {
		return nil, err
	}
	zone := *shown.Rows[0][0]
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	graph, err := catalog.Plan(statement, zone)
	if err != nil {
		return nil, err
	}
	result, err := client.Submit(ctx, statement.Text(), zone, graph)
	return result, shift(err, statement.Pos()-1)
}

// shift turns a position in the text of a request into one in the script.
func shift(err error, by int) error {
	if err == nil || sql.AsError(err).Pos == 0 {
		return err
	}
	fault := sql.AsError(err)
	return fault.At(max(fault.Pos+by, 0))
}
