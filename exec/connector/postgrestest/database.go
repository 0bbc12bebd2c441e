// Package postgrestest gives a test a database of its own on the server that MILLRACE_TEST_POSTGRES names.
package postgrestest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Database is dropped with its slots when the test ends. One goroutine makes every call.
type Database struct {
	Name, URL string

	t    testing.TB
	conn *pgconn.PgConn
}

// NewDatabase skips the test if there is no server.
func NewDatabase(t testing.TB) *Database {
	address, err := url.Parse(os.Getenv("MILLRACE_TEST_POSTGRES"))
	if err != nil || address.Host == "" {
		t.Skip("MILLRACE_TEST_POSTGRES is not the URL of a PostgreSQL server")
	}
	name, server := "test_"+strings.ToLower(rand.Text()), (&Database{URL: address.String(), t: t}).Session()
	server.Rows("CREATE DATABASE " + name)
	t.Cleanup(func() {
		slots := "FROM pg_replication_slots WHERE active AND database = '" + name + "'"
		server.Await("SELECT count(pg_terminate_backend(active_pid)) "+slots, "0")
		server.Rows("DROP DATABASE " + name + " WITH (FORCE)")
	})
	address.Path = name
	return (&Database{Name: name, URL: address.String(), t: t}).Session()
}

// Session returns the same database over another connection.
func (d *Database) Session() *Database {
	conn, err := pgconn.Connect(d.t.Context(), d.URL)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &Database{Name: d.Name, URL: d.URL, t: d.t, conn: conn}
}

// Try runs statements, and returns the last one's rows as "a|b, c|NULL".
func (d *Database) Try(statements string) (string, error) {
	results, err := d.conn.Exec(context.Background(), statements).ReadAll()
	if err != nil {
		return "", fmt.Errorf("%s\nfailed in PostgreSQL: %w", statements, err)
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, ", "), nil
}

// Rows is Try, but fails the test on an error.
func (d *Database) Rows(statements string) string {
	d.t.Helper()
	rows, err := d.Try(statements)
	if err != nil {
		d.t.Fatal(err)
	}
	return rows
}

// Expect fails the test unless a query returns want.
func (d *Database) Expect(query, want string) {
	d.t.Helper()
	if got := d.Rows(query); got != want {
		d.t.Fatalf("%s\n got %q\nwant %q in PostgreSQL", query, got, want)
	}
}

// Await repeats a query until it returns want, for a minute at most.
func (d *Database) Await(query, want string) {
	d.t.Helper()
	tick := time.Tick(20 * time.Millisecond)
	for deadline := time.Now().Add(time.Minute); d.Rows(query) != want; <-tick {
		if time.Now().After(deadline) {
			d.Expect(query, want)
		}
	}
}
