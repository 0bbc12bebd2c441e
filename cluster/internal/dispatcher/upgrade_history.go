package dispatcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// lossesShown is how many losses a message lists, of a topic with a thousand partitions.
const lossesShown = 5

// planRebuild refuses to compute a result again if that would erase history, or repeat rows that cannot be taken back.
func (all *objects) planRebuild(ctx context.Context, root *upgrade) (upgrades, error) {
	plan, err := all.addFollowers(upgrades{root})
	if err != nil {
		return nil, err
	}
	for _, u := range plan {
		if !u.before.keepsResult() && u.hasWritten(u.status.Checkpoint.RowsWritten) {
			return nil, plan.unrepeatable(all.view, u)
		}
		if u.recall(ctx, all.view); len(u.lost) > 0 && root.choice != planner.DiscardHistory {
			return nil, plan.erasure(all.view, u)
		}
		if err := u.checkDependents(all); err != nil {
			return nil, err
		}
	}
	return plan, ctx.Err()
}

func (u *upgrade) hasWritten(rows int64) bool {
	return (rows > 0 || u.before.KeepsHistory) && u.before.Graph.Sink().Sink.Kind != jobgraph.BlackholeSink
}

// recall finds what the old version's result came from, and cannot be had again.
func (u *upgrade) recall(ctx context.Context, view *store.View) {
	u.starts = map[catalog.TableID][]jobgraph.Split{}
	sources := sourcesOf(u.before.Graph)
	for _, id := range slices.Sorted(maps.Keys(sources)) {
		source := sources[id]
		if source.Log() != 0 {
			continue
		}
		splits, lost, err := u.recallSource(ctx, view, id)
		if err != nil {
			lost = []string{sql.AsError(err).Message}
		}
		if u.starts[source.Table.ID] = splits; len(lost) > lossesShown {
			lost = append(lost[:lossesShown], fmt.Sprintf("and %d more", len(lost)-lossesShown))
		}
		if len(lost) > 0 {
			u.lost = append(u.lost, fmt.Sprintf("In table %q, %s.", source.Table.Name, strings.Join(lost, "; ")))
		}
	}
	u.lost = slices.Concat(u.lost, u.expiries(view), fleeting(u.before.Graph))
	if u.before.KeepsHistory {
		u.lost = append(u.lost, "The query holds windows that an earlier upgrade kept.")
	}
	if !u.hasHistory() {
		u.lost = nil
	}
}

func (u *upgrade) recallSource(ctx context.Context, view *store.View, id int) (splits []jobgraph.Split, lost []string, _ error) {
	stored, saved, err := readJob(view, u.before.specKey())
	if err != nil {
		return nil, nil, err
	}
	return task.Saved{Graph: stored.Graph, States: saved.States, Objects: u.old.storage.dispatcher.store.Objects()}.Recall(ctx, id)
}

func (u *upgrade) hasHistory() bool {
	return u.before.KeepsHistory || u.status.Checkpoint.RowsRead > 0 && u.before.Graph.Sink().Sink.Kind != jobgraph.BlackholeSink
}

func (u *upgrade) expiries(view *store.View) (lost []string) {
	for _, id := range u.before.Inputs {
		if view.Expired(id) {
			lost = append(lost, fmt.Sprintf("Retention has dropped rows of table %q.", view.TableByID(id).Name))
		}
	}
	return lost
}

// fleeting names what a job's result depends on that no source keeps.
func fleeting(graph *jobgraph.Graph) (lost []string) {
	for _, task := range graph.Tasks {
		for _, op := range task.Operators {
			switch {
			case op.Stamp != nil && op.Stamp.Time:
				lost = append(lost, "The times at which rows were processed cannot be had again.")
			case op.Join != nil && op.Join.AsOf == jobgraph.AsOfBarrier, op.Join != nil && op.Join.AsOf == jobgraph.AsOfEventTime && op.Join.Sides[1].Retracts:
				lost = append(lost, "The earlier versions of rows that its temporal join met cannot be had again.")
			}
		}
	}
	return slices.Compact(lost)
}

// shortfall notices the loss of records that recall cannot see: from a compacted topic, or since the plan was made.
// Both versions are held, and the new one has caught up.
func (u *upgrade) shortfall(ctx context.Context, view *store.View) ([]string, error) {
	for _, was := range u.before.Graph.Sources() {
		if was.Log() == 0 && !was.Bounded && (!was.Table.AppendOnly || sourceOf(u.after.Graph, was.Table.ID) == nil) {
			return nil, nil
		}
	}
	had, has := u.old.master.Status().Checkpoint.RowsFollowed, u.candidate.master.Status().Checkpoint.RowsFollowed
	if has >= had || !u.hasHistory() {
		return nil, nil
	}
	// A record that is bad in a column which only the new version reads is there, but is not counted as read.
	counts, err := countRejections(ctx, view, u.candidate.Spec)
	has += counts["parse"] + counts["expression"] + counts["future"]
	if err != nil || has >= had {
		return nil, err
	}
	return []string{fmt.Sprintf("The query has read %d rows from Kafka or followed files, where only %d are left.", had, has)}, nil
}

func (plan upgrades) subject(u *upgrade) string {
	if u == plan[0] {
		return "it"
	}
	return fmt.Sprintf("streaming query %q, which would have to be rebuilt with it,", u.before.Name)
}

func (plan upgrades) erasure(view *store.View, u *upgrade) error {
	at := ""
	if u.before.keepsResult() {
		at = fmt.Sprintf(" The rows of table %q (%d in all) that came from there would be lost or come out different.", u.output.Name, view.Stats(u.output.ID).Rows)
	}
	return plan[0].refusal(sql.ObjectNotInPrerequisiteState, "%s would lose history, as its sources no longer reach back to its start", plan.subject(u)).
		WithDetail("%s%s", strings.Join(u.lost, " "), at).
		WithHint("%s To accept the loss, add WITH (upgrade = 'discard_history').", plan[0].remedy(view))
}

func (plan upgrades) unrepeatable(view *store.View, u *upgrade) error {
	return plan[0].refusal(sql.FeatureNotSupported, "%s would write its rows to table %q again", plan.subject(u), u.output.Name).
		WithDetail("The result must be computed afresh, and rows in an external or a shared table cannot be taken back.").
		WithHint("%s", plan[0].remedy(view))
}

// remedy offers keep_history only where it would work.
func (u *upgrade) remedy(view *store.View) string {
	trial := *u
	if trial.choice = planner.KeepHistory; u.result != nil {
		trial.result = new(*u.result)
	}
	if trial.planKeeping(view) == nil && trial.checkDependents(&objects{view: view}) == nil {
		return "To keep the results so far, closed windows included, and apply the new logic from now on, add WITH (upgrade = 'keep_history')."
	}
	return "Create the new version under another name, and leave this one as it is."
}
