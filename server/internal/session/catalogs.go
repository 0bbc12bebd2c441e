package session

import (
	"context"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/pgcatalog"
)

// catalogs returns pg_catalog and information_schema as the session sees them in a view.
func (s *session) catalogs(view *cluster.View) *pgcatalog.Snapshot {
	return &pgcatalog.Snapshot{Cluster: s.engine.Cluster, View: view, Settings: s.settings, User: s.user, Database: s.database}
}

// withCatalogs adds PostgreSQL's system catalogs to the tables of a scanner.
type withCatalogs struct {
	table.Scanner
	catalogs *pgcatalog.Snapshot
}

func (w withCatalogs) Scan(ctx context.Context, request table.Scan) (table.Reader, error) {
	if pgcatalog.Serves(request.Table) {
		return w.catalogs.Scan(request)
	}
	return w.Scanner.Scan(ctx, request)
}
