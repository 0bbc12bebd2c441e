// Package systable computes the tables of the schema millrace, each time one is read.
package systable

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Schema is the name of the schema.
const Schema = "millrace"

type definition struct {
	columns []catalog.Column
	open    opener
	// showsResults reports that the rows depend on how far the queries have come.
	showsResults bool
}

type opener func(Scanner, context.Context, table.Scan) (table.Reader, error)

var definitions = map[string]definition{
	"queries":       {columns: queryColumns, open: listed(listQueries)},
	"subtasks":      {columns: subtaskColumns, open: listed(listSubtasks)},
	"task_managers": {columns: taskManagerColumns, open: listed(listTaskManagers)},
	"checkpoints":   {columns: checkpointColumns, open: listed(listCheckpoints)},
	"tables":        {columns: tableColumns, open: Scanner.openTables, showsResults: true},
	"views":         {columns: viewColumns, open: Scanner.openViews},
	"functions":     {columns: functionColumns, open: Scanner.openFunctions},
	"rejected_rows": {columns: rejectedColumns, open: Scanner.openRejected, showsResults: true},

	"replication_slots": {columns: replicationSlotColumns, open: Scanner.openReplicationSlots},
}

// Table returns the system table of that name, or nil.
func Table(name string) *catalog.Table {
	d, ok := definitions[name]
	if !ok {
		return nil
	}
	return &catalog.Table{Schema: Schema, Name: name, Kind: catalog.Virtual, Columns: d.columns}
}

// Names lists the system tables.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// ShowsResults reports whether a session must wait for its own writes before it reads a system table.
// The tables that describe the cluster never wait, so that they answer when a query is stuck.
func ShowsResults(t *catalog.Table) bool {
	return t.Schema == Schema && definitions[t.Name].showsResults
}

// A Scanner serves the system tables, and leaves every other table to View, which must outlast the scans.
type Scanner struct {
	Cluster *cluster.Cluster
	View    *cluster.View
}

// Scan implements table.Scanner.
func (s Scanner) Scan(ctx context.Context, request table.Scan) (table.Reader, error) {
	if request.Table.Kind != catalog.Virtual {
		return s.View.Scan(ctx, request)
	}
	return definitions[request.Table.Name].open(s, ctx, request)
}

// listed opens a table that is small enough for one batch.
func listed(list func(*cluster.Cluster, *batch.Batch)) opener {
	return func(s Scanner, _ context.Context, request table.Scan) (table.Reader, error) {
		rows := batch.New(request.Table.Types())
		list(s.Cluster, rows)
		return scan.Batch(rows.Select(request.Columns)), nil
	}
}

func column(name string, kind types.Kind) catalog.Column {
	return catalog.Column{Name: name, Type: types.Of(kind)}
}

var null = types.Value{Null: true}

func text[T ~string](s T) types.Value { return types.Value{Text: string(s)} }

func number[T int | int64 | uint64](n T) types.Value { return types.Value{Int: int64(n)} }
