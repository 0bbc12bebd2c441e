//go:build integration

package server_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server/internal/slt"
)

// The scripts that name PostgreSQL as their oracle must pass on it. With -rewrite, it supplies their answers.
func TestScriptsOnPostgres(t *testing.T) {
	for name, script := range loadScripts(t) {
		if !script.PostgresAgrees {
			continue
		}
		t.Run(name, func(t *testing.T) {
			options := slt.Options{Dir: t.TempDir(), Postgres: true, Rewrite: *rewriteScripts}
			if err := script.Run(t.Context(), newPostgresSchema(t), options); err != nil {
				t.Error(err)
			}
		})
	}
}

// A postgresSchema is the URL of an empty schema that lives as long as its test.
type postgresSchema string

func (s postgresSchema) URL() string    { return string(s) }
func (s postgresSchema) Restart() error { return nil }

func newPostgresSchema(t *testing.T) postgresSchema {
	address, err := url.Parse(os.Getenv("MILLRACE_TEST_POSTGRES"))
	if err != nil || address.Host == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL with collation C and time zone UTC")
	}
	admin, err := slt.Connect(t.Context(), address.String())
	if err != nil {
		t.Fatal(err)
	}
	name := "slt_" + strings.ToLower(rand.Text())
	if _, err := admin.Run(t.Context(), "CREATE SCHEMA "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer admin.Close()
		if _, err := admin.Run(context.Background(), "DROP SCHEMA "+name+" CASCADE"); err != nil {
			t.Error(err)
		}
	})
	parameters := address.Query()
	parameters.Set("search_path", name)
	address.RawQuery = parameters.Encode()
	return postgresSchema(address.String())
}
