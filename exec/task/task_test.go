package task

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// The tasks of the job under test.
const (
	left = iota
	right
	union
)

// A job is the union of two stored tables, to each of which every commit adds one row.
type job struct {
	t        *testing.T
	ctx      context.Context
	cancel   context.CancelCauseFunc
	subtasks [3]*Subtask
	acks     [3]chan Ack
	stopped  chan error
	read     atomic.Int64
}

func newJob(t *testing.T) *job {
	columns := []jobgraph.Column{{Name: "n", Type: types.Of(types.Int8)}}
	source := func(id int) jobgraph.Task {
		spec := &jobgraph.Source{Table: &catalog.Table{Kind: catalog.Stored}, Columns: []int{0}}
		return jobgraph.Task{Parallelism: 1, Operators: []jobgraph.Operator{{ID: id, Columns: columns, Source: spec}}}
	}
	graph := &jobgraph.Graph{BatchRows: 1, Tasks: []jobgraph.Task{source(1), source(2), {Parallelism: 1, Operators: []jobgraph.Operator{
		{ID: 3, Columns: columns, Union: &jobgraph.Union{},
			Inputs: []jobgraph.Input{{Operator: 1, Exchange: jobgraph.Forward}, {Operator: 2, Exchange: jobgraph.Forward}}},
		{ID: 4, Columns: columns, Sink: &jobgraph.Sink{Kind: jobgraph.BlackholeSink}, Inputs: []jobgraph.Input{{Operator: 3, Exchange: jobgraph.Chain}}},
	}}}}
	j := &job{t: t, stopped: make(chan error, len(graph.Tasks))}
	j.ctx, j.cancel = context.WithCancelCause(t.Context())
	network := NewNetwork(graph)
	for i := range j.subtasks {
		j.acks[i] = make(chan Ack, 8)
		j.subtasks[i] = New(Config{Graph: graph, Task: i, Network: network, Tables: j, OnAck: func(ack Ack) { j.acks[i] <- ack }})
	}
	return j
}

func (j *job) run(tasks ...int) {
	for _, i := range tasks {
		go func() { j.stopped <- j.subtasks[i].Run(j.ctx) }()
	}
}

func (j *job) trigger(checkpoint uint64, seq table.Seq, tasks ...int) {
	for _, i := range tasks {
		j.subtasks[i].Trigger(Barrier{Checkpoint: checkpoint, Seq: seq, Lead: batch.NoWatermark})
	}
}

func (j *job) Snapshot(ctx context.Context, id catalog.TableID, columns []int, at table.Seq) (table.Reader, table.Progress, error) {
	return j.Changes(ctx, id, columns, 0, at)
}

func (j *job) Changes(_ context.Context, _ catalog.TableID, _ []int, after, upTo table.Seq) (table.Reader, table.Progress, error) {
	return &rows{left: upTo - after, read: &j.read}, table.Progress{}, nil
}

type rows struct {
	left table.Seq
	read *atomic.Int64
}

func (r *rows) Close() error { return nil }

func (r *rows) Next(context.Context) (*batch.Batch, error) {
	if r.left == 0 {
		return nil, io.EOF
	}
	r.left--
	b := batch.New([]types.Type{types.Of(types.Int8)})
	b.AppendValues(types.Value{Int: r.read.Add(1)})
	return b, nil
}

func TestABarrierWaitsForTheSlowChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t)
		j.run(left, right, union)
		j.trigger(1, 3, left)
		j.subtasks[left].Grant(20)
		if synctest.Wait(); len(j.acks[left]) != 1 || len(j.acks[union]) != 0 {
			t.Fatalf("the fast source has %d acks, and the union %d", len(j.acks[left]), len(j.acks[union]))
		}
		j.trigger(1, 3, right)
		if ack := <-j.acks[union]; ack.Checkpoint != 1 || ack.RowsWritten != 6 {
			t.Errorf("got %+v, want the 6 rows from before the barrier", ack)
		}
		j.trigger(2, 20, left, right)
		if ack := <-j.acks[union]; ack.Checkpoint != 2 || ack.RowsWritten != 34 {
			t.Errorf("got %+v, want the other 34 rows", ack)
		}
	})
}

func TestASourceWaitsForCreditUntilItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t)
		j.run(left)
		j.subtasks[left].Grant(1000)
		if synctest.Wait(); j.read.Load() != credits+1 {
			t.Errorf("it read %d batches that nothing takes", j.read.Load())
		}
		cause := errors.New("dropped")
		j.cancel(cause)
		if err := <-j.stopped; !errors.Is(err, cause) {
			t.Errorf("it stopped with %v", err)
		}
	})
}

func TestAnIdleJobHasNothingToCommitOrToWakeFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t)
		j.run(left, right, union)
		for i, step := range []struct {
			seq     table.Seq
			changed bool
		}{{0, true}, {0, false}, {1, true}, {1, false}} {
			j.trigger(uint64(i+1), step.seq, left, right)
			for task, acks := range j.acks {
				if ack := <-acks; ack.Changed != step.changed || ack.NextTick != 0 {
					t.Errorf("checkpoint %d, task %d: got %+v", i+1, task, ack)
				}
			}
		}
	})
}
