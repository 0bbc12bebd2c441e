package taskmanager

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	emptyTable catalog.TableID = iota + 1
	panickingTable
)

type fakeLog struct{}

func (fakeLog) Next(context.Context) (*batch.Batch, error) { return nil, io.EOF }
func (fakeLog) Close() error                               { return nil }

func (l fakeLog) Snapshot(_ context.Context, id catalog.TableID, _ []int, _ table.Seq) (table.Reader, table.Progress, error) {
	if id == panickingTable {
		panic("not UTF-8: \xff")
	}
	return l, table.Progress{Watermark: batch.NoWatermark}, nil
}

func (l fakeLog) Changes(ctx context.Context, id catalog.TableID, _ []int, _, _ table.Seq) (table.Reader, table.Progress, error) {
	return l.Snapshot(ctx, id, nil, 0)
}

// A jobManager is the test's end of the stream.
type jobManager struct {
	*testing.T
	*rpc.Gateway
	reports     chan *rpc.Report
	sessions    chan uint64
	session     uint64
	deployments map[[2]uint64]*rpc.Deployment
}

func (jm jobManager) Registered(session uint64, _ *rpc.Register) { jm.sessions <- session }
func (jobManager) Leaving(string)                                {}
func (jobManager) Lost(string, error)                            {}
func (jm jobManager) Reported(report *rpc.Report)                { jm.reports <- report }

func connect(t *testing.T) jobManager {
	jm := jobManager{T: t, reports: make(chan *rpc.Report, 100), sessions: make(chan uint64, 1), deployments: map[[2]uint64]*rpc.Deployment{}}
	jm.Gateway = rpc.NewGateway(jm)
	t.Cleanup(jm.Close)
	gateway := jm.Gateway
	tm := Start(Config{
		ID: "x", JobManagers: []string{"here"}, Dial: func(string) (*grpc.ClientConn, error) { return gateway.DialInMemory() },
		Tables: fakeLog{}, Logger: slog.New(slog.DiscardHandler),
	})
	jm.session = receive(t, jm.sessions)
	t.Cleanup(func() {
		if err := tm.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return jm
}

// deploy runs a job of one subtask, in the slot of the job's number.
func (jm jobManager) deploy(job, attempt uint64, id catalog.TableID, taskName string) {
	bigint := types.Of(types.Int8)
	columns := []jobgraph.Column{{Name: "n", Type: bigint}}
	source := &catalog.Table{ID: id, Kind: catalog.Stored, Columns: []catalog.Column{{Name: "n", Type: bigint}}}
	graph := jobgraph.Graph{Version: jobgraph.Version, BatchRows: 1, Tasks: []jobgraph.Task{{
		Name: taskName, Parallelism: 1, Operators: []jobgraph.Operator{
			{ID: 1, Columns: columns, Source: &jobgraph.Source{Table: source, Columns: []int{0}}},
			{ID: 2, Columns: columns, Inputs: []jobgraph.Input{{Operator: 1, Exchange: jobgraph.Chain}}, Sink: &jobgraph.Sink{Kind: jobgraph.BlackholeSink}},
		},
	}}}
	encoded, err := graph.Encode()
	if err != nil {
		jm.Fatal(err)
	}
	deploy := &rpc.Deploy{JobGraph: encoded, Slots: []uint32{uint32(job)}, Hosts: []*rpc.Host{{Session: jm.session}}}
	if first := jm.deployments[[2]uint64{job, attempt}]; first != nil {
		first.Send(&rpc.Command_Deploy{Deploy: deploy})
	} else {
		jm.deployments[[2]uint64{job, attempt}] = jm.Deploy(jm.session, job, attempt, deploy)
	}
}

func (jm jobManager) trigger(job, attempt, checkpoint uint64) {
	jm.deployments[[2]uint64{job, attempt}].Send(&rpc.Command_Trigger{Trigger: &rpc.Trigger{Checkpoint: checkpoint}})
}

func (jm jobManager) cancel(job, attempt uint64) {
	stopped := make(chan struct{})
	rpc.CancelAll([]*rpc.Deployment{jm.deployments[[2]uint64{job, attempt}]}, func() { close(stopped) })
	receive(jm.T, stopped)
}

func (jm jobManager) expectAck(job, attempt, checkpoint uint64) {
	jm.Helper()
	if r := receive(jm.T, jm.reports); r.Job != job || r.Attempt != attempt || r.GetAck().GetCheckpoint() != checkpoint {
		jm.Fatalf("got %v, want checkpoint %d of job %d, attempt %d", r, checkpoint, job, attempt)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("the TaskManager did not answer")
	}
	return value
}

func TestPanicFailsOnlyItsJob(t *testing.T) {
	jm := connect(t)
	jm.deploy(1, 1, emptyTable, "sound")
	jm.deploy(2, 1, panickingTable, "faulty")
	r := receive(t, jm.reports)
	if cause := r.GetFailure().Decode(); r.Job != 2 || !strings.Contains(cause.Message, "not UTF-8: \uFFFD") || !strings.Contains(cause.Detail, "bug in millrace") {
		t.Fatalf("got %v, want the failure of job 2", r)
	}
	jm.trigger(1, 1, 1)
	jm.expectAck(1, 1, 1)
}

func TestIgnoresStaleAndRepeatedCommands(t *testing.T) {
	jm := connect(t)
	jm.deploy(1, 5, emptyTable, "current")
	jm.deploy(1, 4, panickingTable, "stale")
	jm.deploy(1, 5, panickingTable, "repeated")
	jm.cancel(1, 4)
	jm.trigger(1, 4, 9)
	jm.trigger(1, 5, 1)
	jm.expectAck(1, 5, 1)
	jm.trigger(1, 5, 1)
	jm.trigger(1, 5, 2)
	jm.expectAck(1, 5, 2)

	jm.cancel(1, 5)
	jm.trigger(1, 5, 3)
	jm.deploy(1, 6, emptyTable, strings.Repeat("past gRPC's usual limit ", 200_000))
	jm.trigger(1, 6, 4)
	jm.expectAck(1, 6, 4)
}
