package session

import (
	"context"

	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Users says who may connect, and what each may do.
func (e *Engine) Users() auth.Users { return auth.Users{Cluster: e.Cluster} }

// authorize is part of binding, so that no way of running a statement can skip it.
func (s *session) authorize(bound statement.Statement) error {
	return s.engine.Users().Authorize(s.identity, bound)
}

func (s *session) actAs(who auth.Identity) error {
	s.identity = who
	user, err := s.engine.Users().Rights(who)
	if err == nil && !user.Superuser {
		s.settings.Fix("is_superuser", "off")
	}
	return err
}

func (s *session) manageUsers(ctx context.Context, st *statement.ManageUsers) error {
	outcome, err := s.engine.Users().Manage(ctx, s.identity, st)
	if err := s.committed(outcome.Seq, err); err != nil {
		return err
	}
	for _, notice := range outcome.Notices {
		s.notify(notice)
	}
	return nil
}
