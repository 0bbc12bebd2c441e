package pgwire

import (
	"io"
	"strings"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"
)

func query(text string) *pg.Query { return &pg.Query{String: text} }

// prepare runs text through the extended protocol, and then sends the other messages.
func prepare(text string, then ...pg.FrontendMessage) []pg.FrontendMessage {
	return append([]pg.FrontendMessage{&pg.Parse{Query: text}, &pg.Bind{}}, then...)
}

func TestStartup(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.dial()
	for _, request := range []pg.FrontendMessage{&pg.GSSEncRequest{}, &pg.SSLRequest{}} {
		p.send(request)
		var answer [1]byte
		if _, err := io.ReadFull(p.socket, answer[:]); err != nil || answer[0] != 'N' {
			t.Fatalf("%T is answered with %q, %v", request, answer, err)
		}
	}
	p.exchange("AuthenticationOk, key 32, ready", hello(pg.ProtocolVersion32))
	f.dial().exchange("negotiate 196610 [], AuthenticationOk, key 32, ready", hello(3<<16|9999))
	f.dial().exchange("negotiate 196608 [_pq_.x], AuthenticationOk, key 4, ready", hello(3<<16, "_pq_.x", "1"))
	f.dial().exchange("AuthenticationOk, adamap[a:b c d_e:f g:h timezone:UTC], key 4, ready",
		hello(3<<16, "TimeZone", "UTC", "options", `-c a=b\ c --d-e=f -cg=h`))
	f.dial().exchange("FATAL 42601, closed", hello(3<<16, "options", "-x"))
	f.dial().exchange("FATAL 0A000, closed", hello(2<<16))
	f.dial().exchange("FATAL 28000, closed", hello(3<<16, "user", ""))
	f.dial().exchange("FATAL 08P01, closed", query("too soon"))
}

func TestLimits(t *testing.T) {
	newFixture(t, Config{StartupTimeout: time.Millisecond}).dial().exchange("FATAL 57014, closed")
	f := newFixture(t, Config{MaxMessageBytes: 100})
	f.connect().exchange("FATAL 54000, closed", query(strings.Repeat(" ", 100)))
	f.connect().exchange("EmptyQueryResponse, ready", query(strings.Repeat(" ", 99)))
}

func TestSimpleProtocol(t *testing.T) {
	p := newFixture(t, Config{}).connect()
	p.exchange("columns 23/0, row 1, row 2, row 3, SELECT 3, NOTICE mind, OK, ready", query("three; notice"))
	p.exchange("OK, ERROR 22012, ready", query("ok; fail; ok"))
	p.exchange("ERROR 42601, ready", query("ok; ?"))
	p.exchange("ERROR 22021, ready", query("\xff"))
	p.exchange("ERROR 0A000, ready", &pg.FunctionCall{})
}

func TestErrorsCountCharacters(t *testing.T) {
	p := newFixture(t, Config{}).connect()
	p.send(query("né €?"))
	message, err := p.frontend.Receive()
	got, ok := message.(*pg.ErrorResponse)
	if !ok || got.Position != 5 || got.Message != "bad \uFFFD\uFFFD" || got.Detail != "why" || got.Hint != "how" {
		t.Fatalf("got %+v, %v", message, err)
	}
}

func TestParameters(t *testing.T) {
	p := newFixture(t, Config{}).connect()
	p.exchange("ParseComplete, params [21 25], columns 21/0 25/0, ready",
		&pg.Parse{Name: "s", Query: "echo"}, &pg.Describe{ObjectType: 'S', Name: "s"}, &pg.Sync{})
	// The first portal's values must outlive the buffer that they were read from.
	p.exchange("BindComplete",
		&pg.Bind{DestinationPortal: "a", PreparedStatement: "s", Parameters: [][]byte{[]byte("7"), []byte("first")},
			ResultFormatCodes: []int16{1}}, &pg.Flush{})
	p.exchange("BindComplete, columns 21/1 25/1, row \x00\x07 first, SELECT 1, row 258 NULL, SELECT 1, ready",
		&pg.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{{1, 2}, nil}},
		&pg.Describe{ObjectType: 'P', Name: "a"}, &pg.Execute{Portal: "a"}, &pg.Execute{}, &pg.Sync{})
	p.exchange("ParseComplete, BindComplete, row , SELECT 1, ready", &pg.Parse{Query: "echo", ParameterOIDs: []uint32{1043}},
		&pg.Bind{Parameters: [][]byte{{}}}, &pg.Execute{}, &pg.Sync{})
}

func TestAnErrorSkipsToSync(t *testing.T) {
	p := newFixture(t, Config{}).connect()
	p.exchange("ParseComplete, ready", &pg.Parse{Name: "s", Query: "echo"}, &pg.Sync{})
	values := [][]byte{[]byte("x"), nil}
	for _, c := range []struct {
		code    string
		message pg.FrontendMessage
	}{
		{"42P05", &pg.Parse{Name: "s", Query: "ok"}},
		{"42601", &pg.Parse{Query: "ok; ok"}},
		{"0A000", &pg.Parse{Query: "echo", ParameterOIDs: []uint32{600}}},
		{"26000", &pg.Bind{}},
		{"08P01", &pg.Bind{PreparedStatement: "s"}},
		{"22P02", &pg.Bind{PreparedStatement: "s", Parameters: values}},
		{"22P03", &pg.Bind{PreparedStatement: "s", Parameters: values, ParameterFormatCodes: []int16{1}}},
		{"22023", &pg.Bind{PreparedStatement: "s", Parameters: values, ParameterFormatCodes: []int16{2}}},
		{"08P01", &pg.Bind{PreparedStatement: "s", Parameters: [][]byte{nil, nil}, ResultFormatCodes: []int16{0, 0, 0}}},
		{"26000", &pg.Describe{ObjectType: 'S', Name: "other"}},
		{"08P01", &pg.Describe{ObjectType: 'X'}},
		{"34000", &pg.Execute{}},
	} {
		p.exchange("ERROR "+c.code+", ready", c.message, &pg.Parse{Query: "ok"}, query("ok"), &pg.Sync{})
	}
	p.exchange("ParseComplete, BindComplete, ERROR 22012, ready, ParseComplete, BindComplete, NoData, OK, ERROR 55000, ready",
		append(prepare("fail", &pg.Execute{}, &pg.Execute{}, &pg.Sync{}),
			prepare("ok", &pg.Describe{ObjectType: 'P'}, &pg.Execute{}, &pg.Execute{}, &pg.Sync{})...)...)
	p.exchange("ParseComplete, BindComplete, ERROR 0A000, ready", prepare("changed", &pg.Execute{}, &pg.Sync{})...)
	p.exchange("ParseComplete, BindComplete, EmptyQueryResponse, ready", prepare("", &pg.Execute{}, &pg.Sync{})...)
	p.exchange("CloseComplete, ERROR 26000, ready", &pg.Close{ObjectType: 'S', Name: "s"}, &pg.Bind{PreparedStatement: "s"}, &pg.Sync{})
}

func TestRowLimits(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.connect()
	p.exchange("ParseComplete, BindComplete, row 1, row 2, PortalSuspended", prepare("three", &pg.Execute{MaxRows: 2}, &pg.Flush{})...)
	p.exchange("BindComplete, row 1, PortalSuspended, row 3, SELECT 1, SELECT 0, row 2, row 3, SELECT 2, ready",
		&pg.Bind{DestinationPortal: "b"}, &pg.Execute{Portal: "b", MaxRows: 1},
		&pg.Execute{MaxRows: 2}, &pg.Execute{}, &pg.Execute{Portal: "b"}, &pg.Sync{})

	p.exchange("ParseComplete, BindComplete, row 1, PortalSuspended, ready, ERROR 34000, ready",
		prepare("endless", &pg.Execute{MaxRows: 1}, &pg.Sync{}, &pg.Execute{}, &pg.Sync{})...)
	f.await("ended")
}

func TestCopyIn(t *testing.T) {
	p := newFixture(t, Config{}).connect()
	a, b := &pg.CopyData{Data: []byte("a")}, &pg.CopyData{Data: []byte("b")}
	p.exchange("CopyInResponse", query("copy; ok"))
	p.exchange("COPY ab, OK, ready", a, &pg.CopyData{}, b, &pg.CopyDone{})
	p.exchange("ParseComplete, BindComplete, CopyInResponse", prepare("copy", &pg.Execute{}, &pg.Sync{})...)
	p.exchange("COPY a, ready", a, &pg.CopyDone{}, &pg.Sync{})
	p.exchange("CopyInResponse, ERROR 57014, ready", query("copy"), a, &pg.CopyFail{Message: "no"})
	p.exchange("ERROR 22012, ready, OK, ready", query("fail"), a, &pg.CopyDone{}, query("ok"))
	p.exchange("CopyInResponse, FATAL 08P01, closed", query("copy"), query("ok"))
}

func TestCancelRequests(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.connect()
	cancel := func(secret []byte) {
		f.dial().exchange("closed", &pg.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: secret})
	}
	cancel(p.key.SecretKey)
	p.exchange("OK, ready", query("ok"))

	p.send(query("wait; ok"))
	f.await("waiting")
	cancel(p.key.SecretKey)
	p.exchange("ERROR 57014, ready")

	p.exchange("CopyInResponse", query("copy"))
	cancel([]byte("wrong"))
	p.exchange("COPY , ready", &pg.CopyDone{})
	p.exchange("CopyInResponse", query("copy"))
	cancel(p.key.SecretKey)
	p.exchange("ERROR 57014, ready")
	p.exchange("OK, ready", &pg.CopyDone{}, query("ok"))
}

func TestAStatementEndsWithItsClient(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.connect()
	p.send(query("wait"))
	f.await("waiting")
	p.send(&pg.Terminate{})
	p.socket.Close()
	f.await("ended")

	p = f.connect()
	p.exchange("columns 23/0, row 1", query("endless"))
	p.socket.Close()
	f.await("ended")
}

func TestAPanicEndsOneSession(t *testing.T) {
	f := newFixture(t, Config{})
	bystander := f.connect()
	f.connect().exchange("FATAL XX000, closed", query("panic"))
	f.connect().exchange("ParseComplete, BindComplete, FATAL XX000, closed", prepare("panic", &pg.Execute{MaxRows: 1})...)
	bystander.exchange("OK, ready", query("ok"))
}

func TestCloseTellsEveryClient(t *testing.T) {
	f := newFixture(t, Config{})
	idle, busy, deaf := f.connect(), f.connect(), f.connect()
	busy.send(query("wait"))
	f.await("waiting")
	deaf.exchange("columns 23/0", query("endless"))
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	idle.exchange("FATAL 57P01, closed")
	busy.exchange("FATAL 57P01, closed")
}
