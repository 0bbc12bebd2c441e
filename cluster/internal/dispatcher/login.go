package dispatcher

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// RenewLogin gives the named job what connector.WithLoginOf takes from a table that was altered.
// It reports whether the job then has all of the table's options.
func (d *Dispatcher) RenewLogin(ctx context.Context, name string, altered *catalog.Table) (current bool, _ error) {
	j, err := d.find(name)
	if err != nil {
		return false, err
	}
	copies := func() []*catalog.Table { return copiesOf(altered.ID, j.shape.Load().spec.Graph) }
	if slices.ContainsFunc(copies(), func(kept *catalog.Table) bool { return connector.WithLoginOf(kept, altered) != nil }) {
		if _, err := d.Alter(ctx, name, func(spec *Spec) (Alteration, error) { return withLoginOf(spec, altered) }); err != nil {
			return false, err
		}
		j.deliverer.Reopen()
	}
	now := copies()
	return len(now) > 0 && !slices.ContainsFunc(now, func(kept *catalog.Table) bool { return !maps.Equal(kept.Options, altered.Options) }), nil
}

func withLoginOf(spec *Spec, altered *catalog.Table) (Alteration, error) {
	graph, err := spec.Graph.Clone()
	if err != nil {
		return Alteration{}, err
	}
	for _, kept := range copiesOf(altered.ID, graph) {
		if renewed := connector.WithLoginOf(kept, altered); renewed != nil {
			*kept = *renewed
		}
	}
	return Alteration{Definition: spec.Definition, Graph: graph, onlyLogins: true}, nil
}

// copiesOf returns the descriptors by which a job reads or writes an external table.
func copiesOf(id catalog.TableID, graph *jobgraph.Graph) []*catalog.Table {
	tables := []*catalog.Table{graph.ExternalTable()}
	for _, source := range graph.Sources() {
		tables = append(tables, source.Table)
	}
	return slices.DeleteFunc(tables, func(t *catalog.Table) bool { return t == nil || t.ID != id || t.Kind != catalog.External })
}

// externalTable is what the job writes, with its present login.
func (j *job) externalTable() *catalog.Table { return j.shape.Load().spec.Graph.ExternalTable() }
