package dispatcher

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A method is how a new version of a job comes by its state.
type method int

const (
	// carry takes over the old version's state and source positions.
	carry method = iota
	// rebuild reads the sources again beside the old version, and replaces the whole result.
	rebuild
	// splice does the same, but keeps the windows that the old version has closed.
	splice
)

// An upgrade is the plan by which one job is replaced.
type upgrade struct {
	old *job
	// before is the old version, and status how it stood when the plan was made.
	before *Spec
	status *jobmaster.Status
	// after is the new version. It has the old one's tables until the take-over.
	after *Spec
	// output is the table that the job has written, and result what the new version makes of one that it owns.
	output, result *catalog.Table
	// readers are the jobs that read output, and dependents the labels of all that depends on it.
	readers    []*job
	dependents []string

	// failures reports that the old version has rejected rows, and not just for being late or early.
	failures bool

	choice planner.Upgrade
	method method
	// reason says why the state is not carried over.
	reason string
	planner.Comparison
	// convert, if set, turns the rows that stay into the new version's. mixes reports that their logic remains the old.
	convert *jobgraph.Calc
	mixes   bool
	// recomputes reports that the new version's rows are made from the state instead.
	recomputes bool
	// lost says what the sources no longer hold, and starts has the splits that read them from the old start.
	lost   []string
	starts map[catalog.TableID][]jobgraph.Split

	// candidate is the new version while it catches up.
	candidate *job
	// closedUpTo is the watermark at which a splice joins the two versions.
	closedUpTo int64
}

// Upgraded is the outcome of a Replace, and what its user should know of it.
type Upgraded struct {
	Seq    table.Seq
	Notice *sql.Error
}

// Replace puts a submission, whose sources are not yet prepared, in the place of the job of its name.
// One commit does that, so an error or a crash leaves the old version. Until then that one serves.
func (d *Dispatcher) Replace(ctx context.Context, s Submission, choice planner.Upgrade) (done Upgraded, err error) {
	old, err := d.find(s.Name)
	if err != nil {
		return done, err
	}
	if err := old.beginAltering(); err != nil {
		return done, err
	}
	defer old.altering.Unlock()
	if err := old.master.SaveWork(ctx); err != nil {
		return done, err
	}
	graph, err := s.Graph.Clone()
	if err != nil {
		return done, err
	}
	done, err = d.replace(ctx, old, s, choice)
	if fault, is := errors.AsType[unconvertible](err); is && choice == "" {
		// A rebuild rejects such rows as any run of the new version would.
		s.Graph = graph
		if done, err = d.replace(ctx, old, s, planner.Rebuild); err != nil {
			refusal := sql.AsError(err)
			err = refusal.WithDetail("Its rows cannot be converted, as one fails: %s. %s", fault.cause, refusal.Detail)
		}
	}
	return done, err
}

func (d *Dispatcher) replace(ctx context.Context, old *job, s Submission, choice planner.Upgrade) (done Upgraded, err error) {
	plan, err := d.planUpgrades(ctx, old, s, choice)
	if err != nil {
		return done, err
	}
	for _, follower := range plan[1:] {
		if err := follower.old.beginAltering(); err != nil {
			return done, err
		}
		defer follower.old.altering.Unlock()
	}
	if plan[0].method == carry {
		done.Seq, err = d.carryOver(ctx, plan[0])
	} else {
		done.Seq, err = d.catchUp(ctx, plan)
	}
	done.Notice = plan.notice()
	return done, err
}

// ExplainReplace says what Replace would do, or why it would refuse, and changes nothing.
func (d *Dispatcher) ExplainReplace(ctx context.Context, s Submission, choice planner.Upgrade) ([]string, error) {
	old, err := d.find(s.Name)
	if err != nil {
		return nil, err
	}
	plan, err := d.planUpgrades(ctx, old, s, choice)
	if err == nil || ctx.Err() != nil {
		return plan.sentences(), ctx.Err()
	}
	refusal := sql.AsError(err)
	return slices.DeleteFunc([]string{"Refused: " + refusal.Message + ".", refusal.Detail, refusal.Hint}, func(line string) bool { return line == "" }), nil
}

// upgrades are those that one commit completes: of the job that was named, and then of the dependents that must be
// rebuilt with it, each after those that it reads.
type upgrades []*upgrade

func (d *Dispatcher) planUpgrades(ctx context.Context, old *job, s Submission, choice planner.Upgrade) (upgrades, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	all, err := d.presentObjects()
	if err != nil {
		return nil, err
	}
	defer all.view.Release()
	after, err := specOf(all.view, s)
	if err != nil {
		return nil, err
	}
	u, err := all.newUpgrade(old, after, s.Sink)
	if err != nil {
		return nil, err
	}
	if u.choice = choice; s.Into != nil && s.Into.ID != u.output.ID || s.Into == nil && u.output.Kind != catalog.Sink {
		return nil, u.refusal(sql.FeatureNotSupported, "it would write another table than %q", u.output.Name).
			WithHint("Create the new version under another name, and then drop this one.")
	}
	if err := u.checkOutput(all); err != nil {
		return nil, err
	}
	if u.failures, err = hasFailures(ctx, all.view, u.before); err != nil {
		return nil, err
	}
	carries := (choice == "" || choice == planner.KeepHistory) && u.planCarry(all.view, false)
	plan := upgrades{u}
	switch {
	case carries:
	case choice == planner.KeepHistory:
		if err = u.planKeeping(all.view); err == nil && u.method == splice {
			u.recall(ctx, all.view)
		}
	default:
		plan, err = all.planRebuild(ctx, u)
	}
	if err == nil {
		err = u.checkDependents(all)
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// presentObjects is for a plan, which is checked again under d.ddl. The caller releases its view.
func (d *Dispatcher) presentObjects() (present *objects, err error) {
	err = d.withObjects(func(all *objects) error {
		present = &objects{view: d.store.View(), jobs: all.jobs, functions: all.functions}
		return nil
	})
	return present, err
}

func (all *objects) newUpgrade(old *job, after *Spec, result *catalog.Table) (*upgrade, error) {
	u := &upgrade{old: old, before: old.shape.Load().spec, status: old.master.Status(), after: after, method: rebuild}
	if all.jobs.byName[old.Name] != old {
		return nil, u.interrupted()
	}
	if u.output = all.view.TableByID(old.Output); result != nil {
		u.result = new(*result)
		u.result.Name, u.result.Kind = old.Name, catalog.Sink
	}
	after.Output, after.OutputKind, after.Exclusive = old.Output, old.OutputKind, old.Exclusive
	u.readers, u.dependents = all.readersOf(old.Output), all.dependentsOf(u.output)
	if old.Outbox != 0 && old.confirmed.Err() == nil {
		return nil, u.refusal(sql.ObjectNotInPrerequisiteState, "it was restored from a backup, and has not run since").
			WithHint("First go on with ALTER STREAMING QUERY ... RESUME.")
	}
	return u, nil
}

func (u *upgrade) refusal(code sql.Code, why string, args ...any) *sql.Error {
	return sql.Errorf(code, "cannot replace streaming query %q: "+why, append([]any{u.before.Name}, args...)...)
}

func (u *upgrade) interrupted() error {
	return u.refusal(sql.SerializationFailure, "it, or something that depends on it, was changed or dropped meanwhile").WithHint("Run the statement again.")
}

func (u *upgrade) finished() bool { return u.status.Phase == jobmaster.Finished }
