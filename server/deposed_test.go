//go:build integration

package server_test

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/session"
)

// A Server ends its sessions soon after it is deposed. Here nothing does, so each statement has to notice by itself.
func TestDeposedLeaderAnswersNoStatement(t *testing.T) {
	url := os.Getenv("MILLRACE_TEST_ETCD")
	if url == "" {
		t.Skip("MILLRACE_TEST_ETCD is not set: see .ci/services")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, name, logger := t.Context(), rand.Text(), slog.New(slog.DiscardHandler)
	jobs, err := cluster.Start(ctx, cluster.Options{Etcd: []string{url + "/" + name}, Store: t.TempDir(), RemoteWorkers: true, Logger: logger})
	must(err)
	defer func() { must(jobs.Close()) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	wire := pgwire.Serve(listener, pgwire.Config{Handler: (&session.Engine{Cluster: jobs}).Open, Logger: logger})
	defer func() { must(wire.Close()) }()
	conn, err := pgconn.Connect(ctx, "postgres://millrace@"+listener.Addr().String())
	must(err)
	must(conn.Exec(ctx, "CREATE TABLE notes (n INT); INSERT INTO notes VALUES (1); SELECT n FROM notes").Close())

	etcd, err := clientv3.NewFromURL(url)
	must(err)
	defer etcd.Close()
	_, err = etcd.Delete(ctx, "/millrace/"+name+"/leader")
	must(err)
	<-jobs.Deposed()
	for _, statement := range []string{"SELECT n FROM notes", "DELETE FROM notes WHERE n = 2", "INSERT INTO notes VALUES (2)", "SELECT * FROM newer"} {
		err := conn.Exec(ctx, statement).Close()
		if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != "57P01" {
			t.Errorf("%s: got %v, want SQLSTATE 57P01", statement, err)
		}
	}
}
