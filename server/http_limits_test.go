package server_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/lobby"
	"github.com/millrace-sql/millrace/server"
)

func dialHTTP(t *testing.T, running *server.Server) net.Conn {
	socket, err := net.Dial("tcp", running.HTTPAddr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket
}

// answer sends a part of a request, and returns the status of the next response.
func answer(t *testing.T, socket net.Conn, part string) int {
	t.Helper()
	_, sendErr := io.WriteString(socket, part)
	response, err := http.ReadResponse(bufio.NewReader(socket), nil)
	if err := errors.Join(sendErr, err); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode
}

func TestACrowdLeavesHTTPUp(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	const body = `{"sql": "SELECT 1"}`
	const head = "POST /sql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 19\r\nExpect: 100-continue\r\n\r\n"
	var begun []net.Conn
	for range 100 {
		socket := dialHTTP(t, running)
		if begun = append(begun, socket); answer(t, socket, head) != http.StatusContinue {
			t.Fatalf("request %d was refused", len(begun))
		}
	}
	if status := answer(t, dialHTTP(t, running), head); status != http.StatusServiceUnavailable {
		t.Errorf("one request too many gave %d", status)
	}

	oldest := dialHTTP(t, running)
	var newest net.Conn
	for range lobby.DefaultSize {
		newest = dialHTTP(t, running)
	}
	// The server's own time limit, which would end it too, is longer.
	_ = oldest.SetReadDeadline(time.Now().Add(8 * time.Second))
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest silent connection gives %v", err)
	}
	if status := answer(t, newest, "GET /healthz HTTP/1.0\r\n\r\n"); status != http.StatusOK {
		t.Errorf("the newest got %d", status)
	}
	if status := answer(t, begun[0], body); status != http.StatusOK {
		t.Errorf("a request that was in progress gave %d", status)
	}
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	if status, _ := request(t, running, http.MethodGet, "/catalog", "", "Cookie", strings.Repeat("x", 80<<10)); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a long header gave %d", status)
	}
	if status, _ := request(t, running, http.MethodPost, "/sql", strings.Repeat(" ", 16<<20+1)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a long body gave %d", status)
	}
	if status, _ := request(t, running, http.MethodGet, "/catalog", ""); status != http.StatusOK {
		t.Errorf("the next request gave %d", status)
	}
}
