package taskmanager

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// An attempt is this TaskManager's share of one run of a job.
type attempt struct {
	session     *session
	job, number uint64
	slots       []uint32

	// A failure ends ctx, and with it the subtasks. The exchanges last as long as deployed, which ends at the
	// JobManager's word: otherwise a peer's complaint about a broken stream could overtake the true cause.
	deployed, ctx context.Context
	evict, cancel context.CancelFunc
	failed        sync.Once
	subtasks      sync.WaitGroup

	// These two are fixed once the attempt has started. Peers are held by their sessions.
	network *task.Network
	peers   map[uint64]*peer

	// The rest belongs to the goroutine that receives commands.
	all, sources []*task.Subtask
	// unbounded holds some of the sources, by their positions in the ExecutionGraph.
	unbounded      map[int]*task.Subtask
	granted        table.Seq
	lastCheckpoint uint64
}

func newAttempt(s *session, job, number uint64, deploy *rpc.Deploy) *attempt {
	a := &attempt{
		session: s, job: job, number: number, granted: table.Seq(deploy.Seq),
		peers: map[uint64]*peer{}, unbounded: map[int]*task.Subtask{},
	}
	a.deployed, a.evict = context.WithCancel(s.ctx)
	a.ctx, a.cancel = context.WithCancel(a.deployed)
	for group, host := range deploy.Hosts {
		if host.Session == s.id {
			a.slots = append(a.slots, deploy.Slots[group])
		}
	}
	return a
}

func (a *attempt) caller() *rpc.Caller {
	return &rpc.Caller{Session: a.session.id, Job: a.job, Attempt: a.number}
}

func (a *attempt) start(deploy *rpc.Deploy) error {
	graph, err := jobgraph.Decode(deploy.JobGraph)
	if err != nil {
		return err
	}
	subtasks := executiongraph.New(graph).Subtasks
	restored := len(deploy.States) > 0
	if restored && len(deploy.States) != len(subtasks) {
		return sql.Errorf(sql.DataCorrupted, "the checkpoint holds %d subtasks, but the job has %d", len(deploy.States), len(subtasks))
	}
	a.connect(graph, subtasks, deploy.Hosts)
	shared := task.Config{
		Graph: graph, Network: a.network, Seq: a.granted, Restored: restored, Time: deploy.Time, ObjectPrefix: deploy.ObjectPrefix,
		Logger: a.session.tm.config.Logger.With("job", a.job),
	}
	shared.Tables, shared.Objects = a.storage()
	for position, vertex := range subtasks {
		if deploy.Hosts[vertex.Group].Session != a.session.id {
			continue
		}
		config := shared
		config.Task, config.Index, config.Memory = vertex.Task, vertex.Index, a.session.tm.budgetOf(deploy.Slots[vertex.Group])
		if restored {
			config.State = rpc.DecodeParts(deploy.States[position].Parts)
		}
		a.run(position, vertex.Feed, config)
	}
	return nil
}

func (a *attempt) storage() (tables table.Log, objects table.Objects) {
	remote := rpc.Storage{JobManager: rpc.NewJobManagerClient(a.session.connection), Caller: a.caller()}
	if tables = a.session.tm.config.Tables; tables == nil {
		tables = remote
	}
	if objects = a.session.objects; objects == nil {
		objects = remote
	}
	return tables, objects
}

func (a *attempt) run(position int, feed executiongraph.Feed, config task.Config) {
	config.OnAck = func(ack task.Ack) {
		a.report(&rpc.Report{Body: &rpc.Report_Ack{Ack: rpc.EncodeAck(position, ack)}})
	}
	config.OnSourceEnd = func() {
		a.report(&rpc.Report{Body: &rpc.Report_SourceEnd{SourceEnd: &rpc.SourceEnd{Subtask: uint32(position)}}})
	}
	subtask := task.New(config)
	a.all = append(a.all, subtask)
	if feed != executiongraph.Exchange {
		a.sources = append(a.sources, subtask)
	}
	if feed == executiongraph.Unbounded {
		a.unbounded[position] = subtask
	}
	a.subtasks.Go(func() {
		a.guard(func() error {
			if err := subtask.Run(a.ctx); err != nil {
				return err
			}
			return errors.New("a subtask stopped without a cause")
		})
	})
}

func (a *attempt) obey(command *rpc.Command) {
	switch body := command.Body.(type) {
	case *rpc.Command_Grant:
		a.grant(table.Seq(body.Grant.Seq))
	case *rpc.Command_Trigger:
		a.trigger(body.Trigger.Decode())
	case *rpc.Command_CatchUp:
		a.catchUp(body.CatchUp.Token)
	case *rpc.Command_Completed:
		for _, source := range a.sources {
			source.Committed(body.Completed.Checkpoint)
		}
	}
}

func (a *attempt) grant(seq table.Seq) {
	if seq > a.granted {
		a.granted = seq
		for _, source := range a.sources {
			source.Grant(seq)
		}
	}
}

func (a *attempt) trigger(barrier task.Barrier) {
	if barrier.Checkpoint > a.lastCheckpoint {
		a.lastCheckpoint = barrier.Checkpoint
		for _, source := range a.sources {
			source.Trigger(barrier)
		}
	}
}

func (a *attempt) catchUp(token uint64) {
	for position, source := range a.unbounded {
		done := func() {
			a.report(&rpc.Report{Body: &rpc.Report_CaughtUp{CaughtUp: &rpc.CaughtUp{Subtask: uint32(position), Token: token}}})
		}
		source.CatchUp(done)
	}
}

// guard runs work, and fails the attempt if it returns an error or panics.
func (a *attempt) guard(work func() error) {
	if err := contain.Run(work); err != nil {
		a.fail(err)
	}
}

// fail reports only the first error, since the others come of cancelling the attempt.
func (a *attempt) fail(err error) {
	a.failed.Do(func() {
		a.report(&rpc.Report{Body: &rpc.Report_Failure{Failure: rpc.EncodeFailure(err)}})
		a.cancel()
	})
}

func (a *attempt) report(report *rpc.Report) {
	if a.ctx.Err() == nil {
		report.Job, report.Attempt = a.job, a.number
		a.session.outbox.Send(report)
	}
}
