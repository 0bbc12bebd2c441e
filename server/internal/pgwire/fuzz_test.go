package pgwire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"

	pg "github.com/jackc/pgx/v5/pgproto3"
)

// FuzzWire sends any bytes, as a first message and after a start-up, and hangs up.
// The server must not panic, and must close the connection, and serve the next.
func FuzzWire(f *testing.F) {
	for _, messages := range [][]pg.FrontendMessage{
		{hello(pg.ProtocolVersion32, "_pq_.x", "1"), query("three; fail")},
		{&pg.CancelRequest{ProcessID: 1, SecretKey: []byte{1, 2, 3, 4}}},
		{query("copy"), &pg.CopyData{Data: []byte("1")}, &pg.CopyDone{}, &pg.FunctionCall{}, &pg.Terminate{}},
		{
			&pg.Parse{Name: "s", Query: "echo", ParameterOIDs: []uint32{1700, 1007}}, &pg.Describe{ObjectType: 'S', Name: "s"},
			&pg.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{make([]byte, 8), []byte("{1}")}, ResultFormatCodes: []int16{1}},
			&pg.Execute{MaxRows: 1}, &pg.Flush{}, &pg.Close{ObjectType: 'P'}, &pg.Sync{},
		},
	} {
		var seed []byte
		for _, message := range messages {
			seed, _ = message.Encode(seed)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, word := range []string{"panic", "endless", "wait"} {
			if bytes.Contains(data, []byte(word)) {
				t.Skip("the fake session would obey")
			}
		}
		server := newFixture(t, Config{MaxMessageBytes: 1 << 16})
		_, _ = io.Copy(io.Discard, hangUp(server.dial(), data)) // A reply to a first message need not be a message.
		answers := hangUp(server.connect(), data)
		for p := pg.NewFrontend(answers, nil); ; {
			message, err := p.Receive()
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the server kept the connection open")
			} else if err != nil {
				break
			}
			if fault, ok := message.(*pg.ErrorResponse); ok && fault.Code == "XX000" {
				t.Fatalf("%+v", fault)
			}
		}
		server.connect().exchange("OK, ready", query("ok"))
	})
}

// hangUp sends data and nothing more, and returns the answers.
func hangUp(p *peer, data []byte) io.Reader {
	_, _ = p.socket.Write(data) // The server may have hung up first.
	_ = p.socket.(*net.TCPConn).CloseWrite()
	return p.socket
}
