package session

import (
	"context"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

func (s *session) createQuery(ctx context.Context, st *statement.CreateQuery) error {
	return s.create(st.Name, st.IfNotExists, func() error {
		job, err := s.plan(st)
		if err != nil {
			return err
		}
		if existing, missing := s.engine.Cluster.Query(st.Name.Text); st.OrReplace && missing == nil {
			return s.replaceQuery(existing, st, job)
		}
		return s.submit(ctx, st, job)
	})
}

func (s *session) plan(st *statement.CreateQuery) (*planner.Job, error) {
	defaults, err := s.defaultsFor(st)
	if err != nil {
		return nil, err
	}
	return planner.Streaming(st, defaults)
}

// defaultsFor adds the kind of sink that a statement writes.
func (s *session) defaultsFor(st statement.Statement) (defaults planner.Defaults, err error) {
	defaults = s.engine.Defaults
	defaults.Sink = jobgraph.TableSink
	if q, ok := st.(*statement.CreateQuery); ok && q.Into != nil && q.Into.Kind == catalog.External {
		if defaults.Sink, err = connector.SinkKind(q.Into); err != nil {
			return defaults, sql.AsError(err).At(q.IntoPos)
		}
	}
	return defaults, nil
}

func (s *session) submit(ctx context.Context, st *statement.CreateQuery, job *planner.Job) error {
	for _, source := range job.Graph.Sources() {
		if err := connector.Prepare(source, job.Graph.Parallelism()); err != nil {
			return err
		}
	}
	spec := cluster.QuerySpec{
		Name: st.Name.Text, Definition: st.Definition, Dependencies: st.Dependencies, Graph: job.Graph, Sink: job.Table, Into: st.Into,
	}
	if err := s.committed(s.engine.Cluster.CreateQuery(ctx, spec)); err != nil {
		return err
	}
	for _, notice := range job.Notices {
		s.notify(noticef("%s", notice))
	}
	s.notifyOfTrouble(st.Name.Text)
	return nil
}

// notifyOfTrouble says so if a query that was just started is not running.
func (s *session) notifyOfTrouble(name string) {
	if q, missing := s.engine.Cluster.Query(name); missing == nil && q.Error != nil {
		s.notify(stateNotice(q, subjectOf(q), true))
	}
}

// replaceQuery leaves a query alone if st would make the same one, however it is spelled.
func (s *session) replaceQuery(existing cluster.Query, st *statement.CreateQuery, job *planner.Job) error {
	original, err := s.rebind(existing.Definition)
	if err != nil {
		return err
	}
	originalJob, err := s.plan(original)
	if err != nil {
		return err
	}
	sameOption := func(a, b statement.Option) bool { return a.Key == b.Key && a.Value == b.Value }
	if slices.EqualFunc(original.Options, st.Options, sameOption) &&
		reflect.DeepEqual(original.Into, st.Into) && reflect.DeepEqual(originalJob.Graph, job.Graph) {
		return nil
	}
	return sql.Unsupported("replacing a streaming query with a different one").At(st.Name.Pos).
		WithDetail("Streaming query %q exists with another definition.", existing.Name).
		WithHint("Drop it and create it again, which reads its sources from the start.")
}

func (s *session) rebind(definition string) (*statement.CreateQuery, error) {
	parsed, err := binder.Parse(definition)
	if err != nil {
		return nil, sql.AsError(err).At(0)
	}
	bound, err := s.bind(parsed[0], nil, []types.Value{})
	if err != nil {
		// The position would be in the stored text, which the client did not send.
		return nil, sql.AsError(err).At(0)
	}
	return bound.Statement.(*statement.CreateQuery), nil
}

func (s *session) alterQuery(ctx context.Context, st *statement.AlterQuery) error {
	if st.Action == statement.Pause {
		return atName(st.Name, s.engine.Cluster.PauseQuery(ctx, st.Name.Text))
	}
	if err := s.committed(s.engine.Cluster.ResumeQuery(st.Name.Text)); err != nil {
		return atName(st.Name, err)
	}
	s.notifyOfTrouble(st.Name.Text)
	return nil
}

func (s *session) flush(ctx context.Context, st *statement.Flush) error {
	if st.Query == nil {
		return s.engine.Cluster.FlushAll(ctx)
	}
	return atName(*st.Query, s.engine.Cluster.Flush(ctx, st.Query.Text))
}
