package session

import "github.com/millrace-sql/millrace/sql"

// warnOfRetainedWAL says what a paused query costs the databases that it reads.
func (s *session) warnOfRetainedWAL(query string) {
	for _, slot := range s.engine.Cluster.ReplicationSlotsOf(query) {
		s.notify(sql.Errorf(sql.Warning, "while streaming query %q is paused, PostgreSQL retains WAL for replication slot %q", query, slot).
			WithDetail("That can fill its disk. Past max_slot_wal_keep_size the slot is lost, and the query cannot resume.").
			WithHint("Watch retained_wal_bytes in millrace.replication_slots. Dropping the query frees it."))
	}
}
