package dispatcher

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/mirror"
	"github.com/millrace-sql/millrace/exec/table"
)

// snapshotGrace is how long CREATE waits for snapshots, so that a small one shows in the first read.
const snapshotGrace = 500 * time.Millisecond

// Mirrors has the copies of tables in PostgreSQL that jobs read.
func (d *Dispatcher) Mirrors() *mirror.Keeper { return d.mirrors }

// mirrorReader is the mirror.Job of a job, and of the versions that take over from it.
type mirrorReader struct{ job *job }

func (r mirrorReader) Reading() bool {
	phase := r.job.latest().master.Status().Phase
	return phase == jobmaster.Created || phase == jobmaster.Running || phase == jobmaster.Restarting
}

func (r mirrorReader) Checkpointed() table.Seq { return r.job.latest().master.Status().Checkpoint.Seq }
func (r mirrorReader) Fail(cause error)        { r.job.latest().master.Fail(cause) }

func (d *Dispatcher) recoverMirrors(jobs []*job) error {
	identities := make([]string, len(jobs))
	for i, j := range jobs {
		identities[i] = j.Identity
	}
	return d.mirrors.Recover(identities)
}

// settleMirrors ends a submission that was stored in commit seq, or failed. It returns the commit that a read should wait for.
func (d *Dispatcher) settleMirrors(ctx context.Context, identity string, seq table.Seq, failure error) table.Seq {
	if len(d.mirrors.SlotNames(identity)) == 0 {
		return seq
	}
	if failure != nil {
		for _, warning := range d.mirrors.Release(identity) {
			d.logger.Warn(warning.Message)
		}
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotGrace)
	defer cancel()
	d.mirrors.AwaitSnapshots(ctx, identity)
	return d.store.Seq()
}

// catchUpMirrors returns a commit, no earlier than seq, as of which the job's mirrors hold all that their databases do now.
func (j *job) catchUpMirrors(ctx context.Context, seq table.Seq) (table.Seq, error) {
	d := j.storage.dispatcher
	if len(d.mirrors.SlotNames(j.Identity)) == 0 {
		return seq, nil
	}
	err := d.mirrors.CatchUp(ctx, j.Identity)
	return d.store.Seq(), err
}

// withMirrors shows the trouble of a running job's mirrors as its own.
func (j *job) withMirrors(status *jobmaster.Status) *jobmaster.Status {
	trouble := j.storage.dispatcher.mirrors.Trouble(j.Identity)
	if trouble == nil || status.Cause != nil || status.Phase != jobmaster.Running {
		return status
	}
	shown := *status
	shown.Cause = trouble
	return &shown
}
