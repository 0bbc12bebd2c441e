package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (s *session) createTable(ctx context.Context, st *statement.CreateTable) error {
	return s.create(st.Name, st.IfNotExists, func() error {
		if old := s.table(st.Name.Text); old != nil && st.OrReplace {
			return s.replaceTable(ctx, old, st)
		}
		if err := connector.Check(st.Table, st.Options); err != nil {
			return err
		}
		return s.tx.work.Create(ctx, st.Table)
	})
}

// create makes an object, unless IF NOT EXISTS skips it. A skipped statement is not checked against the
// outside world, so a script can be run again after its files are gone.
func (s *session) create(name statement.Name, ifNotExists bool, create func() error) error {
	if !ifNotExists || !s.exists(name.Text) {
		// Another session may take the name meanwhile.
		if err := create(); !ifNotExists || !hasCode(err, sql.DuplicateTable) {
			return atName(name, err)
		}
	}
	s.notify(sql.Errorf(sql.DuplicateTable, "relation %q already exists, skipping", name.Text))
	return nil
}

func (s *session) exists(name string) bool {
	_, noQuery := s.engine.Cluster.Query(name)
	return noQuery == nil || s.table(name) != nil
}

// table returns a user's table, or nil.
func (s *session) table(name string) *catalog.Table {
	view := s.view()
	defer view.Release()
	return view.Table(name)
}

func (s *session) alterTable(ctx context.Context, st *statement.AlterTable) error {
	if err := stillDefined(s.tx.work.Own(ctx, st.Table)); err != nil {
		return err
	}
	altered := *st.Table
	altered.Options = map[string]string{}
	maps.Copy(altered.Options, st.Table.Options)
	var assignments []string
	for _, option := range st.Options {
		altered.Options[option.Key] = option.Value
		assignments = append(assignments, option.Shown())
	}
	// The definition stays a script that makes the table as it is.
	altered.Definition += fmt.Sprintf(";\nALTER TABLE %s SET (%s)", quoteName(altered.Name), strings.Join(assignments, ", "))
	if err := connector.Check(&altered, st.Options); err != nil {
		return err
	}
	s.tx.work.Alter(&altered)
	if len(st.Options) == 1 && st.Options[0].Key == "retention" {
		return nil // It is the store's business, and no query's.
	}
	s.renewLoginsAtCommit(ctx, &altered)
	return nil
}

func (s *session) renewLoginsAtCommit(ctx context.Context, altered *catalog.Table) {
	s.atEnd(func(committed bool) {
		if committed {
			s.renewLogins(context.WithoutCancel(ctx), altered) // The statement's context may have ended by now.
		}
	})
}

const applyAgain = "To apply the change, run its definition again with CREATE OR REPLACE."

// renewLogins passes on to a table's queries what they can take of its new options.
func (s *session) renewLogins(ctx context.Context, altered *catalog.Table) {
	for _, q := range s.engine.Cluster.Queries() {
		if !slices.ContainsFunc(slices.Concat(q.Inputs, []*catalog.Table{q.Output}), func(t *catalog.Table) bool { return t.ID == altered.ID }) {
			continue
		}
		switch current, err := s.engine.Cluster.RenewLogin(ctx, q.Name, altered); {
		case err != nil:
			s.notify(sql.Errorf(sql.Warning, "streaming query %q did not get the new options of table %q: %v", q.Name, altered.Name, err).
				WithHint("Run the statement again."))
		case !readsAsDefined(q, altered):
			s.notify(noticef("streaming query %q goes on reading table %q as it was defined before", q.Name, altered.Name).WithHint(applyAgain))
		case !current:
			s.notify(noticef("streaming query %q keeps the options that table %q had when the query was created", q.Name, altered.Name).
				WithDetail("A query takes only new users, passwords, TLS settings and transaction timeouts for the same address.").
				WithHint(applyAgain))
		}
	}
}

// readsAsDefined is false if a query reads a table by other columns, or another key or watermark, than it has now.
func readsAsDefined(q cluster.Query, t *catalog.Table) bool {
	return !slices.ContainsFunc(q.Graph.Sources(), func(source *jobgraph.Source) bool {
		kept := *source.Table
		kept.Options = t.Options
		return kept.ID == t.ID && t.Kind == catalog.External && !sameTable(&kept, t)
	})
}

// dropsOnlyTables is false if a DROP takes along a view, a function or a streaming query.
func (s *session) dropsOnlyTables(st *statement.Drop) bool {
	return st.Kind == statement.Table && (!st.Cascade || !slices.ContainsFunc(st.Names, func(name statement.Name) bool {
		return hasCode(s.engine.Cluster.CheckDropTable(name.Text), sql.DependentObjectsStillExist)
	}))
}

func (s *session) dropTables(ctx context.Context, st *statement.Drop) error {
	var tables []*catalog.Table
	var missing []string
	for _, name := range st.Names {
		t, err := s.table(name.Text), s.engine.Cluster.CheckDropTable(name.Text)
		switch {
		case err != nil && !hasCode(err, sql.UndefinedTable):
			return atName(name, err)
		case t != nil:
			tables = append(tables, t)
		case st.IfExists:
			missing = append(missing, name.Text)
		default:
			return sql.Errorf(sql.UndefinedTable, "table %q does not exist", name.Text).At(name.Pos)
		}
	}
	tables = slices.Compact(byID(tables))
	for _, t := range tables {
		if err := stillDefined(s.tx.work.Own(ctx, t)); err != nil {
			return err
		}
	}
	for _, t := range tables {
		s.tx.work.Drop(t.ID)
	}
	return s.dropped(st.Kind, cluster.Dropped{Missing: missing}, nil)
}
