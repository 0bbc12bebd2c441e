package dispatcher

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Pinned returns the bytes that are kept for a table beyond its present rows, and who needs them, in words for users.
func (d *Dispatcher) Pinned(view *store.View, id catalog.TableID) (bytes int64, by []string) {
	usage, jobs := view.Usage(id), d.topology.Load()
	for _, j := range jobs.readers[id] {
		if usage.Readers[j.key()] > 0 {
			by = append(by, fmt.Sprintf("%s query %s", strings.ToLower(string(j.master.Status().Phase)), j.Name))
		}
		for _, source := range j.Graph.Sources() {
			if source.Table.ID == id && source.Mirror != 0 {
				usage.Pinned += view.Stats(source.Mirror).Bytes + view.Usage(source.Mirror).Pinned
				by = append(by, "the mirror of query "+j.Name)
			}
		}
	}
	for _, j := range jobs.writers[id] {
		if waiting := view.Stats(j.Outbox).Bytes; waiting > 0 {
			usage.Pinned, by = usage.Pinned+waiting, append(by, "undelivered output of query "+j.Name)
		}
	}
	if usage.Readers[store.SubscribersReader] > 0 {
		by = append(by, "subscribers")
	}
	if usage.OpenReads > 0 {
		by = append(by, "an open read")
	}
	return usage.Pinned, by
}

// refuseExpiredInputs keeps a new job off a table that has dropped rows which its writer may yet retract.
// The job would get those retractions without ever having had the rows.
func (d *Dispatcher) refuseExpiredInputs(tx *store.Tx, spec *Spec) {
	for _, id := range spec.Logs {
		writers := d.topology.Load().writers[id]
		if i := slices.IndexFunc(writers, func(j *job) bool { return retracts(j.Graph) }); i >= 0 {
			tx.RefuseIfExpired(id, sql.Errorf(sql.ObjectNotInPrerequisiteState,
				"streaming query %q cannot read the output of %q, from which retention has dropped rows", spec.Name, writers[i].Name).
				WithDetail("That query updates its rows, so it may yet take back rows that the new one never saw.").
				WithHint("Read that query's sources instead, or create both queries before any row expires."))
		}
	}
}
