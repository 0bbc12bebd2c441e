package pgwire

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A fakeSession runs one-word statements that each exercise a part of the protocol.
type fakeSession struct {
	client Client
	// events hears when a statement starts to wait, and when one that would go on for ever has ended.
	events chan<- string
}

type fakeStatement struct {
	*fakeSession
	word string
}

func (*fakeSession) Status() Status             { return Idle }
func (*fakeSession) Fail()                      {}
func (*fakeSession) Sync(context.Context) error { return nil }
func (*fakeSession) Close()                     {}

func (*fakeSession) Cursor(string) []Column          { return nil }
func (*fakeSession) Zone() types.Zone                { return types.Zone{} }
func (*fakeSession) StatementTimeout() time.Duration { return 0 }

func (s *fakeSession) Parse(text string) (statements []Statement, err error) {
	if at := strings.IndexByte(text, '?'); at >= 0 {
		return nil, sql.Errorf(sql.SyntaxError, "bad \x00\xff").At(at + 1).WithDetail("why").WithHint("how")
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ";", " ")) {
		statements = append(statements, fakeStatement{s, word})
	}
	return statements, nil
}

func (s fakeStatement) Describe(declared []types.Type) (d Description, err error) {
	d.Params = declared
	switch s.word {
	case "three", "endless", "changed":
		d.Columns = []Column{{"n", types.Of(types.Int4)}}
	case "echo":
		if len(declared) == 0 {
			d.Params = []types.Type{types.Of(types.Int2), types.Of(types.Text)}
		}
		for _, t := range d.Params {
			d.Columns = append(d.Columns, Column{"p", t})
		}
	}
	return d, nil
}

func (s fakeStatement) Execute(ctx context.Context, params Params, result Result) (string, error) {
	description, _ := s.Describe(params.Types)
	if description.Columns != nil {
		if err := result.Columns(description.Columns); err != nil {
			return "", err
		}
	}
	numbers := &batch.Batch{Len: 3, Cols: []*batch.Vector{{Type: types.Of(types.Int4), Ints: []int64{1, 2, 3}}}}
	switch s.word {
	case "three":
		return SelectTag, result.Rows(numbers)
	case "endless":
		defer func() { s.events <- "ended" }()
		for {
			if err := result.Rows(numbers); err != nil {
				return "", err
			}
		}
	case "changed":
		return SelectTag, result.Columns([]Column{{"n", types.Of(types.Text)}})
	case "echo":
		row := batch.New(params.Types)
		row.AppendValues(params.Values...)
		return SelectTag, result.Rows(row)
	case "wait":
		s.events <- "waiting"
		<-ctx.Done()
		s.events <- "ended"
		return "", ctx.Err()
	case "copy":
		data, err := io.ReadAll(s.client.CopyIn(ctx, false, 1))
		return "COPY " + string(data), err
	case "notice":
		s.client.Notice(sql.Errorf(sql.SuccessfulCompletion, "mind"))
	case "fail":
		return "", sql.Errorf(sql.DivisionByZero, "failed")
	case "panic":
		panic("on purpose")
	}
	return "OK", nil
}

type fixture struct {
	*Server
	t      *testing.T
	events chan string
}

func newFixture(t *testing.T, config Config) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, events: make(chan string, 8)}
	config.Logger = slog.New(slog.DiscardHandler)
	config.Handler = func(startup Startup, client Client) (Session, error) {
		if len(startup.Settings) > 0 {
			client.Report("settings", fmt.Sprint(startup.Database, startup.Settings))
		}
		return &fakeSession{client, f.events}, nil
	}
	f.Server = Serve(listener, config)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) await(want string) {
	f.t.Helper()
	if got := <-f.events; got != want {
		f.t.Fatalf("got the event %q, want %q", got, want)
	}
}

// A peer is a raw connection.
type peer struct {
	t        *testing.T
	socket   net.Conn
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
}

func (f *fixture) dial() *peer {
	socket, err := net.Dial("tcp", f.listener.Addr().String())
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { socket.Close() })
	if err := socket.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		f.t.Fatal(err)
	}
	return &peer{t: f.t, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
}

func (f *fixture) connect() *peer {
	p := f.dial()
	p.exchange("AuthenticationOk, key 4, ready", hello(pgproto3.ProtocolVersion30))
	return p
}

func hello(version uint32, pairs ...string) *pgproto3.StartupMessage {
	message := &pgproto3.StartupMessage{ProtocolVersion: version, Parameters: map[string]string{"user": "ada"}}
	for i := 0; i < len(pairs); i += 2 {
		message.Parameters[pairs[i]] = pairs[i+1]
	}
	return message
}

func (p *peer) send(messages ...pgproto3.FrontendMessage) {
	p.t.Helper()
	for _, message := range messages {
		p.frontend.Send(message)
	}
	if err := p.frontend.Flush(); err != nil {
		p.t.Fatal(err)
	}
}

// exchange sends messages and checks the answers, whose summaries want separates with commas.
func (p *peer) exchange(want string, messages ...pgproto3.FrontendMessage) {
	p.t.Helper()
	p.send(messages...)
	var got []string
	for expected := range strings.SplitSeq(want, ", ") {
		if got = append(got, p.next()); got[len(got)-1] != expected {
			p.t.Fatalf("got %s\nwant %s", strings.Join(got, ", "), want)
		}
	}
}

func (p *peer) next() string {
	message, err := p.frontend.Receive()
	if err != nil {
		return "closed"
	}
	switch m := message.(type) {
	case *pgproto3.BackendKeyData:
		p.key = *m
		return fmt.Sprint("key ", len(m.SecretKey))
	case *pgproto3.ReadyForQuery:
		return "ready"
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Message
	case *pgproto3.ParameterStatus:
		return m.Value
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprint("negotiate ", m.NewestMinorProtocol, m.UnrecognizedOptions)
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("params ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		summary := "columns"
		for _, field := range m.Fields {
			summary += fmt.Sprintf(" %d/%d", field.DataTypeOID, field.Format)
		}
		return summary
	case *pgproto3.DataRow:
		summary := "row"
		for _, value := range m.Values {
			if value == nil {
				value = []byte("NULL")
			}
			summary += " " + string(value)
		}
		return summary
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}
