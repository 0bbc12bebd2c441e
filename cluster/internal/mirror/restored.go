package mirror

import (
	"context"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql"
)

const restoredPrefix = "mirror/restored/"

// RestoredFlags returns the records that a backup adds. A restored mirror names the slot of an original that may still run.
// So until it has been resumed it never drops or replaces that slot.
func RestoredFlags(view *store.View) []store.Record {
	var flags []store.Record
	for _, r := range view.Records(planPrefix) {
		flags = append(flags, record.Flag(restoredPrefix+strings.TrimPrefix(r.Key, planPrefix)))
	}
	return flags
}

func (p *plan) restoredKey() string { return restoredPrefix + p.Capture.Slot }

func (p *plan) restored(s *store.Store) bool {
	view := s.View()
	defer view.Release()
	_, flagged := view.Record(p.restoredKey())
	return flagged
}

// checkRestored keeps a restored mirror, whose tables reach place, from disturbing its original.
func (m *mirror) checkRestored(ctx context.Context, place connector.LSN) error {
	if !m.plan.restored(m.store) {
		return nil
	}
	if place == 0 {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the query was restored from a backup that was taken during its snapshot").
			WithHint("Drop the query and create it again.")
	}
	state, err := m.stored().Capture.State(ctx)
	if err == nil && state.Active {
		return sql.Errorf(sql.ObjectInUse, "the query was restored from a backup, and the original still reads replication slot %q", m.plan.Capture.Slot).
			WithHint("Stop the original, or drop this query and create it again, which gives it a slot of its own.")
	}
	return err
}

// adoptSlot is called once the slot has been read.
func (m *mirror) adoptSlot(ctx context.Context) error {
	if !m.plan.restored(m.store) {
		return nil
	}
	tx := m.store.Begin()
	tx.DeleteRecord(m.plan.restoredKey())
	_, err := tx.Commit(ctx)
	return err
}
