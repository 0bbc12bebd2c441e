package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/sql/binder"
)

const sharesScript = `CREATE TABLE orders (customer text, amount int);
	CREATE STREAMING QUERY shares WITH (parallelism = 2) AS SELECT customer, sum(100 / amount) AS total FROM orders GROUP BY customer;
	INSERT INTO orders VALUES ('ada', 50), ('ada', 25), ('bo', 10), ('cy', 0); FLUSH`

func TestEveryRouteAnswersAsDescribed(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Slots: 4})
	c, api := connect(t, running), checkAPI(t, running)
	api.get("/jobs/overview").has("jobs", "[]")
	c.run(sharesScript)

	id := api.get("/jobs").has("jobs.*.status", "[RUNNING]").at("jobs.0.id")
	api.get("/config").has("user", "millrace", "read-only", "false", "sql-address", running.Addr())
	api.get("/overview").has("taskmanagers", "1", "slots-total", "4", "slots-available", "2", "jobs-running", "1", "jobs-paused", "0")
	api.get("/taskmanagers").has("taskmanagers.0.freeSlots", "2", "taskmanagers.0.allocatedSlots.*.jobId", fmt.Sprint([]string{id, id}),
		"taskmanagers.0.allocatedSlots.*.subtasks.*.vertex", "[[1 2] [1 2]]", "taskmanagers.0.allocatedSlots.*.subtasks.*.subtask", "[[0 0] [1 1]]")
	api.get("/jobs/overview").has("jobs.0.jid", id, "jobs.0.metrics.read-records", "4", "jobs.0.metrics.rejected-records", "1")
	api.get("/jobs/{id="+id+"}").has("name", "shares", "inputs", "[orders]", "output", "shares", "subscribable", "true",
		"vertices.*.parallelism", "[2 2]", "vertices.*.subtasks.*.slot", "[[0 1] [0 1]]",
		"vertices.0.metrics.read-records", "4", "vertices.1.metrics.write-records", "2", "vertices.0.operators.1.write-records", "3")
	api.get("/jobs/{id=shares}/plan").has("plan.nodes.*.operators.*.name", "[[Source(orders) Calc PartialAggregate] [FinalAggregate Calc Sink]]",
		"plan.nodes.1.inputs.0.id", "1", "plan.nodes.1.inputs.0.ship_strategy", "HASH", "plan.nodes.1.inputs.0.label", "keyBy(customer)")
	api.get("/jobs/{id=shares}/diagnosis").has("findings.*.kind", "[rejected]")
	api.get("/jobs/{id=shares}/checkpoints").has("latest.completed.id", c.run(`SELECT max(id) FROM millrace.checkpoints`))
	api.get("/jobs/{id=shares}/exceptions").has("exceptionHistory.entries", "[]", "exceptionHistory.truncated", "false")
	c.run(`INSERT INTO orders VALUES ('di', 0); FLUSH`)
	if raw := api.get("/jobs/{id=shares}/rejected-rows?limit=1").has("total", "2", "rows.*.reason", "[expression]").at("rows.0.raw"); !strings.Contains(raw, "di") {
		t.Errorf("the newest rejected row is %s", raw)
	}

	api.post("/jobs/{id=shares}/pause", "{}", http.StatusOK)
	api.get("/jobs/{id=shares}").has("state", "PAUSED", "metrics.read-rate", "<nil>", "vertices.*.subtasks", "[[] []]")
	api.post("/jobs/{id=shares}/rescale", `{"parallelism": 3}`, http.StatusOK)
	api.post("/jobs/{id=shares}/resume", "{}", http.StatusOK)
	api.await("/jobs/{id=shares}", "vertices.1.subtasks.*.subtask", "[0 1 2]").has("jid", id)

	target, _ := json.Marshal(map[string]string{"target-directory": filepath.Join(t.TempDir(), "it's")})
	trigger := api.post("/jobs/{id=shares}/savepoints", string(target), http.StatusAccepted).at("request-id")
	location := api.await("/jobs/{id=shares}/savepoints/{request="+trigger+"}", "status.id", "COMPLETED").at("operation.location")
	c.expect(`CREATE STREAMING QUERY again WITH (from_savepoint = '`+strings.ReplaceAll(location, "'", "''")+`')
		AS SELECT customer, sum(100 / amount) AS total FROM orders GROUP BY customer; SELECT * FROM again ORDER BY 1`, "ada|6, bo|10")

	api.post("/jobs", jobRequestFor(t, running, `CREATE STREAMING QUERY posted AS SELECT 1`), http.StatusOK)
	api.post("/sql", `{"sql": "SELECT 1, NULL; DROP TABLE IF EXISTS nothing"}`, http.StatusOK).has("results.0.rows", "[[1 <nil>]]")
	api.call("POST /sql/stream", `{"sql": "SELECT 1, NULL; DROP TABLE IF EXISTS nothing; SELECT 1 / 0"}`, http.StatusOK)
	for _, path := range []string{"/catalog", "/metrics", "/openapi.yaml", "/healthz", "/readyz"} {
		api.call("GET "+path, "", http.StatusOK)
	}
	for route := range api.operations {
		if !api.succeeded[route] {
			t.Errorf("%s has not been tried", route)
		}
	}
}

func jobRequestFor(t *testing.T, running *server.Server, definition string) string {
	catalog, err := rest.Client{Address: running.HTTPAddr(), User: rootLogin.User, Password: rootLogin.Password.Text}.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	parsed, _ := binder.Parse(definition)
	graph, err := catalog.Plan(parsed[0], "UTC")
	if err != nil {
		t.Fatal(err)
	}
	body, _ := json.Marshal(map[string]any{"definition": definition, "job_graph": graph})
	return string(body)
}

func TestBadRequestsAboutJobsNameTheirFault(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, api := connect(t, running), checkAPI(t, running)
	c.run(sharesScript)
	for _, test := range []struct {
		route, body string
		status      int
		want        string
	}{
		{"GET /jobs/{id=orders}", "", http.StatusNotFound, "no streaming query has the id or name"},
		{"POST /jobs/{id=nope}/pause", "", http.StatusNotFound, "42P01"},
		{"GET /jobs/{id=shares}/savepoints/{request=nope}", "", http.StatusNotFound, "no savepoint request"},
		{"GET /jobs/{id=shares}/rejected-rows?limit=1001", "", http.StatusBadRequest, "from 1 to 1000"},
		{"POST /jobs/{id=shares}/rescale", `{}`, http.StatusBadRequest, `in the field \"parallelism\"`},
		{"POST /jobs/{id=shares}/rescale", `{"parallelism": -1}`, http.StatusBadRequest, "256"},
		{"POST /jobs/{id=shares}/rescale", `{"parallelism": "2"}`, http.StatusBadRequest, "cannot be read"},
		{"POST /jobs/{id=shares}/savepoints", `{"cancel-job": true}`, http.StatusBadRequest, "0A000"},
		{"POST /sql/stream", `{"sql": "SELEKT"}`, http.StatusBadRequest, "42601"},
	} {
		if body := api.call(test.route, test.body, test.status); !strings.Contains(body, test.want) {
			t.Errorf("%s %s gave %s, want %s", test.route, test.body, body, test.want)
		}
	}
	trigger := api.post("/jobs/{id=shares}/savepoints", `{"target-directory": "ftp://nowhere"}`, http.StatusAccepted).at("request-id")
	if done := api.await("/jobs/{id=shares}/savepoints/{request="+trigger+"}", "status.id", "COMPLETED"); !strings.Contains(done.at("operation.failure-cause"), "s3://") {
		t.Errorf("a savepoint to no place gave %s", done.text)
	}
}

func TestAJobOfAnyNameCanBeReached(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, api := connect(t, running), checkAPI(t, running)
	const odd = `a/"b' \; --`
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY overview AS TABLE t;
		CREATE STREAMING QUERY "a/""b' \; --" AS SELECT 1 / n FROM t; INSERT INTO t VALUES (0); FLUSH`)
	api.get("/jobs/{id="+api.get("/jobs").at("jobs.1.id")+"}").has("name", "overview")
	api.get("/jobs/{id="+url.PathEscape(odd)+"}/rejected-rows").has("rows.*.reason", "[expression]")
	api.post("/jobs/{id="+url.PathEscape(odd)+"}/pause", "{}", http.StatusOK)
	api.get("/jobs/overview").has("jobs.0.name", odd, "jobs.*.state", "[PAUSED RUNNING]")
	expectMetrics(t, api, `millrace_query_state{query="a/\"b' \\; --",state="PAUSED"} 1`)
}

func TestExceptionsOutlastAResume(t *testing.T) {
	t.Parallel()
	config := server.Config{DataDir: t.TempDir()}
	running := startServer(t, config)
	c, api := connect(t, running), checkAPI(t, running)
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 1 / n FROM t; INSERT INTO t VALUES (0)`)
	const exceptions, codes = "/jobs/{id=q}/exceptions", "exceptionHistory.entries.*.exceptionName"
	api.await(exceptions, codes, "[22012]")
	api.post("/jobs/{id=q}/resume", "{}", http.StatusOK)
	api.await(exceptions, codes, "[22012 22012]").has("exceptionHistory.truncated", "false")
	api.get("/jobs/{id=q}").has("state", "FAILED", "error.code", "22012")
	expectMetrics(t, api, `millrace_query_problem{kind="failed",query="q"} 1`)
	if err := running.Close(); err != nil {
		t.Fatal(err)
	}
	checkAPI(t, startServer(t, config)).get(exceptions).has(codes, "[22012]", "exceptionHistory.entries.0.timestamp", "<nil>")
}

func TestOnlyUsersSeeAndOnlyWritersAct(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Superuser: rootLogin})
	root, api := logIn(t, running, "root:hunter2"), checkAPI(t, running)
	root.run(`CREATE USER bo READ ONLY PASSWORD 'b'`)
	root.run(sharesScript)
	reader := api.as("bo:b")
	reader.get("/config").has("user", "bo", "read-only", "true")
	// One body that every route can take.
	body := `{"parallelism": 1, "sql": "ALTER STREAMING QUERY shares PAUSE", ` + jobRequestFor(t, running, `CREATE STREAMING QUERY q AS SELECT 1`)[1:]
	for pattern, operation := range api.operations {
		if operation.Security != nil { // A probe.
			continue
		}
		route := strings.NewReplacer("{id}", "{id=shares}", "{request}", "{request=none}").Replace(pattern)
		api.call(route, body, http.StatusUnauthorized)
		method, path, _ := strings.Cut(strings.NewReplacer("{id}", "shares", "{request}", "none").Replace(pattern), " ")
		if method == http.MethodGet {
			if status, text := reader.try(route, ""); status != http.StatusOK && !strings.Contains(pattern, "{request}") {
				t.Errorf("%s gave a reader %d %s", route, status, text)
			}
			continue
		}
		const asBo, asRoot = "Basic Ym86Yg==", "Basic cm9vdDpodW50ZXIy"
		if _, text := request(t, running, method, path, body, "Authorization", asBo); !strings.Contains(text, "is read-only") {
			t.Errorf("%s gave a reader %s", route, text)
		}
		for header, want := range map[string]int{"Origin": http.StatusForbidden, "Content-Type": http.StatusUnsupportedMediaType} {
			if status, text := request(t, running, method, path, body, "Authorization", asRoot, header, "null"); status != want {
				t.Errorf("%s with another %s gave %d %s", route, header, status, text)
			}
		}
	}
	root.expect(`SELECT name, state, parallelism FROM millrace.queries`, "shares|RUNNING|2")
}

func TestNoRouteShowsASecret(t *testing.T) {
	t.Parallel()
	const secret = "opensesame"
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "out"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ada", secret))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	running := startServer(t, server.Config{})
	c, api := connect(t, running), checkAPI(t, running)
	c.run(strings.NewReplacer("BROKER", broker.ListenAddrs()[0], "SECRET", secret).Replace(`
		CREATE TABLE input (n int) WITH (connector = 'kafka', brokers = 'BROKER', topic = 'in', user = 'ada', password = 'SECRET');
		CREATE TABLE output (n int) WITH (connector = 'kafka', brokers = 'BROKER', topic = 'out', 'properties.security.protocol' = 'SASL_PLAINTEXT',
			'properties.sasl.jaas.config' = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="ada" password="SECRET";');
		CREATE STREAMING QUERY q INTO output WITH (on_error = 'fail') AS SELECT 1 / n FROM input; FLUSH`))
	look := func() {
		t.Helper()
		api.get("/jobs/{id=q}").has("inputs", "[input]", "output", "output", "subscribable", "false")
		const show = `{"sql": "SHOW CREATE TABLE input; SHOW CREATE TABLE output; EXPLAIN STREAMING QUERY q; TABLE millrace.tables; TABLE millrace.queries"}`
		shown := api.call("POST /sql", show, http.StatusOK) + api.call("POST /sql/stream", show, http.StatusOK)
		for pattern := range api.operations {
			if strings.HasPrefix(pattern, http.MethodGet) && !strings.Contains(pattern, "{request}") {
				shown += api.call(strings.Replace(pattern, "{id}", "{id=q}", 1), "", http.StatusOK)
			}
		}
		if at := strings.Index(shown, secret); at >= 0 {
			t.Errorf("the secret shows after %s", shown[max(0, at-300):at])
		}
	}
	look()
	c.run(`CREATE STREAMING QUERY zero INTO input AS SELECT 0`)
	api.await("/jobs/{id=q}/exceptions", "exceptionHistory.entries.0.exceptionName", "22012")
	refusal := api.post("/sql", `{"sql": "ALTER TABLE input SET (password = '`+secret+`2')"}`, http.StatusBadRequest).has("error.code", "08001")
	if strings.Contains(refusal.text, secret) {
		t.Errorf("a wrong password gave %s", refusal.text)
	}
	look()
}

func TestAStreamFollowsATable(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, api := connect(t, running), checkAPI(t, running)
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY total AS SELECT sum(n) FROM t; INSERT INTO t VALUES (1)`)
	next, _ := api.stream(`SET application_name = 'console'; SUBSCRIBE total`)
	expect := func(pairs ...string) {
		t.Helper()
		event, more := next()
		if !more {
			t.Fatalf("the stream ended before %q", pairs)
		}
		event.has(pairs...)
	}
	expect("tag", "SET")
	expect("columns.*.name", "[checkpoint diff sum]")
	expect("notice.code", "00000")
	expect("rows.*.1", "[1]", "rows.*.2", "[1]")
	c.run(`INSERT INTO t VALUES (2); FLUSH`)
	expect("rows.*.1", "[-1 1]", "rows.*.2", "[1 3]")
	c.run(`DROP STREAMING QUERY total`)
	expect("error.code", "42P01")
	if event, more := next(); more {
		t.Errorf("%s came after the error", event.text)
	}
}

func TestStreamsLeaveRoomAndEndWithTheirClients(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, api := connect(t, running), checkAPI(t, running)
	c.run(`CREATE TABLE t (n int)`)
	var hangUp func() error
	for range 50 {
		_, hangUp = api.stream(`SUBSCRIBE t`)
	}
	const one = `{"sql": "SELECT 1"}`
	api.post("/sql/stream", one, http.StatusServiceUnavailable).has("error.code", "53300")
	api.post("/sql", one, http.StatusOK)
	_ = hangUp()
	for status := 0; status != http.StatusOK; {
		status, _ = api.try("POST /sql/stream", one)
	}
}

func expectMetrics(t *testing.T, api checkedAPI, samples ...string) string {
	t.Helper()
	text := api.call("GET /metrics", "", http.StatusOK) + "\n"
	for _, sample := range samples {
		if !strings.Contains(text, "\n"+sample+"\n") {
			t.Errorf("%s is not among\n%s", sample, regexp.MustCompile(`(?m)^(#|go_|process_).*\n`).ReplaceAllString(text, ""))
		}
	}
	return text
}

func TestMetricsAreTrueAndAsDocumented(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Slots: 3})
	c, api, folder := connect(t, running), checkAPI(t, running), t.TempDir()
	hourAgo := time.Now().UTC().Add(-time.Hour).Format(time.DateTime)
	if err := os.WriteFile(filepath.Join(folder, "a.json"), []byte(strings.Repeat(`{"ts": "`+hourAgo+`"}`+"\n", 3)+"{\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.run(`CREATE TABLE clicks (ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = '` + folder + `', format = 'json', follow = true);
		CREATE STREAMING QUERY q AS SELECT count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end;
		CREATE TABLE made (n int) WITH (connector = 'datagen');
		CREATE STREAMING QUERY other AS SELECT n, count(*) FROM made GROUP BY n; FLUSH`)
	text := expectMetrics(t, api, `millrace_slots 3`, `millrace_free_slots 1`, `millrace_query_state{query="q",state="RUNNING"} 1`,
		`millrace_query_state{query="q",state="FAILED"} 0`, `millrace_query_restarts_total{query="q"} 0`,
		`millrace_query_rows_read_total{query="q"} 3`, `millrace_query_rows_written_total{query="q"} 0`,
		`millrace_query_rejected_rows{query="q"} 1`, `millrace_query_open_windows{query="q"} 1`,
		`millrace_source_lag_bytes{query="q",table="clicks",task="1"} 0`,
		`millrace_operator_rows_out_total{name="Source(clicks)",operator="1",query="q",task="1"} 3`)
	for name, within := range map[string][2]float64{
		`query_watermark_lag_seconds{query="q"}`:  {3600, 7200},
		`checkpoint_timestamp_seconds{query="q"}`: {float64(time.Now().Unix() - 3600), float64(time.Now().Unix() + 1)},
		`checkpoint_bytes{query="q"}`:             {0, 1 << 20},
	} {
		_, after, _ := strings.Cut(text, "\nmillrace_"+name+" ")
		if value, err := strconv.ParseFloat(after[:max(0, strings.IndexByte(after, '\n'))], 64); err != nil || value < within[0] || value > within[1] {
			t.Errorf("%s is %v (%v), want it within %v", name, value, err, within)
		}
	}
	manual, err := os.ReadFile("../docs/http.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`# TYPE millrace_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("docs/http.md lacks %s", match[1])
		}
	}
	c.run(`DROP STREAMING QUERY q`)
	if text := expectMetrics(t, api); strings.Contains(text, `query="q"`) {
		t.Errorf("a dropped query is in\n%s", text)
	}
}
