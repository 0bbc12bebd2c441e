package rpc

import (
	"context"
	"sync"

	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/sql"
)

type attemptKey struct{ job, number uint64 }

// A link is the stream of one TaskManager, and what has been deployed over it.
type link struct {
	id      string
	session uint64
	outbox  *Outbox[Command]

	mu sync.Mutex
	// deployments holds those that have not stopped. It is nil once the stream has ended.
	deployments map[attemptKey]*Deployment
	// readings holds those that await an answer, by their tokens.
	readings  map[uint64]*Reading
	lastToken uint64
}

// A Deployment is an attempt on one TaskManager. It may use the JobManager's tables and objects until it is
// cancelled or the TaskManager is lost, whether or not the TaskManager has heard of that.
type Deployment struct {
	link         *link
	attempt      attemptKey
	objectPrefix string

	// lease is ended with link.mu held, and no call begins after that.
	lease  context.Context
	revoke context.CancelFunc
	// busy counts the calls under way, and one more until the subtasks have stopped or are given up.
	busy sync.WaitGroup
}

// Deploy starts an attempt on the TaskManager of a session. If that is gone nothing is sent, and the Handler
// hears of the loss. Neither this nor any method of the Deployment blocks.
func (g *Gateway) Deploy(session, job, attempt uint64, deploy *Deploy) *Deployment {
	l := g.link(session)
	d := &Deployment{link: l, attempt: attemptKey{job, attempt}, objectPrefix: deploy.ObjectPrefix}
	d.lease, d.revoke = context.WithCancel(context.Background())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deployments != nil {
		d.busy.Add(1)
		l.deployments[d.attempt] = d
		d.Send(&Command_Deploy{Deploy: deploy})
	}
	return d
}

// A CommandBody is one of the Command_ types.
type CommandBody = isCommand_Body

// Send queues a command about the attempt.
func (d *Deployment) Send(body CommandBody) {
	d.link.outbox.Send(&Command{Job: d.attempt.job, Attempt: d.attempt.number, Body: body})
}

// CancelAll ends the deployments of an attempt. It calls stopped, on another goroutine,
// once none of them can store another object through the JobManager.
func CancelAll(deployments []*Deployment, stopped func()) {
	for _, d := range deployments {
		d.link.mu.Lock()
		d.revoke()
		d.link.mu.Unlock()
		d.Send(&Command_Cancel{Cancel: &Cancel{}})
	}
	go func() {
		for _, d := range deployments {
			d.busy.Wait()
		}
		stopped()
	}()
}

// takes notes a Stopped, and reports whether any other report is for the Handler.
func (l *link) takes(report *Report) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.deployments[attemptKey{report.Job, report.Attempt}]
	if d != nil && report.GetStopped() != nil {
		delete(l.deployments, d.attempt)
		d.busy.Done()
		return false
	}
	return d != nil
}

func (l *link) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.deployments {
		d.revoke()
		d.busy.Done()
	}
	for _, r := range l.readings {
		close(r.done)
	}
	l.deployments, l.readings = nil, nil
}

// onBehalf runs work for a caller whose lease holds, in a context that ends with the lease, and returns a gRPC status.
func (g *Gateway) onBehalf(ctx context.Context, caller *Caller, work func(context.Context, *Deployment) error) error {
	d := g.link(caller.GetSession()).admit(attemptKey{caller.GetJob(), caller.GetAttempt()})
	if d == nil {
		return toStatus(sql.Errorf(sql.ConnectionFailure,
			"attempt %x of job %x is no longer running on this TaskManager", caller.GetAttempt(), caller.GetJob()))
	}
	defer d.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.lease, cancel)()
	return toStatus(contain.Run(func() error { return work(ctx, d) }))
}

func (l *link) admit(attempt attemptKey) *Deployment {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.deployments[attempt]
	if d == nil || d.lease.Err() != nil {
		return nil
	}
	d.busy.Add(1)
	return d
}
