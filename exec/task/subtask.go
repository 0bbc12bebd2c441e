package task

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/chain"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/source"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Subtask runs one parallel index of one task. Only Figures, and the methods that never block, may be called from other goroutines.
type Subtask struct {
	config Config
	mail   mailbox
	gauge  *gauge.Gauge

	state   state.Store
	chain   *chain.Chain
	head    *chain.Node
	source  source.Source
	member  *member
	senders []*sender
	sink    *sink
	rejects *rejects
	uploads *uploader

	rowsRead int64
	// unsaved is set until the job's first checkpoint, which must be stored even if it is empty.
	unsaved bool
}

// New returns a subtask that is ready to Run.
func New(config Config) *Subtask {
	return &Subtask{
		config: config, unsaved: !config.Restored, mail: mailbox{wake: make(chan struct{}, 1), granted: config.Seq},
		gauge: gauge.New(config.Graph, config.Task, config.Index),
	}
}

// Figures says what the subtask has done so far. It does not wait for it.
func (s *Subtask) Figures() gauge.Subtask { return s.gauge.Read() }

// Run restores the subtask and runs it until it fails or ctx is cancelled, and returns the cause.
func (s *Subtask) Run(ctx context.Context) (err error) {
	defer s.gauge.Stop()
	ctx, fail := context.WithCancelCause(ctx)
	s.state.Limit(ctx, (*state.Budget)(s.config.Memory), state.Host{Wake: s.mail.notify, Logger: cmp.Or(s.config.Logger, slog.Default())})
	defer func() { err = errors.Join(err, s.state.Close()) }()
	s.uploads = startUploader(ctx, s.config, s.gauge, fail)
	defer s.uploads.wait()
	defer fail(nil)

	if err := s.build(ctx); err != nil {
		return err
	}
	if err := state.Chain(s.config.State).Load(ctx, s.config.Objects, &s.state); err != nil {
		return err
	}
	s.chain.Restored()
	if s.source == nil {
		s.gauge.Restored(nil)
		return s.runReceiver(ctx)
	}
	s.source.Restored()
	s.gauge.Restored(s.source.Splits)
	defer func() { err = errors.Join(err, s.source.Close()) }()
	return s.runSource(ctx)
}

func (s *Subtask) build(ctx context.Context) error {
	graph := s.config.Graph
	task := &graph.Tasks[s.config.Task]
	s.rejects = newRejects(s.uploads, s.gauge, graph.FailOnError)
	env := operator.Env{State: &s.state, BatchRows: graph.BatchRows, Now: time.UnixMicro(s.config.Time)}
	env.Interrupted = func() error { return context.Cause(ctx) }
	env.Reject = func(r operator.Rejection) error { // An operator may work for long and emit nothing but these.
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return s.rejects.add(r)
	}
	s.chain = chain.New(graph, env)
	for i := range task.Operators {
		spec := &task.Operators[i]
		node, err := s.chain.Add(spec, func(env operator.Env) operator.Operator {
			s.sink = newSink(env, graph.ResultClosing, s.uploads)
			return s.sink
		})
		if err != nil {
			return err
		}
		s.chain.Measure(node, s.gauge.Probe(i))
		for _, e := range s.config.Network.outgoing[spec.ID][s.config.Index] {
			out := newSender(ctx, e, spec, graph.BatchRows)
			out.probe, out.sampler = s.gauge.Probe(i), s.gauge.Sampler(e.operator, e.port)
			s.chain.Attach(node, out)
			s.senders = append(s.senders, out)
		}
	}
	s.head = s.chain.Node(task.Operators[0].ID)
	if task.IsSource() {
		s.buildSource(task, env)
	}
	return nil
}

func (s *Subtask) buildSource(task *jobgraph.Task, env operator.Env) {
	env.Spec = &task.Operators[0]
	var serials numbering
	env.Emit = func(b *batch.Batch) error {
		s.rowsRead += int64(b.Len)
		return s.head.Process(0, serials.number(b))
	}
	s.source = source.New(source.Config{
		Env: env, Index: s.config.Index, Parallelism: task.Parallelism, Wake: s.mail.notify,
		Tables: s.config.Tables, Seq: s.config.Seq, Fresh: !s.config.Restored,
		OnRead: func(rows int, watermark int64) { s.member.read(rows, watermark) },
	})
	if _, external := s.source.(source.Endless); external && env.Spec.Source.EventTime {
		s.member = s.config.Network.convoy.join(s.mail.notify)
	}
}

func (s *Subtask) sendAll(barrier *Barrier) error {
	for _, out := range s.senders {
		if err := out.sendAll(barrier); err != nil {
			return err
		}
	}
	return nil
}

// checkpoint passes a barrier on and hands the subtask's share to the uploader, which acknowledges it.
func (s *Subtask) checkpoint(barrier Barrier) error {
	ack := Ack{Checkpoint: barrier.Checkpoint, Changed: s.unsaved, Watermark: batch.EndOfTime}
	if err := s.tickSource(barrier, &ack); err != nil {
		return err
	}
	if err := s.chain.Flush(barrier.Time); err != nil {
		return err
	}
	if err := s.rejects.flush(); err != nil {
		return err
	}
	if err := s.sendAll(&barrier); err != nil {
		return err
	}
	ack.wantTick(s.chain.NextTick())
	ack.OpenWindows, ack.NextClose = s.chain.Held()
	if s.sink != nil {
		ack.Watermark, ack.RowsWritten, s.sink.rows = s.sink.watermark, s.sink.rows, 0
	}
	ack.RowsRead, s.rowsRead, s.unsaved = s.rowsRead, 0, false
	if err := s.uploads.acknowledge(ack, &s.state); err != nil {
		return err
	}
	return s.state.SettlePaged()
}
