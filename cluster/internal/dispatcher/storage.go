package dispatcher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A job is these records of the store, in the form that package record gives them.
//
//	spec/ID            specRecord        written at creation, and by Alter and Replace
//	job/ID/checkpoint  checkpointRecord  absent before the first checkpoint
//	job/ID/state/N     []table.Part      the state of subtask N; absent if it never had any
//	job/ID/halt        haltRecord        absent unless the job was ever paused or failed
//	job/ID/restored    no JSON           see restoredKey
const specPrefix = "spec/"

type specRecord struct {
	*Spec
	JobGraph json.RawMessage `json:"job_graph"`
}

type checkpointRecord struct {
	jobmaster.Checkpoint
	Restarts int `json:"restarts,omitempty"`
}

type haltRecord struct {
	Paused   bool       `json:"paused,omitempty"`
	Failure  *sql.Error `json:"failure,omitempty"`
	Restarts int        `json:"restarts,omitempty"`
}

// key is the job's name in the store. Its fixed width makes keys sort by age.
func (s *Spec) key() string           { return fmt.Sprintf("%016x", s.id()) }
func (s *Spec) specKey() string       { return specPrefix + s.key() }
func (s *Spec) recordPrefix() string  { return "job/" + s.key() + "/" }
func (s *Spec) checkpointKey() string { return s.recordPrefix() + "checkpoint" }
func (s *Spec) haltKey() string       { return s.recordPrefix() + "halt" }
func (s *Spec) stateKey(subtask int) string {
	return fmt.Sprintf("%sstate/%d", s.recordPrefix(), subtask)
}

func (d *Dispatcher) load(view *store.View, r store.Record) (*job, error) {
	stored, saved, err := readJob(view, r.Key)
	if err != nil {
		return nil, err
	}
	return d.newJob(stored.Spec, stored.JobGraph, saved, view.Seq(), 0), nil
}

// readJob decodes the job whose specRecord has the given key. The results are the caller's.
func readJob(view *store.View, key string) (stored specRecord, saved jobmaster.Saved, err error) {
	stored.Spec = &Spec{}
	if err := record.Get(view, key, &stored); err != nil {
		return stored, saved, err
	}
	if stored.Graph, err = jobgraph.Decode(stored.JobGraph); err == nil {
		saved, err = loadSaved(view, stored.Spec)
	}
	if err != nil {
		err = fmt.Errorf("streaming query %q: %w", stored.Name, err)
	}
	return stored, saved, err
}

func loadSaved(view *store.View, spec *Spec) (jobmaster.Saved, error) {
	var checkpoint checkpointRecord
	var halt haltRecord
	err := errors.Join(record.Get(view, spec.checkpointKey(), &checkpoint), record.Get(view, spec.haltKey(), &halt))
	saved := jobmaster.Saved{
		Checkpoint: checkpoint.Checkpoint, Paused: halt.Paused, Failure: halt.Failure,
		Restarts: max(checkpoint.Restarts, halt.Restarts),
	}
	if checkpoint.ID > 0 {
		saved.States = make([][]table.Part, len(executiongraph.New(spec.Graph).Subtasks))
		for subtask := range saved.States {
			err = cmp.Or(err, record.Get(view, spec.stateKey(subtask), &saved.States[subtask]))
		}
	} else if len(spec.Logs) > 0 {
		// A record cannot name the commit that writes it, but the job's readers start at that commit.
		for _, reader := range view.Readers(spec.Logs[0]) {
			if reader.Name == spec.key() {
				saved.Checkpoint.Seq = reader.Seq
			}
		}
	}
	return saved, err
}

// storage is the jobmaster.Storage of one job.
type storage struct {
	*Spec
	dispatcher *Dispatcher

	// mu is held over each commit, and over that of a DROP, so that nothing is written for a job that is gone.
	mu      sync.Mutex
	dropped bool
}

func (s *storage) write(fill func(*store.Tx) error) (table.Seq, error) {
	return s.writeWithin(s.dispatcher.life, fill)
}

func (s *storage) writeWithin(ctx context.Context, fill func(*store.Tx) error) (table.Seq, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped {
		return 0, jobmaster.ErrDropped
	}
	tx := s.dispatcher.store.Begin()
	defer tx.Abort()
	if err := fill(tx); err != nil {
		return 0, err
	}
	return tx.Commit(ctx)
}

func (s *storage) Save(save jobmaster.Save) error {
	_, err := s.write(func(tx *store.Tx) error { return record.Put(tx, s.haltKey(), haltRecord(save), nil) })
	return err
}

func (s *storage) Commit(c jobmaster.Commit) (table.Seq, error) {
	return s.write(func(tx *store.Tx) error { return s.putCheckpoint(tx, c) })
}

func (s *storage) putCheckpoint(tx *store.Tx, c jobmaster.Commit) error {
	s.appendRows(tx, c)
	if c.Next.Watermark == batch.EndOfTime {
		tx.RemoveReader(s.key())
	} else {
		for _, id := range s.Logs {
			tx.AdvanceReader(s.key(), id, c.Next.Seq)
		}
	}
	return errors.Join(s.putStates(tx, c), record.Put(tx, s.checkpointKey(), checkpointRecord{c.Next, c.Restarts}, nil))
}

// appendRows leaves alone a table that the checkpoint does not change, so that its readers stay idle.
func (s *storage) appendRows(tx *store.Tx, c jobmaster.Commit) {
	none := table.Progress{Watermark: batch.NoWatermark}
	switch {
	case s.OutputKind == catalog.Sink && (len(c.Rows) > 0 || c.Next.Watermark != c.Previous.Watermark):
		tx.Append(s.Output, c.Rows, table.Progress{Watermark: c.Next.Watermark})
	case s.Outbox != 0 && len(c.Rows) > 0:
		tx.Append(s.Outbox, c.Rows, none)
	case s.OutputKind == catalog.Stored && len(c.Rows) > 0:
		tx.Append(s.Output, c.Rows, none)
	}
	if len(c.Rejected) > 0 {
		tx.Append(s.Rejected, c.Rejected, none)
	}
}

// putStates writes only the states that changed.
func (s *storage) putStates(tx *store.Tx, c jobmaster.Commit) error {
	samePart := func(a, b table.Part) bool { return a.Object == b.Object && bytes.Equal(a.Inline, b.Inline) }
	for subtask, state := range c.States {
		var previous []table.Part
		if c.PreviousStates != nil {
			previous = c.PreviousStates[subtask]
		}
		if slices.EqualFunc(state, previous, samePart) {
			continue
		}
		if err := record.Put(tx, s.stateKey(subtask), state, objectsOf(state)); err != nil {
			return err
		}
	}
	return nil
}

func (s *storage) Reserve(attempt executiongraph.Attempt) (prefix string, release func()) {
	prefix = fmt.Sprintf("jobs/%x/%x/", attempt.Job, attempt.Number)
	return prefix, s.dispatcher.store.Hold(prefix)
}

// erase removes from the store all that belongs to the job, but for its tables.
func (s *storage) erase(tx *store.Tx, view *store.View) {
	tx.RemoveReader(s.key())
	if s.Outbox != 0 {
		tx.RemoveReader(s.outboxReader())
		tx.DropTable(s.Outbox)
	}
	for _, source := range s.Graph.Sources() {
		if source.Bridge != nil {
			tx.DropTable(source.Bridge.Queue)
		}
	}
	tx.DeleteRecord(s.specKey())
	for _, r := range view.Records(s.recordPrefix()) {
		tx.DeleteRecord(r.Key)
	}
}
