package dispatcher

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/archive"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A reader whose name starts with seedReader keeps the changes of a job's inputs until the job exists.
const seedReader = "seed-"

// A Seed is a savepoint that has been copied into the store and fitted to one Submission.
type Seed struct {
	// Notices tell what the job will do that its user may not expect.
	Notices []string

	store  *store.Store
	url    string
	files  *archive.Reader
	saved  savepoint
	prefix string
	reader string

	start            jobmaster.Saved
	output, rejected []table.Part
	bridges          map[*jobgraph.Source][]table.Part
}

// WithSeed calls submit with the Seed that starts a job from the savepoint at url. The copying holds no lock.
func (d *Dispatcher) WithSeed(ctx context.Context, submission Submission, url string, submit func(*Seed) error) error {
	if err := submission.validate(); err != nil {
		return err
	}
	spec, err := d.admit(submission)
	if err != nil {
		return err
	}
	s := &Seed{store: d.store, url: url, reader: seedReader + rand.Text(), bridges: map[*jobgraph.Source][]table.Part{}}
	if err := checkSavable(spec.Graph); err != nil {
		return err
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	if err := s.checkFits(spec, submission); err != nil {
		return err
	}
	if s.saved.LostKey && submission.Sink != nil {
		submission.Sink.Key = nil
	}
	var release func()
	s.prefix, release = d.reserveMoved()
	defer release()
	defer d.removeReaders(s.reader)
	if err := s.takeInputs(ctx, d.life, spec); err != nil {
		return err
	}
	if err := s.copyIn(ctx, spec.Graph); err != nil {
		return err
	}
	return submit(s)
}

func (s *Seed) open(ctx context.Context) error {
	found, err := archive.Find(ctx, s.url, archive.Savepoint)
	if err != nil {
		return err
	}
	if len(found) > 1 {
		return sql.Errorf(sql.InvalidParameterValue, "there are %d savepoints at %q", len(found), s.url).
			WithHint("Name one of them. The newest is %s.", found[len(found)-1])
	}
	if s.files, err = archive.Open(ctx, found[0], archive.Savepoint, &s.saved); err != nil {
		return err
	}
	if s.saved.Graph == nil || s.saved.Rejected == nil || s.saved.Checkpoint.ID == 0 {
		return s.files.Damaged("it holds no checkpoint of a query")
	}
	return s.saved.Graph.Validate()
}

func (s *Seed) misfit(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.InvalidObjectDefinition, "the query does not fit savepoint %q: %s", s.url, fmt.Sprintf(format, args...)).
		WithDetail("The savepoint is of: %s", s.saved.Definition).
		WithHint("Create the same query over the same tables, or leave out from_savepoint to start afresh.")
}

func (s *Seed) checkFits(spec *Spec, submission Submission) error {
	if difference := planner.Difference(spec.Graph, s.saved.Graph, "the savepoint"); difference != "" {
		return s.misfit("%s", difference)
	}
	switch {
	case spec.keepsResult() && s.saved.Output == nil:
		return s.misfit("the saved query shared its INTO table, so its earlier rows are not in the savepoint")
	case !spec.keepsResult() && s.saved.Output != nil:
		return s.misfit("the saved query had its table to itself, but this one would share %q", submission.Into.Name)
	case !spec.keepsResult():
		s.Notices = append(s.Notices, fmt.Sprintf("table %q gets only what follows the savepoint of %s; whatever query %q wrote after that is written again",
			submission.Into.Name, s.saved.Checkpoint.CompletedAt.UTC().Format(time.DateTime+" MST"), s.saved.Query))
	}
	return nil
}

// takeInputs makes each source go on from where the savepoint left it. life bounds the commit of the seed's reader.
func (s *Seed) takeInputs(ctx, life context.Context, spec *Spec) (err error) {
	tx := s.store.Begin()
	for _, id := range spec.Logs {
		tx.AddReader(s.reader, id)
	}
	if _, err := tx.Commit(life); err != nil {
		return err
	}
	view := s.store.View()
	defer view.Release()
	s.start.Checkpoint = s.saved.Checkpoint
	s.start.Checkpoint.Seq, s.start.Checkpoint.Lag.Settled = view.Seq(), 0

	sources, savedSources := sourcesOf(spec.Graph), sourcesOf(s.saved.Graph)
	for _, id := range slices.Sorted(maps.Keys(sources)) {
		switch source := sources[id]; {
		case source.Table.Kind == catalog.External:
			err = s.takeSplits(source, savedSources[id])
		case s.saved.Inputs[id] != nil:
			err = s.bridge(ctx, view, id, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeSplits gives a source the saved splits, since its state knows them by their numbers.
func (s *Seed) takeSplits(source, saved *jobgraph.Source) error {
	for _, key := range identifying {
		if is, was := source.Table.Options[key], saved.Table.Options[key]; is != was {
			return s.misfit("table %q has %s = '%s', but the saved positions are for '%s'", source.Table.Name, key, is, was)
		}
	}
	source.Splits, source.Bounded = saved.Splits, saved.Bounded
	return nil
}

func (s *Seed) copyIn(ctx context.Context, graph *jobgraph.Graph) (err error) {
	if s.start.States, err = task.MoveState(ctx, s.saved.States, s.files, graph, nil, s.store.Objects(), s.prefix); err != nil {
		return err
	}
	graph.Sink().Sink.ClosedUpTo = s.saved.Graph.Sink().Sink.ClosedUpTo
	if output := cmp.Or(s.saved.Output, s.saved.Undelivered); output != nil {
		if s.output, err = s.copyRows(ctx, output); err != nil {
			return err
		}
	}
	s.rejected, err = s.copyRows(ctx, s.saved.Rejected)
	return err
}

func (s *Seed) copyRows(ctx context.Context, rows *savedRows) ([]table.Part, error) {
	parts := slices.Clone(rows.Parts)
	for i := range parts {
		data, err := parts[i].Load(ctx, s.files)
		if parts[i].Object = s.prefix + parts[i].Object; err == nil {
			err = s.store.Objects().Put(ctx, parts[i].Object, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// plant makes the transaction that creates a job also commit the savepoint, as that job's checkpoint.
// It completes the job's graph, which must be encoded afterwards.
func (s *Seed) plant(tx *store.Tx, spec *Spec) error {
	at := s.start.Checkpoint.Seq
	spec.KeepsHistory = s.saved.KeepsHistory
	for source, changes := range s.bridges {
		queue := tx.CreateQueue(source.Table).ID
		source.Bridge, spec.Logs = &jobgraph.Bridge{Queue: queue, After: uint64(at)}, append(spec.Logs, queue)
		tx.AddEarlyReader(spec.key(), queue, at)
		tx.Append(queue, changes, table.Progress{Watermark: batch.NoWatermark})
	}
	if s.saved.Output != nil && s.saved.Output.Expired {
		tx.MarkExpired(spec.Output)
	}
	if spec.Outbox != 0 && len(s.output) > 0 {
		tx.AddEarlyReader(spec.outboxReader(), spec.Outbox, at)
	}
	commit := jobmaster.Commit{
		Previous: jobmaster.Checkpoint{Watermark: batch.NoWatermark}, Next: s.start.Checkpoint,
		States: s.start.States, Rows: s.output, Rejected: s.rejected,
	}
	return (&storage{Spec: spec}).putCheckpoint(tx, commit)
}

// removeReaders removes the readers of seeds whose names start with prefix. If it fails, the next start does it.
func (d *Dispatcher) removeReaders(prefix string) {
	view, tx := d.store.View(), d.store.Begin()
	defer view.Release()
	for _, t := range view.Tables() {
		for _, reader := range view.Readers(t.ID) {
			if strings.HasPrefix(reader.Name, prefix) {
				tx.RemoveReader(reader.Name)
			}
		}
	}
	if _, err := tx.Commit(d.life); err != nil && !errors.Is(err, context.Canceled) {
		d.logger.Warn("could not release the changes that were kept for a savepoint", "error", err)
	}
}
