package session

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/systable"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// query runs a plan over the tables as they are once they reflect the session's commits.
func (s *session) query(ctx context.Context, plan logical.Node, emit func(*batch.Batch) error) error {
	if err := s.await(ctx, plan); err != nil {
		return err
	}
	view := s.view()
	defer view.Release()
	return s.engine.evaluate(ctx, plan, s.scanner(view), emit)
}

// selectRows is query for a SELECT. It describes the result only once it has its view, since an upgrade may have given
// a sink table other columns since the statement was bound.
func (s *session) selectRows(ctx context.Context, plan logical.Node, result pgwire.Result) error {
	if err := s.await(ctx, plan); err != nil {
		return err
	}
	view := s.view()
	defer view.Release()
	for _, t := range tablesOf(plan) {
		if now := view.Table(t.Name); t.Kind == catalog.Sink && now != nil && now.ID != t.ID {
			return errRedefined
		}
	}
	if err := result.Columns(resultColumns(plan)); err != nil {
		return err
	}
	return s.engine.evaluate(ctx, plan, s.scanner(view), result.Rows)
}

func (s *session) scanner(view *cluster.View) table.Scanner {
	return withCatalogs{systable.Scanner{Cluster: s.engine.Cluster, View: view}, s.catalogs(view)}
}

func (e *Engine) evaluate(ctx context.Context, plan logical.Node, tables table.Scanner, emit func(*batch.Batch) error) error {
	graph, err := planner.Batch(plan)
	if err != nil {
		return err
	}
	return exec.Query(ctx, graph, tables, e.Memory, emit)
}

// await waits until the tables that a plan reads reflect the session's commits,
// and tells the client why any of them may lack rows.
func (s *session) await(ctx context.Context, plan logical.Node) error {
	if err := s.reachTables(ctx, tablesOf(plan)); err != nil {
		return err
	}
	var told []string
	for _, t := range tablesOf(plan) {
		if t.Kind == catalog.Virtual && systable.ShowsResults(t) {
			if err := s.awaitEveryQuery(ctx); err != nil {
				return err
			}
		}
		if t.Kind != catalog.Stored && t.Kind != catalog.Sink {
			continue
		}
		upstream, err := s.engine.Cluster.AwaitTable(ctx, t.ID, s.lastCommit)
		if err != nil {
			return err
		}
		for _, q := range upstream {
			if !slices.Contains(told, q.Name) {
				told = append(told, q.Name)
				s.notifyOf(q, t)
			}
		}
	}
	return nil
}

func (s *session) awaitEveryQuery(ctx context.Context) error {
	for _, q := range s.engine.Cluster.Queries() {
		if _, err := s.engine.Cluster.AwaitTable(ctx, q.Output.ID, s.lastCommit); err != nil {
			return err
		}
	}
	return nil
}

// tablesOf returns the table of each scan in a plan.
func tablesOf(plan logical.Node) (tables []*catalog.Table) {
	if scan, ok := plan.(*logical.Scan); ok {
		tables = append(tables, scan.Table)
	}
	for _, input := range plan.Inputs() {
		tables = append(tables, tablesOf(input)...)
	}
	return tables
}
