package server_test

import (
	"cmp"
	"errors"
	"log/slog"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server"
)

func onFreePorts(t testing.TB, config server.Config) server.Config {
	config.DataDir, config.Listen, config.HTTP = cmp.Or(config.DataDir, t.TempDir()), "127.0.0.1:0", "127.0.0.1:0"
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	return config
}

func startServer(t testing.TB, config server.Config) *server.Server {
	running, err := server.Start(onFreePorts(t, config))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := running.Close(); err != nil {
			t.Error(err)
		}
	})
	return running
}

// A client is a pgx connection that keeps the notices of its last statement.
type client struct {
	*pgx.Conn
	t       *testing.T
	notices []string
}

func newClient(t *testing.T) *client { return connect(t, startServer(t, server.Config{})) }

func urlOf(running *server.Server) string { return "postgres://ada@" + running.Addr() + "/shop" }

func connect(t *testing.T, running *server.Server) *client {
	c := &client{t: t}
	config, err := pgx.ParseConfig(urlOf(running))
	if err != nil {
		t.Fatal(err)
	}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		c.notices = append(c.notices, strings.Join([]string{n.Message, n.Detail, n.Hint}, " "))
	}
	if c.Conn, err = pgx.ConnectConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.PgConn().Conn().Close() })
	return c
}

// try returns the outcome of the last statement of text: its rows, as "a|b, c|d", or else its tag.
func (c *client) try(text string) (string, error) {
	c.notices = nil
	results, err := c.PgConn().Exec(c.t.Context(), text).ReadAll()
	if err != nil {
		return "", err
	}
	last := results[len(results)-1]
	if len(last.Rows) == 0 && !last.CommandTag.Select() && last.CommandTag.String() != "SHOW" {
		return last.CommandTag.String(), nil
	}
	var rows []string
	for _, row := range last.Rows {
		var values []string
		for _, value := range row {
			if value == nil {
				value = []byte("NULL")
			}
			values = append(values, string(value))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, ", "), nil
}

func (c *client) run(text string) string {
	c.t.Helper()
	outcome, err := c.try(text)
	if err != nil {
		c.t.Fatalf("%s\nfailed: %v", text, err)
	}
	return outcome
}

func (c *client) expect(text, want string) {
	c.t.Helper()
	if got := c.run(text); got != want {
		c.t.Fatalf("%s\n got %q\nwant %q", text, got, want)
	}
}

// await repeats a statement until it gives what is wanted.
func (c *client) await(text, want string) {
	c.t.Helper()
	for c.run(text) != want {
		runtime.Gosched()
	}
}

func (c *client) refuse(text, code string) pgconn.PgError {
	c.t.Helper()
	_, err := c.try(text)
	return withCode(c.t, err, code)
}

func withCode(t *testing.T, err error, code string) pgconn.PgError {
	t.Helper()
	fault, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Code != code {
		t.Fatalf("got the error %v, want SQLSTATE %s", err, code)
	}
	return *fault
}

// noticed checks that the last statement sent one notice for each pattern, in order.
func (c *client) noticed(patterns ...string) {
	c.t.Helper()
	matches := func(notice, pattern string) bool { return regexp.MustCompile(pattern).MatchString(notice) }
	if !slices.EqualFunc(c.notices, patterns, matches) {
		c.t.Fatalf("got the notices %q\nwant %q", c.notices, patterns)
	}
}
