package dispatcher

import (
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/cluster/internal/archive"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A savepoint is the contents of an archive.Savepoint: one checkpoint of one job, with all that it needs to go on
// in a cluster that has never seen the job. Its parts name files of the archive.
type savepoint struct {
	Query      string `json:"query"`
	Definition string `json:"definition"`
	// Graph's tables have only their identifying options, so a savepoint holds no secret.
	Graph        *jobgraph.Graph      `json:"job_graph"`
	Checkpoint   jobmaster.Checkpoint `json:"checkpoint"`
	States       [][]table.Part       `json:"states"`
	KeepsHistory bool                 `json:"keeps_history,omitempty"`
	// LostKey reports that rows of Output, which an upgrade kept, may share the key of the query's result.
	LostKey bool `json:"lost_key,omitempty"`

	// Inputs has, by the id of its source operator, each stored or sink table as the checkpoint reflects it.
	// Those rows are weighted, and are the sum of their parts.
	Inputs map[int]*savedRows `json:"inputs,omitempty"`
	// Output is nil unless the job had its table to itself.
	Output   *savedRows `json:"output,omitempty"`
	Rejected *savedRows `json:"rejected"`
	// Undelivered has the checkpoint's changes that had not reached the job's external table, if there were any.
	Undelivered *savedRows `json:"undelivered,omitempty"`
}

// identifying are the options that say which records an external table has, and so what a saved position means.
// The others, such as addresses and passwords, may differ in the cluster that takes up a savepoint.
var identifying = []string{"connector", "path", "topic", "topic_pattern", "topic-pattern", "format", "value.format", "follow"}

// keepsResult reports whether the job's table holds its whole result and nothing else.
func (s *Spec) keepsResult() bool { return s.OutputKind == catalog.Sink || s.Exclusive }

// Savepoint copies a checkpoint of the named job to a place of its own inside url, and returns the URL of that.
// A running job takes the checkpoint now, and goes on.
func (d *Dispatcher) Savepoint(ctx context.Context, name, url string) (string, error) {
	j, err := d.find(name)
	if err != nil {
		return "", err
	}
	if err := checkSavable(j.Graph); err != nil {
		return "", err
	}
	view := d.store.View()
	goal := jobmaster.Goal{Purpose: jobmaster.Halt, Seq: j.lastInputChange(view)}
	view.Release()
	if _, err := j.master.Await(ctx, goal); err != nil {
		return "", err
	}
	view = d.store.View()
	defer view.Release()
	if _, exists := view.Record(j.specKey()); !exists {
		return "", NoSuchQuery(name)
	}
	stored, saved, err := readJob(view, j.specKey())
	if err != nil {
		return "", err
	}
	if saved.Checkpoint.ID == 0 {
		return "", sql.Errorf(sql.ObjectNotInPrerequisiteState, "streaming query %q has no checkpoint to save", name).
			WithHint("See why in SHOW STREAMING QUERIES, and let it run first.")
	}
	// What the job delivers by itself need not be in the savepoint, from which it would be delivered a second time.
	if j.confirmed.Err() != nil {
		if _, err := j.deliverer.Await(ctx); err != nil {
			return "", err
		}
	}
	return archive.Write(ctx, url, archive.Savepoint, func(files *archive.Writer) (any, error) {
		w := savepointWriter{ctx: ctx, view: view, files: files, after: saved.Checkpoint.Seq}
		if j.Outbox != 0 {
			w.delivered = j.deliverer.Delivered()
		}
		return w.write(d.store.Objects(), stored.Spec, saved)
	})
}

// checkSavable refuses a job whose place in a source is kept by a replication slot, which goes with the job.
func checkSavable(graph *jobgraph.Graph) error {
	for _, source := range graph.Sources() {
		if connector.IsCaptured(source.Table) {
			return sql.Unsupported("a savepoint of a query that reads a postgres-cdc table").
				WithDetail("Its place in table %q is a replication slot, which no other query can take over.", source.Table.Name).
				WithHint("Use ALTER ... SET to rescale the query, and BACKUP TO to move it.")
		}
	}
	return nil
}

type savepointWriter struct {
	ctx   context.Context
	view  *store.View
	files *archive.Writer
	// after is the last commit that the checkpoint reflects, and delivered the last that the external table has.
	after, delivered table.Seq
}

func (w savepointWriter) write(objects table.Objects, spec *Spec, saved jobmaster.Saved) (s *savepoint, err error) {
	s = &savepoint{
		Query: spec.Name, Definition: spec.Definition, Graph: spec.Graph, Checkpoint: saved.Checkpoint, States: saved.States,
		KeepsHistory: spec.KeepsHistory, LostKey: spec.lostKey(w.view.TableByID(spec.Output)), Inputs: map[int]*savedRows{},
	}
	for id, source := range sourcesOf(s.Graph) {
		if source.Table.Kind != catalog.External && s.Checkpoint.Watermark != batch.EndOfTime {
			if s.Inputs[id], err = w.input(id, source); err != nil {
				return nil, err
			}
		}
		source.Table, source.Bridge = withIdentifyingOptions(source.Table), nil
	}
	s.Graph.Sink().Sink.Table = nil
	if spec.keepsResult() {
		if s.Output, err = w.rows("output/", spec.Output); err != nil {
			return nil, err
		}
	}
	if s.Rejected, err = w.rows("rejected/", spec.Rejected); err != nil {
		return nil, err
	}
	if spec.Outbox != 0 && w.view.Stats(spec.Outbox).Changed > w.delivered {
		if s.Undelivered, err = w.undelivered(spec.Outbox); err != nil {
			return nil, err
		}
	}
	return s, archive.Copy(w.ctx, objects, w.files, objectsOf(s.States...))
}

// input saves a table's present rows, less the changes that the source has yet to read.
func (w savepointWriter) input(id int, source *jobgraph.Source) (*savedRows, error) {
	w.after = max(w.after, table.Seq(source.ReflectsUpTo))
	unread := []catalog.TableID{source.Table.ID}
	if source.Bridge != nil {
		unread = append(unread, source.Bridge.Queue)
	}
	return w.rows(fmt.Sprintf("input/%d/", id), source.Table.ID, unread...)
}

func (w savepointWriter) rows(prefix string, id catalog.TableID, lessChangesOf ...catalog.TableID) (*savedRows, error) {
	t := w.view.TableByID(id)
	out := newRowWriter(w.ctx, w.files, prefix, t.Types())
	if err := scanAll(w.ctx, w.view, t, out.add); err != nil {
		return nil, err
	}
	for _, id := range lessChangesOf {
		if err := w.changes(id, w.after, out.addNegated); err != nil {
			return nil, err
		}
	}
	err := out.cut()
	return &savedRows{Columns: t.Types(), Parts: out.parts, Expired: w.view.Expired(id)}, err
}

func (w savepointWriter) undelivered(outbox catalog.TableID) (*savedRows, error) {
	columns := w.view.TableByID(outbox).Types()
	out := newRowWriter(w.ctx, w.files, "undelivered/", columns)
	err := w.changes(outbox, w.delivered, out.add)
	if err == nil {
		err = out.cut()
	}
	return &savedRows{Columns: columns, Parts: out.parts}, err
}

func (w savepointWriter) changes(id catalog.TableID, after table.Seq, visit func(*batch.Batch) error) error {
	changes, err := w.view.Changes(wholeRows(w.view.TableByID(id)), after)
	if err != nil {
		return err
	}
	return visitAll(w.ctx, changes, visit)
}

// sourcesOf returns a graph's sources by the ids of their operators.
func sourcesOf(graph *jobgraph.Graph) map[int]*jobgraph.Source {
	sources := map[int]*jobgraph.Source{}
	for _, task := range graph.Tasks {
		if head := task.Operators[0]; head.Source != nil {
			sources[head.ID] = head.Source
		}
	}
	return sources
}

func withIdentifyingOptions(t *catalog.Table) *catalog.Table {
	bare := *t
	bare.Definition, bare.Options = "", map[string]string{}
	for _, key := range identifying {
		if value, set := t.Options[key]; set {
			bare.Options[key] = value
		}
	}
	return &bare
}

func objectsOf(states ...[]table.Part) (names []string) {
	for _, state := range states {
		for _, part := range state {
			if part.Object != "" {
				names = append(names, part.Object)
			}
		}
	}
	return names
}
