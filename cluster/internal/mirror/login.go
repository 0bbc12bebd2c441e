package mirror

import (
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// RenewLogins has a query's mirrors connect as its sources in graph do, from the commit of tx on.
func (k *Keeper) RenewLogins(tx *store.Tx, identity string, graph *jobgraph.Graph) error {
	for _, m := range k.of(identity) {
		for _, source := range graph.Sources() {
			if source.Mirror != m.plan.Tables[0] {
				continue
			}
			renewed, capture := *m.plan, *m.plan.Capture
			renewed.Capture, capture.Options = &capture, source.Table.Options
			if err := record.Put(tx, renewed.key(), &renewed, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// stored returns the plan with its present login. Each new connection asks for it.
func (m *mirror) stored() *plan {
	view := m.store.View()
	defer view.Release()
	var p plan
	if record.Get(view, m.plan.key(), &p) != nil || p.Capture == nil {
		return m.plan // The query is being dropped.
	}
	return &p
}
