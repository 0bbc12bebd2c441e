package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestSettingsAreBounded(t *testing.T) {
	c := newClient(t)
	for _, name := range []string{`'app.n' || n`, `'app.one'`} {
		c.refuseWith(`SELECT count(set_config(`+name+`, repeat('x', 1000000), false)) FROM generate_series(1, 70) n`, "54000", "settings of a session")
		// The rollback has made room, and a commit forgets what was replaced.
		for range 3 {
			c.expect(`SELECT count(set_config('app.one', repeat('x', 1000000), false)) FROM generate_series(1, 30) n`, "30")
		}
	}
}

// firstRefusal sends messages and a Sync, and returns how many of them were answered before an error, and that error.
func (c *client) firstRefusal(count int, message func(name string) pgproto3.FrontendMessage) (answered int, code string) {
	wire := c.PgConn().Frontend()
	for i := range count {
		wire.Send(message(fmt.Sprint("n", i)))
	}
	wire.Send(&pgproto3.Sync{})
	sent := make(chan error, 1)
	go func() { sent <- wire.Flush() }()
	for {
		answer, err := wire.Receive()
		if err != nil {
			c.t.Fatal(err)
		}
		switch answer := answer.(type) {
		case *pgproto3.ErrorResponse:
			code = answer.Code
		case *pgproto3.ReadyForQuery:
			if err := <-sent; err != nil {
				c.t.Fatal(err)
			}
			return answered, code
		default:
			answered++
		}
	}
}

func TestPreparedStatementsAndPortalsAreBounded(t *testing.T) {
	c := newClient(t)
	fill := func(want int, message func(name string) pgproto3.FrontendMessage) {
		t.Helper()
		if got, code := c.firstRefusal(want+10, message); got != want || code != "54000" {
			t.Errorf("%d were taken before the error %q, want %d and 54000", got, code, want)
		}
	}
	for range 2 {
		c.run(`DEALLOCATE ALL`)
		fill(65536, func(name string) pgproto3.FrontendMessage { return &pgproto3.Parse{Name: name} })
	}
	c.refuseWith(`PREPARE p AS SELECT 1`, "54000", "prepared statements")
	c.run(`DEALLOCATE n0`)
	c.refuseWith(`PREPARE p AS SELECT '`+strings.Repeat("x", 5000)+`'`, "54000", "prepared statements")
	c.run(`PREPARE p AS SELECT 1`)
	for range 2 {
		fill(4096, func(name string) pgproto3.FrontendMessage {
			return &pgproto3.Bind{DestinationPortal: name, PreparedStatement: "p"}
		})
	}
}
