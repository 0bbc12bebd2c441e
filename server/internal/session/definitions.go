package session

import (
	"context"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (s *session) createView(ctx context.Context, st *statement.CreateView) error {
	return s.create(st.Name, st.IfNotExists, func() error {
		return s.committed(s.engine.Cluster.CreateView(ctx, st.View, st.OrReplace))
	})
}

func (s *session) createFunction(ctx context.Context, st *statement.CreateFunction) error {
	return s.committed(s.engine.Cluster.CreateFunction(ctx, st.Function, st.OrReplace))
}

func (s *session) drop(ctx context.Context, st *statement.Drop) error {
	if s.dropsOnlyTables(st) {
		return s.dropTables(ctx, st)
	}
	dropped, err := s.engine.Cluster.Drop(ctx, st)
	return s.dropped(st.Kind, dropped, err)
}

func (s *session) dropFunctions(ctx context.Context, st *statement.DropFunction) error {
	dropped, err := s.engine.Cluster.DropFunctions(ctx, st)
	return s.dropped(statement.Function, dropped, err)
}

// dropped takes the outcome of a DROP, and tells the client what it skipped and what it took along.
func (s *session) dropped(kind statement.ObjectKind, dropped cluster.Dropped, err error) error {
	if err := s.committed(dropped.Seq, err); err != nil {
		return err
	}
	for _, name := range dropped.Missing {
		s.notify(noticef("%s %q does not exist, skipping", strings.ToLower(string(kind)), name))
	}
	for _, label := range dropped.Cascaded {
		s.notify(noticef("drop cascades to %s", label))
	}
	for _, warning := range dropped.Warnings {
		s.notify(warning)
	}
	return nil
}
