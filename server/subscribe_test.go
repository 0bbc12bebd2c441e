package server_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

const spendSchema = `
	CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT, amount INT);
	CREATE STREAMING QUERY spend WITH (checkpoint_interval = '10 ms') AS SELECT customer, sum(amount) AS total FROM orders GROUP BY customer;
	INSERT INTO orders VALUES (1, 'ada', 20)`

// A stream is a SUBSCRIBE under way.
type stream struct {
	*client
	rows *pgconn.ResultReader
	// checkpoint is that of the last row.
	checkpoint string
}

func (c *client) subscribe(text string, params ...[]byte) *stream {
	return &stream{client: c, rows: c.PgConn().ExecParams(c.t.Context(), text, params, nil, nil, nil)}
}

// hear checks the next rows, without their checkpoints.
func (s *stream) hear(want ...string) {
	s.t.Helper()
	for _, row := range want {
		if !s.rows.NextRow() {
			_, err := s.rows.Close()
			s.t.Fatalf("the subscription ended with %v before %q", err, row)
		}
		s.checkpoint = string(s.rows.Values()[0])
		if got := string(bytes.Join(s.rows.Values()[1:], []byte("|"))); got != row {
			s.t.Fatalf("got the row %q, want %q", got, row)
		}
	}
}

func (s *stream) end(code string) pgconn.PgError {
	s.t.Helper()
	_, err := s.rows.Close()
	return withCode(s.t, err, code)
}

func (c *client) interrupt() {
	if err := c.PgConn().CancelRequest(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
}

var checkpoints = regexp.MustCompile(`(^|, )\d+\|`)

// expectChanges is expect for the rows of a subscription, without their checkpoints.
func (c *client) expectChanges(text, want string) {
	c.t.Helper()
	if got := checkpoints.ReplaceAllString(c.run(text), "$1"); got != want {
		c.t.Fatalf("%s\n got %q\nwant %q", text, got, want)
	}
}

func TestSubscribeGivesRowsThenChangesUntilCancelled(t *testing.T) {
	running := startServer(t, server.Config{})
	c, writer := connect(t, running), connect(t, running)
	c.run(spendSchema)
	s := c.subscribe("SUBSCRIBE spend")
	s.hear("1|ada|20")
	c.noticed(`subscribed to "spend" at checkpoint ` + s.checkpoint + ` .*never ends`)
	writer.run("INSERT INTO orders VALUES (2, 'ada', 22)")
	s.hear("-1|ada|20", "1|ada|42")
	c.interrupt()
	s.end("57014")

	writer.run("DELETE FROM orders")
	s = c.subscribe("SUBSCRIBE TO spend AFTER $1 WITH (progress)", []byte(s.checkpoint))
	s.hear("0||", "-1|ada|42", "0||")
	writer.run("DROP STREAMING QUERY spend")
	s.end("42P01")

	s = c.subscribe("SUBSCRIBE orders WITH (snapshot = false, progress)")
	s.hear("0|||")
	if err := running.Close(); err != nil {
		t.Fatal(err)
	}
	s.end("57P01")
}

func TestCopyOfASubscriptionSendsEachChangeAtOnce(t *testing.T) {
	running := startServer(t, server.Config{})
	c, writer := connect(t, running), connect(t, running)
	c.run(spendSchema)
	data, out := io.Pipe()
	go func() {
		_, err := c.PgConn().CopyTo(t.Context(), out, "COPY (SUBSCRIBE orders) TO STDOUT WITH (FORMAT csv, HEADER)")
		out.CloseWithError(err)
	}()
	lines := bufio.NewScanner(data)
	expectLines(t, lines, "checkpoint,diff,id,customer,amount", `\d+,1,1,ada,20`)
	writer.run("UPDATE orders SET customer = 'a,b', amount = NULL")
	expectLines(t, lines, `\d+,-1,1,ada,20`, `\d+,1,1,"a,b",`)
	c.interrupt()
	lines.Scan()
	withCode(t, lines.Err(), "57014")
	c.expect("SELECT 1", "1")
}

func expectLines(t *testing.T, lines *bufio.Scanner, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !lines.Scan() || !regexp.MustCompile("^"+pattern+"$").MatchString(lines.Text()) {
			t.Fatalf("got the line %q and the error %v, want %q", lines.Text(), lines.Err(), pattern)
		}
	}
}

func TestFetchFromASubscriptionWaitsOnlyForItsFirstRow(t *testing.T) {
	running := startServer(t, server.Config{})
	c, writer := connect(t, running), connect(t, running)
	c.run(spendSchema + "; INSERT INTO orders VALUES (2, 'bo', 1)")
	c.run("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE orders")
	writer.run("INSERT INTO orders VALUES (3, 'cy', 2)")
	c.expectChanges("FETCH c", "1|1|ada|20")
	writer.run("DELETE FROM orders WHERE id = 1")
	c.expectChanges("FETCH ALL c", "1|2|bo|1, 1|3|cy|2, -1|1|ada|20")
	c.expect("FETCH 10 c WITH (timeout = '1 ms')", "FETCH 0")
	c.run("SET statement_timeout = 200")
	c.refuse("FETCH c", "57014")
	c.run("RESET statement_timeout")

	waiting := c.PgConn().Exec(t.Context(), "FETCH 10 c")
	writer.run("INSERT INTO orders VALUES (4, 'di', 3)")
	if results, err := waiting.ReadAll(); err != nil || len(results[0].Rows) != 1 || string(results[0].Rows[0][3]) != "di" {
		t.Fatalf("got %v and the error %v, want the new row", results, err)
	}
	c.refuse("FETCH ABSOLUTE 9 c", "0A000")
	writer.run("DROP TABLE orders CASCADE")
	c.refuse("FETCH c", "42P01")
	c.refuse("FETCH c", "55000")
}

func TestSubscriberThatDoesNotReadHoldsUpNothing(t *testing.T) {
	running := startServer(t, server.Config{SubscribeBytes: 1 << 20})
	c, writer := connect(t, running), connect(t, running)
	writer.run(`CREATE TABLE t (n INT); CREATE STREAMING QUERY wide AS SELECT n, repeat('x', 100000) AS filler FROM t`)
	s := c.subscribe("SUBSCRIBE wide WITH (progress)")
	s.hear("0||")
	// This is more than the buffers of a socket take.
	for round := range 4 {
		writer.run("INSERT INTO t SELECT generate_series(1, 80)")
		writer.expect("SELECT count(*) FROM wide", fmt.Sprint(80*(round+1)))
	}
	for {
		_, err := writer.try("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE wide AFTER " + s.checkpoint + "; CLOSE c")
		if err != nil {
			withCode(t, err, "72000")
			break
		}
	}
	if fault := s.end("72000"); !strings.Contains(fault.Message, "fell too far behind") {
		t.Fatal(fault.Message)
	}
	c.expect("SELECT count(*) FROM wide", "320")
}

func TestChangesAreLetGoAfterTheLastSubscriberHangsUp(t *testing.T) {
	running := startServer(t, server.Config{SubscribeRetention: time.Millisecond})
	writer := connect(t, running)
	writer.run("CREATE TABLE t (v TEXT); INSERT INTO t SELECT md5(n::text) FROM generate_series(1, 20000) AS n")
	for _, text := range []string{"SUBSCRIBE t", "DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t", "DECLARE c CURSOR WITH HOLD FOR TABLE t"} {
		c := connect(t, running)
		c.subscribe(text).rows.NextRow()
		c.PgConn().Conn().Close()
	}
	writer.run("DELETE FROM t")
	writer.await("SELECT bytes + pinned_bytes FROM millrace.tables WHERE name = 't'", "0")
}

func TestSubscribeRefusals(t *testing.T) {
	c := newClient(t)
	c.run(spendSchema + `; CREATE VIEW v AS SELECT 1; CREATE TABLE g (n INT) WITH (connector = 'datagen');
		CREATE TABLE copies (id BIGINT); CREATE STREAMING QUERY copier INTO copies AS SELECT id FROM orders`)
	for text, want := range map[string][2]string{
		"SUBSCRIBE spent":                              {"42P01", "spend"},
		"SUBSCRIBE copier":                             {"42P01", `table "copies"`},
		"SUBSCRIBE v":                                  {"42809", `view "v"`},
		"SUBSCRIBE g":                                  {"42809", `external table "g"`},
		"SUBSCRIBE millrace.queries":                   {"42809", "system table"},
		"SUBSCRIBE (SELECT 1)":                         {"0A000", "CREATE STREAMING QUERY"},
		"SUBSCRIBE orders AFTER 1":                     {"72000", "no longer retained"},
		"SUBSCRIBE orders AFTER 1000000":               {"22023", "has not been reached"},
		"SUBSCRIBE orders AFTER -1":                    {"22023", "negative"},
		"SUBSCRIBE orders AFTER NULL":                  {"22023", "null"},
		"SUBSCRIBE orders AFTER 'x'":                   {"22P02", "bigint"},
		"SUBSCRIBE orders AFTER 9 WITH (snapshot)":     {"22023", "snapshot"},
		"SUBSCRIBE orders WITH (progres)":              {"22023", "progress"},
		"SUBSCRIBE orders WITH (progress = 7)":         {"22023", "Boolean"},
		"COPY (SUBSCRIBE orders) TO STDOUT (FORMAT x)": {"22023", "format"},
		"FETCH c WITH (timeout = 'soon')":              {"22023", "timeout"},
	} {
		if fault := c.refuse(text, want[0]); !strings.Contains(fault.Message+fault.Detail+fault.Hint, want[1]) {
			t.Errorf("%s: %+v does not mention %q", text, fault, want[1])
		}
	}
}

func TestSubscribeLosesNoWriteOfItsOwnSession(t *testing.T) {
	running := startServer(t, server.Config{})
	c := connect(t, running)
	c.run("CREATE TABLE t (n INT)")
	subscribed := c.PgConn().Exec(t.Context(), "INSERT INTO t VALUES (1); SUBSCRIBE t")
	connect(t, running).await("TABLE t", "1")
	c.interrupt()
	withCode(t, subscribed.Close(), "57014")
	c.run("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t")
	c.expectChanges("FETCH ALL c", "1|1")
	c.refuse("BEGIN; INSERT INTO t VALUES (2); SUBSCRIBE t", "25001")
	c.refuse("ROLLBACK; BEGIN; CREATE TABLE u (n INT); DECLARE u CURSOR FOR SUBSCRIBE u", "25001")
	c.run("ROLLBACK; TRUNCATE t")
	c.expectChanges("FETCH ALL c", "-1|1")
}

func TestSubscriptionOutlivesTheWorkerOfItsQuery(t *testing.T) {
	jobManager := startJobManager(t, server.Config{})
	doomed, err := server.StartWorker(server.WorkerConfig{WorkerOptions: cluster.WorkerOptions{
		JobManagers: []string{jobManager.RPCAddr()}, ID: "doomed", Slots: 1, Memory: 600 << 20, Logger: slog.New(slog.DiscardHandler),
	}})
	if err != nil {
		t.Fatal(err)
	}
	if err := doomed.AwaitRegistration(t.Context()); err != nil {
		t.Fatal(err)
	}
	c, writer := connect(t, jobManager), connect(t, jobManager)
	writer.run(spendSchema + "; FLUSH")
	s := c.subscribe("SUBSCRIBE spend")
	s.hear("1|ada|20")
	writer.run("INSERT INTO orders VALUES (2, 'ada', 1)")
	if err := doomed.Close(); err != nil {
		t.Fatal(err)
	}
	addWorker(t, jobManager, "heir", 1)
	s.hear("-1|ada|20", "1|ada|21")
	writer.run("INSERT INTO orders VALUES (3, 'ada', 1)")
	s.hear("-1|ada|21", "1|ada|22")
	writer.expect("SELECT DISTINCT task_manager FROM millrace.subtasks", "heir")
}

func TestSubscriptionOfAReadOnlyUserEndsWithThatUser(t *testing.T) {
	running := startServer(t, server.Config{Superuser: rootLogin})
	root := logIn(t, running, "root:hunter2")
	root.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE USER bo PASSWORD 'b'; ALTER USER bo READ ONLY")
	bo := logIn(t, running, "bo:b")
	bo.run("BEGIN READ ONLY; DECLARE c CURSOR FOR TABLE t; FETCH c; CLOSE c; COMMIT")
	s := bo.subscribe("SUBSCRIBE t")
	s.hear("1|1")
	root.run("DROP USER bo; INSERT INTO t VALUES (2)")
	if s.rows.NextRow() {
		t.Fatal("a dropped user was sent a change")
	}
	s.end("28000")
}
