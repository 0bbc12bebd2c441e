package dispatcher

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// planCarry reports whether the state can carry over, with the rows that are out still matching what it will retract.
func (u *upgrade) planCarry(view *store.View, overlookFilters bool) bool {
	old, next := u.before.Graph, u.after.Graph
	found := planner.Comparer{Origin: connector.Origin, OverlookFilters: overlookFilters}.Compare(old, next)
	if found.Heirs == nil {
		u.reason = "its " + found.Unmatched + ", or what feeds that, has changed"
		return false
	}
	if u.failures && u.strandsRejections(found.SameResult) {
		u.reason = "it has rejected rows, which the new version must judge again"
		return false
	}
	u.reason = "the rows that it has written cannot be turned into the new version's"
	if old.Sink().Sink.ClosedUpTo != nil && next.ResultClosing == nil || retracts(next) && u.redirected() {
		return false
	}
	var convert *jobgraph.Calc
	mixes, recomputes := overlookFilters, false
	switch {
	case found.SameResult:
	case found.Rewrite != nil && u.canRewrite(view) && (!found.Forgives || !u.failures && !view.Expired(u.before.Rejected)):
		convert = found.Rewrite
	case next.HasResultInState() && u.canRewrite(view):
		recomputes = true
	case retracts(old) || retracts(next) || u.before.Exclusive && !found.SameKey:
		return false
	case u.result != nil:
		if convert, mixes = byName(u.output, u.result, u.choice == planner.KeepHistory), true; convert == nil {
			return false
		}
	default:
		mixes = true
	}
	if mixes && u.finished() { // No row is left for the new logic to apply to.
		return false
	}
	u.method, u.Comparison, u.convert, u.mixes, u.recomputes = carry, found, convert, mixes, recomputes
	if u.result != nil && (mixes && !found.SameKey || u.before.lostKey(u.output)) {
		u.result.Key = nil
	}
	return true
}

// lostKey reports that an earlier upgrade left rows in the table that may share the key of the query's.
func (s *Spec) lostKey(output *catalog.Table) bool {
	return output.Kind == catalog.Sink && len(output.Key) == 0 && len(s.Graph.ResultKey) > 0
}

// canRewrite reports whether the job keeps its table, and the readers of that can take the change.
func (u *upgrade) canRewrite(view *store.View) bool {
	return u.before.keepsResult() && len(u.inflexibleReaders()) == 0 && (len(u.readers) == 0 || !view.Expired(u.output.ID))
}

// hasFailures reports whether a job has rejected a row that it could not compute, or one that it could not parse
// and that may yet be retracted.
func hasFailures(ctx context.Context, view *store.View, spec *Spec) (bool, error) {
	counts, err := countRejections(ctx, view, spec)
	changing := slices.ContainsFunc(spec.Graph.Sources(), func(s *jobgraph.Source) bool { return !s.Table.AppendOnly })
	return counts["expression"] > 0 || changing && counts["parse"] > 0, err
}

// countRejections counts a job's rejected rows by their reason.
func countRejections(ctx context.Context, view *store.View, spec *Spec) (map[string]int64, error) {
	counts, rejected := map[string]int64{}, view.TableByID(spec.Rejected)
	if rejected == nil {
		return nil, NoSuchQuery(spec.Name)
	}
	rows, err := view.Scan(ctx, table.Scan{Table: rejected, Columns: []int{rejected.ColumnIndex("reason")}})
	if err != nil {
		return nil, err
	}
	return counts, visitAll(ctx, rows, func(b *batch.Batch) error {
		for row := range b.Len {
			counts[b.Cols[0].Value(row).Text]++
		}
		return nil
	})
}

// mindsFailures reports that rejected rows would make a carry-over wrong.
func (u *upgrade) mindsFailures() bool {
	return u.convert != nil && u.convert == u.Rewrite && u.Forgives || u.strandsRejections(u.SameResult)
}

// strandsRejections reports that the retraction of a rejected row might no longer withdraw it, or would fail the job.
// Whoever asks to keep history takes that on.
func (u *upgrade) strandsRejections(sameResult bool) bool {
	old, next := u.before.Graph, u.after.Graph
	return u.choice != planner.KeepHistory && retracts(old) && (!sameResult || next.FailOnError && !old.FailOnError)
}

// redirected reports that the job's external table has been given another address or form.
func (u *upgrade) redirected() bool {
	was, is := u.before.Graph.ExternalTable(), u.after.Graph.ExternalTable()
	if was == nil || is == nil {
		return was != is
	}
	return connector.Destination(was) != connector.Destination(is)
}

// planKeeping finds a way to leave the results so far as they are.
func (u *upgrade) planKeeping(view *store.View) error {
	if u.planCarry(view, false) || u.planCarry(view, true) {
		return nil
	}
	old, next := u.before.Graph, u.after.Graph
	regrids := !slices.Equal(gridsOf(old), gridsOf(next))
	var obstacle string
	switch {
	case old.ResultClosing == nil || next.ResultClosing == nil:
		obstacle = "Its state cannot carry over, and only results that have the window_end of their windows can be told closed from open."
	case !u.before.keepsResult() && (retracts(old) || retracts(next) || !waitsForWindows(old)):
		obstacle = "It writes the rows of windows that are still open to a table that it does not keep."
	case len(u.readers) > 0 && u.finished():
		obstacle = "It has finished, so the queries that read it expect no more rows."
	case len(u.inflexibleReaders()) > 0 && (regrids || !retracts(old) && !waitsForWindows(old)):
		obstacle = "Streaming query " + u.inflexibleReaders()[0].Name + " could not take back rows, or take windows that it has passed."
	case u.result != nil:
		if u.convert = byName(u.output, u.result, true); u.convert == nil {
			obstacle = "A column keeps its name but not its type. Under a new name it would be NULL in the rows that stay."
		} else if regrids || u.before.lostKey(u.output) || !sameKeyNames(u.output, u.result) {
			u.result.Key = nil // A row that stays may share it with another.
		}
	}
	if obstacle != "" {
		hint := "Create the new version under another name."
		if u.before.keepsResult() {
			hint += " Or leave out the option, to compute the whole result again."
		}
		return u.refusal(sql.FeatureNotSupported, "its history cannot be kept under the new version").WithDetail("%s", obstacle).WithHint("%s", hint)
	}
	u.method, u.mixes = splice, true
	return nil
}

// A grid is the layout of an operator's windows.
type grid struct {
	window jobgraph.Window
	gap    int64
}

func gridsOf(graph *jobgraph.Graph) (grids []grid) {
	for _, task := range graph.Tasks {
		for _, op := range task.Operators {
			if w := op.Window; w != nil && w.FirstEnd == nil {
				layout := *w
				layout.EventTime, layout.Slices = 0, false
				grids = append(grids, grid{window: layout})
			} else if op.Session != nil {
				grids = append(grids, grid{gap: op.Session.Gap})
			}
		}
	}
	return grids
}

// waitsForWindows reports whether a job writes the rows of a window only when that closes.
func waitsForWindows(graph *jobgraph.Graph) bool {
	op := graph.BeforeCalcs()
	return op.Aggregate != nil && op.Aggregate.Once || op.Join != nil && op.Join.Once || op.TopN != nil && op.TopN.Once ||
		op.Over != nil && op.Over.Once || op.Session != nil && !op.Session.Updates
}
