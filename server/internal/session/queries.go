package session

import (
	"context"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// createQuery runs the graph that a client posted, or its own plan if that is nil.
func (s *session) createQuery(ctx context.Context, st *statement.CreateQuery, posted *jobgraph.Graph) error {
	return s.create(st.Name, st.IfNotExists, func() error {
		job, err := s.plan(st)
		if err != nil {
			return err
		}
		if existing, missing := s.engine.Cluster.Query(st.Name.Text); st.OrReplace && missing == nil {
			return s.replaceQuery(ctx, existing, st, job, posted)
		}
		if err := adopt(job, posted); err != nil {
			return err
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
	if err := s.start(ctx, specOf(st, job), job); err != nil {
		return err
	}
	s.notifyOfStart(st, job)
	return nil
}

func specOf(st *statement.CreateQuery, job *planner.Job) cluster.QuerySpec {
	return cluster.QuerySpec{
		Name: st.Name.Text, Definition: st.Definition, Dependencies: st.Dependencies, Graph: job.Graph, Sink: job.Table, Into: st.Into,
	}
}

func (s *session) notifyOfStart(st *statement.CreateQuery, job *planner.Job) {
	for _, notice := range job.Notices {
		s.notify(noticef("%s", notice))
	}
	s.notifyOfTrouble(st.Name.Text)
}

// notifyOfTrouble says so if a query that was just started is not running.
func (s *session) notifyOfTrouble(name string) {
	if q, missing := s.engine.Cluster.Query(name); missing == nil && q.Error != nil {
		s.notify(stateNotice(q, subjectOf(q), true))
	}
}

func (s *session) flush(ctx context.Context, st *statement.Flush) error {
	if len(s.tx.work.Changed()) > 0 {
		if err := s.reachQueries(ctx, "FLUSH"); err != nil {
			return err
		}
	}
	if st.Query == nil {
		return s.engine.Cluster.FlushAll(ctx)
	}
	return atName(*st.Query, s.engine.Cluster.Flush(ctx, st.Query.Text))
}
