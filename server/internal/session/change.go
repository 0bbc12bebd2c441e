package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

func (s *session) alterQuery(ctx context.Context, st *statement.AlterQuery, result pgwire.Result) (err error) {
	jobs, name := s.engine.Cluster, st.Name.Text
	switch st.Action {
	case statement.Pause:
		if err = jobs.PauseQuery(ctx, name); err == nil {
			s.warnOfRetainedWAL(name)
		}
		return atName(st.Name, err)
	case statement.Savepoint:
		url, err := jobs.Savepoint(ctx, name, st.URL)
		if err != nil {
			return atName(st.Name, err)
		}
		return sendText(result, 1, url)
	case statement.Resume:
		err = s.committed(jobs.ResumeQuery(name))
	case statement.SetOptions:
		err = s.committed(jobs.AlterQuery(ctx, name, func(definition string, graph *jobgraph.Graph) (cluster.Alteration, error) {
			return s.alteration(definition, graph, st.Options)
		}))
	}
	if err == nil {
		s.notifyOfTrouble(name)
	}
	return atName(st.Name, err)
}

func (s *session) alteration(definition string, graph *jobgraph.Graph, changes []statement.Option) (a cluster.Alteration, _ error) {
	var known []*catalog.Table
	for _, source := range graph.Sources() {
		known = append(known, source.Table)
	}
	if written := graph.ExternalTable(); written != nil {
		known = append(known, written)
	}
	query, altered, err := s.rebind(definition, known...)
	if err != nil {
		return a, err
	}
	query.Options = planner.MergeOptions(query.Options, altered)
	if a.Graph, err = planner.Alter(graph, query.Options, changes); err != nil {
		return a, err
	}
	if slices.ContainsFunc(changes, func(o statement.Option) bool { return o.Key == "retention" }) {
		// Only the planner knows which column of the result tells a row's age.
		query.Options = planner.MergeOptions(query.Options, changes)
		job, err := s.plan(query)
		if err != nil {
			return a, err
		}
		a.Retention = job.Table.Retention
	}
	// The definition stays a script that makes the query as it is, with one ALTER however many there have been.
	var assignments []string
	for _, option := range planner.MergeOptions(altered, changes) {
		assignments = append(assignments, option.Key+" = "+quoteText(option.Value))
	}
	a.Definition = fmt.Sprintf("%s;\nALTER STREAMING QUERY %s SET (%s)", query.Definition, quoteName(query.Name.Text), strings.Join(assignments, ", "))
	return a, nil
}

// rebind returns the query that a stored definition makes, and the options that ALTER has set since.
// Nothing has a position, since that would be in a text that the client did not send.
func (s *session) rebind(definition string, older ...*catalog.Table) (query *statement.CreateQuery, altered []statement.Option, _ error) {
	parsed, err := binder.Parse(definition)
	if err != nil {
		return nil, nil, sql.AsError(err).At(0)
	}
	var zone types.Zone
	for _, syntax := range parsed {
		bound, err := s.bindIn(zone, syntax, nil, []types.Value{}, older...)
		if err != nil {
			return nil, nil, sql.AsError(err).At(0)
		}
		switch st := bound.Statement.(type) {
		case *statement.Set:
			if zone, _, err = types.SessionZone(*st.Value); err != nil {
				return nil, nil, err
			}
		case *statement.CreateQuery:
			query = st
		case *statement.AlterQuery:
			altered = st.Options
		}
	}
	for _, options := range [][]statement.Option{query.Options, altered} {
		for i := range options {
			options[i].Pos = 0
		}
	}
	return query, altered, nil
}

func (s *session) backup(ctx context.Context, st *statement.Backup, result pgwire.Result) error {
	url, err := s.engine.Cluster.Backup(ctx, st.URL)
	if err != nil {
		return err
	}
	return sendText(result, 1, url)
}

// start creates a query, afresh or from the savepoint that it names.
func (s *session) start(ctx context.Context, spec cluster.QuerySpec, job *planner.Job) error {
	if job.FromSavepoint == "" {
		return s.committed(s.engine.Cluster.CreateQuery(ctx, spec))
	}
	seq, notices, err := s.engine.Cluster.CreateQueryFrom(ctx, spec, job.FromSavepoint)
	job.Notices = append(job.Notices, notices...)
	return s.committed(seq, err)
}
