package jobmaster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
)

// ErrDropped is what Storage returns for a job that has been dropped. It stops the job.
var ErrDropped = errors.New("the job was dropped")

// Storage keeps one job. One goroutine makes every call.
type Storage interface {
	Save(Save) error
	// Commit returns the commit that it made.
	Commit(Commit) (table.Seq, error)
	// Reserve returns the prefix of an attempt's objects. Those that no commit has named are kept until release,
	// which any goroutine may call.
	Reserve(executiongraph.Attempt) (prefix string, release func())
}

// Config is what a JobMaster works with.
type Config struct {
	// JobGraph is encoded.
	JobGraph  []byte
	Storage   Storage
	Resources *resourcemanager.ResourceManager
	Gateway   *rpc.Gateway
	Logger    *slog.Logger
	// CheckpointTimeout is how long a checkpoint may take before the job restarts, or zero for ever.
	CheckpointTimeout time.Duration
}

// A JobMaster drives a Job on a goroutine of its own. It is safe for concurrent use.
type JobMaster struct {
	config     Config
	status     atomic.Pointer[Status]
	measurable atomic.Pointer[measurable]
	lastWaiter atomic.Uint64

	mu      sync.Mutex
	mailbox []letter
	wake    chan struct{}
	// done is closed when the job has stopped. Letters posted after that are never read.
	done chan struct{}

	// The rest belongs to the goroutine.
	job     Job
	answers map[uint64]chan<- Outcome
	// deployments has one entry for each TaskManager of the running attempt.
	deployments    []*rpc.Deployment
	releaseObjects func()
}

type letter struct {
	attempt uint64
	what    Happening
	// answer is set for an Await. handled is set by a caller who waits for the step, and for whether it was stored.
	answer  chan<- Outcome
	handled chan<- error
}

// An Outcome is how a wait ended, and the job's status at that moment.
type Outcome struct {
	Met bool
	*Status
}

// New returns a JobMaster that takes messages, but acts on none until Start.
func New(config Config, job Job) *JobMaster {
	m := &JobMaster{
		config: config, job: job, answers: map[uint64]chan<- Outcome{},
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	m.job.timeout = config.CheckpointTimeout
	m.publish()
	m.post(letter{what: Start{}})
	return m
}

// Start returns once the job has its slots, or its place in the queue for them.
func (m *JobMaster) Start() {
	go m.run()
	m.settle()
}

// Status returns the job's status, which the caller must not change.
func (m *JobMaster) Status() *Status {
	if m.status.Load().Phase == Created {
		m.settle() // Slots that another job has just given up may be on their way.
	}
	return m.status.Load()
}

// InputChanged says that a commit changed an input table. It does not block.
func (m *JobMaster) InputChanged(seq table.Seq) { m.post(letter{what: InputChanged{seq}}) }

// Tell passes on what happened to an attempt. It does not block.
func (m *JobMaster) Tell(attempt uint64, what Happening) {
	m.post(letter{attempt: attempt, what: what})
}

// Await waits until the goal is met or out of reach. Its only error is that of ctx.
func (m *JobMaster) Await(ctx context.Context, goal Goal) (Outcome, error) {
	waiter, answer := m.lastWaiter.Add(1), make(chan Outcome, 1)
	m.post(letter{what: Await{waiter, goal}, answer: answer})
	select {
	case outcome := <-answer:
		return outcome, nil
	case <-m.done:
		return Outcome{Status: m.status.Load()}, nil
	case <-ctx.Done():
		m.post(letter{what: Abandon{waiter}})
		return Outcome{}, ctx.Err()
	}
}

// Pause halts the job after a checkpoint. If that takes too long, the work since the one before is left for Resume.
func (m *JobMaster) Pause(ctx context.Context) error {
	if err := m.SaveWork(ctx); err != nil {
		return err
	}
	return m.call(Pause{})
}

// Resume starts a paused or failed job.
func (m *JobMaster) Resume() error { return m.call(Resume{}) }

// Fail halts the job with the given cause until Resume, even if it is paused or has finished. It returns once
// Status shows that. A job that has failed already keeps its first cause.
func (m *JobMaster) Fail(cause error) {
	_ = m.call(Fail{task.Cause(cause)}) // A failure that cannot be stored is logged, and holds all the same.
}

// Stop ends the job where it is, and returns once its slots are free.
func (m *JobMaster) Stop() {
	m.post(letter{what: Stop{}})
	<-m.done
}

// settle waits for the letters already posted, and for the ResourceManager's reply to any of them.
func (m *JobMaster) settle() {
	for range 2 {
		_ = m.call(Tick{}) // A Tick stores nothing, so it cannot fail.
	}
}

func (m *JobMaster) call(what Happening) error {
	handled := make(chan error, 1)
	m.post(letter{what: what, handled: handled})
	select {
	case err := <-handled:
		return err
	case <-m.done:
		return nil
	}
}

func (m *JobMaster) post(l letter) {
	m.mu.Lock()
	m.mailbox = append(m.mailbox, l)
	m.mu.Unlock()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *JobMaster) run() {
	defer close(m.done)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for m.job.Phase != Stopped {
		if deadline := m.job.Deadline(); deadline.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(deadline))
		}
		select {
		case <-timer.C:
			m.read(letter{what: Tick{}})
		case <-m.wake:
			m.readMailbox()
		}
	}
}

func (m *JobMaster) readMailbox() {
	m.mu.Lock()
	letters := m.mailbox
	m.mailbox = nil
	m.mu.Unlock()
	for i, l := range letters {
		// Commits are told in order, so of a run of them the last says it all, and costs one grant.
		if i+1 < len(letters) && isInputChange(l) && isInputChange(letters[i+1]) &&
			l.what.(InputChanged).Seq <= letters[i+1].what.(InputChanged).Seq {
			continue
		}
		m.read(l)
	}
}

func isInputChange(l letter) bool {
	_, is := l.what.(InputChanged)
	return is
}

func (m *JobMaster) read(l letter) {
	switch what := l.what.(type) {
	case Await:
		m.answers[what.Waiter] = l.answer
	case Abandon:
		delete(m.answers, what.Waiter)
	case Release:
		if what.Shape != nil {
			m.config.JobGraph = what.Shape.JobGraph
		}
	}
	var err error
	if bug := contain.Run(func() error {
		err = m.step(l.attempt, l.what)
		return nil
	}); bug != nil {
		err = errors.Join(bug, m.step(0, Fail{task.Cause(bug)}))
	}
	if l.handled != nil {
		l.handled <- err
	}
}

// step runs one event and its effects. If a Pause or Resume cannot be stored, the job stays as it was.
func (m *JobMaster) step(attempt uint64, what Happening) error {
	next, effects := Step(m.job, Event{At: time.Now(), Attempt: attempt, What: what})
	var answers []Answer
	var commit *Commit
	for _, effect := range effects {
		switch effect := effect.(type) {
		case Save:
			err := m.config.Storage.Save(effect)
			switch {
			case errors.Is(err, ErrDropped):
				return m.step(0, Stop{})
			case err != nil && effect.Failure == nil:
				return err
			case err != nil:
				m.config.Logger.Error("could not store the failure of a query", "error", err)
			}
		case Commit:
			commit = &effect
		case Answer:
			answers = append(answers, effect)
		case Negotiate:
			m.config.Resources.Handle(effect.Event)
		default:
			m.command(effect)
		}
	}
	m.logChange(next.Status)
	m.job = next
	status := m.publish()
	for _, answer := range answers {
		m.answers[answer.Waiter] <- Outcome{answer.Met, status}
		delete(m.answers, answer.Waiter)
	}
	if commit != nil {
		return m.step(commit.Attempt.Number, m.commit(*commit))
	}
	return nil
}

func (m *JobMaster) commit(commit Commit) Happening {
	seq, err := m.config.Storage.Commit(commit)
	switch {
	case errors.Is(err, ErrDropped):
		return Stop{}
	case err != nil:
		return Broke{task.Cause(err)}
	default:
		return Committed{seq}
	}
}

func (m *JobMaster) publish() *Status {
	status := m.job.Status
	m.status.Store(&status)
	return &status
}

func (m *JobMaster) logChange(next Status) {
	switch logger := m.config.Logger; {
	case next.Lack != nil && m.job.Lack == nil:
		logger.Warn("query waits for slots", "needed", next.Lack.Need, "free", next.Lack.Free)
	case next.Phase == m.job.Phase || next.Phase == Created || next.Phase == Stopped:
	case next.Cause != nil && next.Phase != Running:
		logger.Warn("query failed", "state", next.Phase, "sqlstate", next.Cause.Code, "error", next.Cause.Message)
	default:
		logger.Info("query changed state", "state", next.Phase)
	}
}
