package pgwire

import (
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/server/internal/auth"
)

func askEveryone(string) (auth.Challenge, error) {
	return auth.Challenge{Verifier: &auth.Verifier{}}, nil
}

func TestAFullServerRefusesSessionsButTakesCancelRequests(t *testing.T) {
	f := newFixture(t, Config{MaxConnections: 1})
	p := f.connect()
	p.send(query("wait"))
	f.await("waiting")
	f.dial().exchange("FATAL 53300, closed", hello(pg.ProtocolVersion30))
	f.dial().exchange("closed", &pg.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: p.key.SecretKey})
	p.exchange("ERROR 57014, ready")
	p.exchange("closed", &pg.Terminate{})
	f.connect()
}

func TestTheStrangerWhoHasWaitedLongestMakesRoom(t *testing.T) {
	f := newFixture(t, Config{MaxStrangers: 2, Challenge: func(user string) (auth.Challenge, error) {
		if user == "ada" {
			return auth.Challenge{}, nil
		}
		return askEveryone(user)
	}})
	session, first := f.connect(), f.dial()
	first.exchange("AuthenticationSASL", hello(pg.ProtocolVersion30, "user", "slow"))
	second := f.dial()
	second.exchange("AuthenticationSASL", hello(pg.ProtocolVersion30, "user", "slow"))
	f.connect()
	first.exchange("FATAL 53300, closed")
	second.exchange("AuthenticationSASLContinue", &pg.SASLInitialResponse{AuthMechanism: plainSCRAM, Data: []byte("n,,n=,r=abc")})
	session.exchange("OK, ready", query("ok"))
}

func TestNothingButSCRAMIsTakenBeforeAuthentication(t *testing.T) {
	f := newFixture(t, Config{Challenge: askEveryone})
	for _, message := range []pg.FrontendMessage{
		query("ok"), &pg.PasswordMessage{Password: "in the clear"},
		&pg.SASLInitialResponse{AuthMechanism: boundSCRAM, Data: []byte("p=tls-server-end-point,,n=,r=abc")},
		&pg.SASLInitialResponse{AuthMechanism: plainSCRAM, Data: []byte("n,,")},
		&pg.SASLInitialResponse{AuthMechanism: plainSCRAM, Data: make([]byte, maxStartupBytes)},
	} {
		f.dial().exchange("AuthenticationSASL, FATAL 08P01, closed", hello(pg.ProtocolVersion30), message)
	}
	late := newFixture(t, Config{Challenge: askEveryone, StartupTimeout: 20 * time.Millisecond}).dial()
	late.send(hello(pg.ProtocolVersion30))
	for got := late.next(); got != "FATAL 57014"; got = late.next() {
		if got != "AuthenticationSASL" {
			t.Fatalf("a client that gives no password got %s", got)
		}
	}
}
