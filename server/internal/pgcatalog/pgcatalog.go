// Package pgcatalog computes pg_catalog and information_schema, and the functions that read them.
// The tables have PostgreSQL 15's columns, and are read by the engine like any other.
// Nothing here is stored: every row and every OID follows from the server's own catalog.
package pgcatalog

import (
	"fmt"
	"sync"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/server/internal/setting"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Snapshot is the catalogs as one statement of one session sees them. It is a catalog.System.
// It computes nothing until it is asked, and goes on working once its View is released.
type Snapshot struct {
	Cluster  *cluster.Cluster
	View     *cluster.View
	Settings *setting.Values
	// User and Database are the session's.
	User, Database string

	once sync.Once
	all  *objects
}

func (s *Snapshot) objects() *objects {
	s.once.Do(func() { s.all = gather(s) })
	return s.all
}

// A lister gives the rows of one table.
type lister func(o *objects, add func(row))

// listers has no entry for a table of objects that cannot exist here, such as triggers.
var listers = map[string]lister{
	"pg_namespace": listNamespaces, "pg_database": listDatabases, "pg_tablespace": listTablespaces, "pg_am": listAccessMethods,
	"pg_collation": listCollations, "pg_language": listLanguages, "pg_settings": listSettings,
	"pg_roles": listRoles, "pg_user": listUsers, "pg_type": listTypes, "pg_proc": listRoutines,

	"pg_class": listClasses, "pg_attribute": listAttributes, "pg_attrdef": listDefaults, "pg_description": listDescriptions,
	"pg_index": listIndexes, "pg_constraint": listConstraints,
	"pg_tables": listTables, "pg_views": listViews, "pg_matviews": listMaterializedViews, "pg_indexes": listIndexDefinitions,
	"pg_foreign_table": listForeignTables, "pg_foreign_server": listServers, "pg_foreign_data_wrapper": listWrappers,

	"schemata": listSchemata, "tables": listStandardTables, "columns": listStandardColumns, "views": listStandardViews,
	"table_constraints": listTableConstraints, "key_column_usage": listKeyColumns, "constraint_column_usage": listKeyColumns,
}

// Serves reports whether a table is one of this package's.
func Serves(t *catalog.Table) bool { return t.Schema == catalogSchema || t.Schema == informationSchema }

// Scan reads a table that the package Serves.
func (s *Snapshot) Scan(request table.Scan) (table.Reader, error) {
	o, rows := s.objects(), batch.New(request.Table.Types()).Select(request.Columns)
	values := make([]types.Value, len(request.Columns))
	if list := listers[request.Table.Name]; list != nil {
		list(o, func(r row) {
			for i, position := range request.Columns {
				values[i] = r.value(request.Table.Columns[position])
			}
			rows.AppendValues(values...)
		})
	}
	if o.fault != nil {
		return nil, fmt.Errorf("reading %s: %w", request.Table.Name, o.fault)
	}
	return scan.Batch(rows), nil
}
