package taskmanager

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// An attempt is the subtasks of one run of a job.
type attempt struct {
	connection  *connection
	job, number uint64
	slots       []uint32

	ctx      context.Context
	cancel   context.CancelFunc
	failed   sync.Once
	subtasks sync.WaitGroup

	// The rest belongs to the goroutine that receives commands.
	sources        []*task.Subtask
	unbounded      map[int]*task.Subtask
	granted        table.Seq
	lastCheckpoint uint64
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
	a.granted, a.unbounded = table.Seq(deploy.Seq), map[int]*task.Subtask{}
	shared := task.Config{
		Graph: graph, Network: task.NewNetwork(graph), Seq: a.granted, Restored: restored, Time: deploy.Time,
		Tables: a.connection.config.Tables, Objects: a.connection.config.Objects, ObjectPrefix: deploy.ObjectPrefix,
	}
	for position, vertex := range subtasks {
		config := shared
		config.Task, config.Index = vertex.Task, vertex.Index
		if restored {
			config.State = rpc.DecodeParts(deploy.States[position].Parts)
		}
		config.OnAck = func(ack task.Ack) {
			a.report(&rpc.Report{Body: &rpc.Report_Ack{Ack: rpc.EncodeAck(position, ack)}})
		}
		config.OnSourceEnd = func() {
			a.report(&rpc.Report{Body: &rpc.Report_SourceEnd{SourceEnd: &rpc.SourceEnd{Subtask: uint32(position)}}})
		}
		subtask := task.New(config)
		if vertex.Feed != executiongraph.Exchange {
			a.sources = append(a.sources, subtask)
		}
		if vertex.Feed == executiongraph.Unbounded {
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
	return nil
}

func (a *attempt) grant(seq table.Seq) {
	if seq > a.granted {
		a.granted = seq
		for _, source := range a.sources {
			source.Grant(seq)
		}
	}
}

func (a *attempt) trigger(trigger *rpc.Trigger) {
	if trigger.Checkpoint > a.lastCheckpoint {
		a.lastCheckpoint = trigger.Checkpoint
		for _, source := range a.sources {
			source.Trigger(task.Barrier{Checkpoint: trigger.Checkpoint, Seq: table.Seq(trigger.Seq), Time: trigger.Time, Lead: trigger.Lead})
		}
	}
}

// guard runs work, and fails the attempt if it returns an error or panics.
func (a *attempt) guard(work func() error) {
	defer func() {
		if fault := recover(); fault != nil {
			a.connection.config.Logger.Error("subtask panicked", "job", a.job, "panic", fault, "stack", string(debug.Stack()))
			summary, _, _ := strings.Cut(fmt.Sprint(fault), "\n")
			a.fail(sql.Errorf(sql.InternalError, "internal error in millrace: a subtask panicked: %s", summary).
				WithDetail("This is a bug in millrace. No row is lost, but the query cannot get past it if every restart meets it.").
				WithHint("Pause the query, and report the bug with the stack trace from the server's log."))
		}
	}()
	if err := work(); err != nil {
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
		a.connection.send(report)
	}
}

func (a *attempt) catchUp(token uint64) {
	for position, source := range a.unbounded {
		done := func() {
			a.report(&rpc.Report{Body: &rpc.Report_CaughtUp{CaughtUp: &rpc.CaughtUp{Subtask: uint32(position), Token: token}}})
		}
		if endless, ok := any(source).(interface{ CatchUp(uint64, func()) }); ok {
			endless.CatchUp(token, done)
		} else {
			done()
		}
	}
}

func (a *attempt) completed(checkpoint uint64) {
	for _, source := range a.sources {
		if endless, ok := any(source).(interface{ Committed(uint64) }); ok {
			endless.Committed(checkpoint)
		}
	}
}
