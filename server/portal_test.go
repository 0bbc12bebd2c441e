package server_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// exchange sends messages and a Sync. It returns the first value of each row, and the code of an error.
func (c *client) exchange(messages ...pgproto3.FrontendMessage) string {
	wire := c.PgConn().Frontend()
	for _, message := range append(messages, &pgproto3.Sync{}) {
		wire.Send(message)
	}
	if err := wire.Flush(); err != nil {
		c.t.Fatal(err)
	}
	var heard []string
	for {
		answer, err := wire.Receive()
		if err != nil {
			c.t.Fatal(err)
		}
		switch answer := answer.(type) {
		case *pgproto3.DataRow:
			heard = append(heard, string(answer.Values[0]))
		case *pgproto3.ErrorResponse:
			heard = append(heard, answer.Code)
		case *pgproto3.ReadyForQuery:
			return strings.Join(heard, " ")
		}
	}
}

// startPortal asks for the first row of text, in the portal p.
func (c *client) startPortal(text, want string) {
	c.t.Helper()
	if got := c.exchange(&pgproto3.Parse{Query: text}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1}); got != want {
		c.t.Errorf("%s began with %q, want %q", text, got, want)
	}
}

func (c *client) finishPortal(wantSuffix string) {
	c.t.Helper()
	if got := c.exchange(&pgproto3.Execute{Portal: "p"}); !strings.HasSuffix(" "+got, " "+wantSuffix) {
		c.t.Errorf("the portal went on with %q, want it to end in %q", got, wantSuffix)
	}
}

func TestAFetchUnderARowLimitKeepsItsRows(t *testing.T) {
	c := newClient(t)
	c.run(`BEGIN; DECLARE c CURSOR FOR SELECT generate_series(1, 20)`)
	c.startPortal(`FETCH 2 c`, "1")
	c.exchange(&pgproto3.Close{ObjectType: 'P', Name: "p"})
	c.startPortal(`FETCH 3 c`, "3")
	c.expect(`FETCH 3 c`, "6, 7, 8")
	c.run(`CLOSE c`)
	c.finishPortal("4 5")

	// This one is too long to be computed ahead.
	c.run(`COMMIT; BEGIN; DECLARE c CURSOR FOR SELECT n, repeat('x', 1000000 + n) FROM generate_series(1, 20) n`)
	c.startPortal(`FETCH ALL c`, "1")
	c.run(`SAVEPOINT s`)
	c.refuseWith(`FETCH c`, "55006", "another FETCH")
	c.run(`ROLLBACK TO s; CLOSE c`)
	c.finishPortal("34000")
}

func TestAPortalEndsWithWhatItWasOpenedIn(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (n int)`)
	for ending, want := range map[string]string{
		"ROLLBACK TO outer_one": "34000", "ROLLBACK; BEGIN": "34000", "COMMIT AND CHAIN": "34000",
		"ROLLBACK TO inner_one": "2 3", "RELEASE outer_one": "2 3",
	} {
		c.run(`BEGIN; TRUNCATE t; SAVEPOINT outer_one; INSERT INTO t VALUES (1), (2), (3)`)
		c.startPortal(`SELECT n FROM t ORDER BY n`, "1")
		c.run(`SAVEPOINT inner_one; ` + ending)
		c.finishPortal(want)
		c.run(`ROLLBACK`)
	}
}

func TestAnErrorInReturningIsMetUnderARowLimit(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (n int)`)
	c.startPortal(`INSERT INTO t SELECT generate_series(1, 5000) RETURNING 1 / (5000 - n)`, "22012")
	c.expect(`SELECT count(*) FROM t`, "0")
}
