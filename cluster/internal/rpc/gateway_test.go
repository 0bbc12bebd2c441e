package rpc

import (
	"bytes"
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/sql"
)

// A fixture is a Gateway on loopback, its Handler, and a connection to it.
type fixture struct {
	*testing.T
	*Gateway
	client  JobManagerClient
	reports chan *Report
	losses  chan error
}

func (*fixture) Registered(uint64, *Register) {}
func (*fixture) Leaving(string)               {}
func (f *fixture) Reported(report *Report)    { f.reports <- report }
func (f *fixture) Lost(_ string, cause error) { f.losses <- cause }

func newFixture(t *testing.T, heartbeatTimeout time.Duration) *fixture {
	f := &fixture{T: t, reports: make(chan *Report, 8), losses: make(chan error, 8)}
	folder, err := objects.OpenFolder(t.TempDir())
	f.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	f.Gateway = NewGateway(f)
	f.Serve(listener, Terms{HeartbeatTimeout: heartbeatTimeout, Objects: folder})
	t.Cleanup(f.Close)
	connection, err := Trust{}.Dial(listener.Addr().String())
	f.must(err)
	t.Cleanup(func() { connection.Close() })
	f.client = NewJobManagerClient(connection)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// register returns the stream of a TaskManager that sends no heartbeats, and its session.
func (f *fixture) register(ctx context.Context, version uint32) (JobManager_ConnectClient, uint64, error) {
	stream, err := f.client.Connect(ctx)
	f.must(err)
	f.must(stream.Send(&Report{Body: &Report_Register{Register: &Register{Id: "x", Version: version}}}))
	answer, err := stream.Recv()
	return stream, answer.GetWelcome().GetSession(), err
}

func (f *fixture) refused(err error, code sql.Code) {
	f.Helper()
	if err == nil || sql.AsError(err).Code != code {
		f.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

func TestOnlyARunningAttemptIsServed(t *testing.T) {
	f, ctx := newFixture(t, 0), t.Context()
	stay, leave := context.WithCancel(ctx)
	defer leave()
	stream, session, err := f.register(stay, ProtocolVersion)
	f.must(err)
	storageOf := func(attempt uint64) Storage {
		return Storage{JobManager: f.client, Caller: &Caller{Session: session, Job: 1, Attempt: attempt}}
	}

	first := f.Deploy(session, 1, 1, &Deploy{ObjectPrefix: "1/"})
	data := bytes.Repeat([]byte("several chunks "), chunkBytes/5)
	f.must(storageOf(1).Put(ctx, "1/state", data))
	f.refused(storageOf(1).Put(ctx, "2/state", data), sql.ProtocolViolation)
	f.refused(storageOf(2).Put(ctx, "2/state", data), sql.ConnectionFailure)

	// The TaskManager has not read the Cancel, as if it were frozen.
	stopped := make(chan struct{})
	CancelAll([]*Deployment{first}, func() { close(stopped) })
	f.Deploy(session, 1, 2, &Deploy{ObjectPrefix: "2/"})
	f.refused(storageOf(1).Put(ctx, "1/state", nil), sql.ConnectionFailure)
	if got, err := storageOf(2).Get(ctx, "1/state"); !bytes.Equal(got, data) {
		t.Fatalf("the next attempt read %d of %d bytes: %v", len(got), len(data), err)
	}

	f.must(stream.Send(&Report{Job: 1, Attempt: 1, Body: &Report_Stopped{Stopped: &Stopped{}}}))
	<-stopped
	for attempt := range uint64(3) {
		f.must(stream.Send(&Report{Job: 1, Attempt: attempt, Body: &Report_Ack{Ack: &Ack{}}}))
	}
	if report := <-f.reports; report.Attempt != 2 {
		t.Fatalf("the Handler got %v", report)
	}

	// Nor does an attempt outlive its session.
	leave()
	if <-f.losses == nil {
		t.Error("the session was lost with no cause")
	}
	f.refused(storageOf(2).Put(ctx, "2/state", nil), sql.ConnectionFailure)
}

func TestASilentTaskManagerIsGivenUp(t *testing.T) {
	f := newFixture(t, 200*time.Millisecond)
	_, _, err := f.register(t.Context(), ProtocolVersion)
	f.must(err)
	if cause := <-f.losses; !errors.Is(cause, ErrSilent) {
		t.Errorf("it was lost to %v", cause)
	}
}

func TestRegistrationsThatAreRefused(t *testing.T) {
	f := newFixture(t, 0)
	for _, try := range []struct {
		version uint32
		want    codes.Code
	}{{ProtocolVersion + 1, codes.FailedPrecondition}, {ProtocolVersion, codes.OK}, {ProtocolVersion, codes.AlreadyExists}} {
		if _, _, err := f.register(t.Context(), try.version); status.Code(err) != try.want {
			t.Errorf("got %v, want %s", err, try.want)
		}
	}
}
