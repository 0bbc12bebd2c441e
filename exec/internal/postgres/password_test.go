package postgres

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// refusePassword plays a server for one connection, and returns the password that it was given.
func refusePassword(listener net.Listener) string {
	conn, err := listener.Accept()
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	client := pgproto3.NewBackend(conn, conn)
	if _, err := client.ReceiveStartupMessage(); err != nil {
		return err.Error()
	}
	client.Send(&pgproto3.AuthenticationCleartextPassword{})
	_ = client.Flush()
	answer, err := client.Receive()
	if err != nil {
		return err.Error()
	}
	client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "password authentication failed"})
	_ = client.Flush()
	return answer.(*pgproto3.PasswordMessage).Password
}

func TestAPasswordIsSentAndNeverShown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(file, []byte("hunter 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SHOP_SECRET", "hunter 2")
	url := "postgres://ada@" + listener.Addr().String() + "/shop?sslmode=disable"
	inURL := map[string]string{"url": strings.Replace(url, "ada", "ada:hunter%202", 1)}
	probe := func(options map[string]string, want sql.Code) error {
		err := NewSource(&catalog.Table{Name: "t"}, option.NewSet(options, nil)).Probe(t.Context())
		if fault := *sql.AsError(err); fault.Code != want || strings.Contains(fmt.Sprint(fault), "hunter") || !strings.Contains(fault.Message, listener.Addr().String()) {
			t.Errorf("%v: got %+v", options, fault)
		}
		return err
	}
	for _, options := range []map[string]string{
		inURL, {"url": url, "password": "hunter 2"}, {"url": url, "password_file": file}, {"url": url, "password_env": "SHOP_SECRET"},
	} {
		sent := make(chan string, 1)
		go func() { sent <- refusePassword(listener) }()
		if err, got := probe(options, sql.InvalidPassword), <-sent; got != "hunter 2" || driver.Passing(err) {
			t.Errorf("%v: sent %q, and got %v", options, got, err)
		}
	}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	if err := probe(inURL, sql.UnableToConnect); !driver.Passing(err) {
		t.Errorf("a server that is down is given up: %v", err)
	}
}
