package dispatcher

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/mirror"
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql"
)

// confirmWait bounds the wait of a RESUME for an external table to say what it has been given.
const confirmWait = 30 * time.Second

// restoredKey names a record that only a backup has. While it is there, the job leaves its external table alone,
// since the job that it is a copy of may still be writing that under the same identity.
func (s *Spec) restoredKey() string { return s.recordPrefix() + "restored" }

// Backup copies the whole store as of one commit, and returns the URL of the copy. Every job is paused in it,
// so that a restored cluster reads and writes nothing outside until someone says so.
func (d *Dispatcher) Backup(ctx context.Context, url string) (string, error) {
	return d.store.Backup(ctx, url, func(view *store.View) (records []store.Record, _ error) {
		for _, r := range view.Records(specPrefix) {
			stored, saved, err := readJob(view, r.Key)
			if err != nil {
				return nil, err
			}
			halt, err := record.Encode(stored.haltKey(), haltRecord{Paused: true, Restarts: saved.Restarts})
			if err != nil {
				return nil, err
			}
			if records = append(records, halt); stored.Outbox != 0 {
				records = append(records, record.Flag(stored.restoredKey()))
			}
		}
		return append(records, mirror.RestoredFlags(view)...), nil
	})
}

// awaitConfirmation holds up the deliverer of a restored job. One that has finished fails instead, so that it can be resumed.
func (j *job) awaitConfirmation(ctx context.Context) error {
	if j.confirmed.Err() == nil && j.master.Status().Phase == jobmaster.Finished {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the query was restored from a backup, with rows still to deliver").
			WithHint("Deliver them with ALTER STREAMING QUERY ... RESUME.")
	}
	select {
	case <-j.confirmed.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// confirmRestore lets a restored job write its external table again, if that is where the backup left it.
// It must come before the job runs, or new commits would hide a mark that lies past the backup.
func (j *job) confirmRestore() error {
	if j.confirmed.Err() != nil {
		return nil
	}
	d, external := j.storage.dispatcher, j.externalTable()
	ctx, cancel := context.WithTimeout(d.life, confirmWait)
	defer cancel()
	writer, err := connector.OpenWriter(ctx, external, j.Identity)
	if err != nil {
		return err
	}
	mark := writer.Delivered()
	if err := writer.Close(); err != nil {
		return err
	}
	view := d.store.View()
	defer view.Release()
	outbox := view.Stats(j.Outbox)
	if unmarked := mark == 0 && j.master.Status().Checkpoint.RowsWritten > outbox.Rows; unmarked || mark > outbox.Changed {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "streaming query %q cannot go on exactly where its backup left off", j.Name).
			WithDetail("After the backup, the original query wrote more to table %q, or was dropped.", external.Name).
			WithHint("To go on and write those rows again, take a SAVEPOINT of the query, drop it, and create it with from_savepoint.")
	}
	_, err = j.storage.write(func(tx *store.Tx) error {
		tx.DeleteRecord(j.restoredKey())
		return nil
	})
	if errors.Is(err, jobmaster.ErrDropped) {
		return NoSuchQuery(j.Name)
	}
	if err == nil {
		j.confirm()
	}
	return err
}
