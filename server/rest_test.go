package server_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// request returns the status and the body of the response. headers are names and values in turn.
func request(t *testing.T, running *server.Server, method, path, body string, headers ...string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, "http://"+running.HTTPAddr()+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, strings.TrimSpace(string(text))
}

func TestPostSQL(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	for _, test := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"sql": "CREATE TABLE t (n int); SELECT 1 AS n, NULL::text AS x"}`, http.StatusOK, `"rows":[["1",null]]`},
		{`{"sql": "INSERT INTO t VALUES (1); CREATE TABLE t (n int)"}`, http.StatusConflict, `{"results":[{"tag":"INSERT 0 1"}],"error":`},
		{`{"sql": "COPY t FROM STDIN"}`, http.StatusBadRequest, "0A000"},
		{`{"query": "SELECT 1"}`, http.StatusBadRequest, `in the field \"sql\"`},
		{`SELECT 1`, http.StatusBadRequest, "cannot be read"},
	} {
		if status, body := request(t, running, http.MethodPost, "/sql", test.body); status != test.status || !strings.Contains(body, test.want) {
			t.Errorf("%s gave %d %s, want %d with %s", test.body, status, body, test.status, test.want)
		}
	}
}

func TestAPageOfAnotherOriginCannotUseTheAPI(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	const create = `{"sql": "CREATE TABLE t (n int)"}`
	for _, path := range []string{"/sql", "/jobs"} {
		for header, want := range map[[2]string]int{
			{"Origin", "http://pages.example"}: http.StatusForbidden,
			{"Origin", "null"}:                 http.StatusForbidden,
			{"Sec-Fetch-Site", "cross-site"}:   http.StatusForbidden,
			{"Sec-Fetch-Site", "same-site"}:    http.StatusForbidden,
			{"Host", "pages.example:8081"}:     http.StatusForbidden,
			{"Content-Type", "text/plain"}:     http.StatusUnsupportedMediaType,
		} {
			if status, body := request(t, running, http.MethodPost, path, create, header[:]...); status != want {
				t.Errorf("%s with %q gave %d %s, want %d", path, header, status, body, want)
			}
		}
	}
	if status, _ := request(t, running, http.MethodGet, "/catalog", "", "Host", "pages.example"); status != http.StatusForbidden {
		t.Errorf("the catalog under another name gave %d", status)
	}
	// It would be a conflict if any of those had got through.
	if status, body := request(t, running, http.MethodPost, "/sql", create, "Origin", "http://"+running.HTTPAddr()); status != http.StatusOK {
		t.Errorf("the server's own origin gave %d %s", status, body)
	}
}

func TestAPostedGraphMustBeAPlanOfItsDefinition(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, api := connect(t, running), rest.Client{Address: running.HTTPAddr()}
	c.run(`CREATE TABLE t (n bigint) WITH (connector = 'datagen', 'number-of-rows' = 10); CREATE TABLE gone (n int)`)
	plan := func(definition string) *jobgraph.Graph {
		catalog, err := api.Catalog(t.Context())
		parsed, _ := binder.Parse(definition)
		if err != nil {
			t.Fatal(err)
		}
		graph, err := catalog.Plan(parsed[0], "")
		if err != nil {
			t.Fatal(err)
		}
		return graph
	}
	refused := func(definition string, graph *jobgraph.Graph, code sql.Code) {
		t.Helper()
		if _, err := api.Submit(t.Context(), definition, "", graph); err == nil || sql.AsError(err).Code != code {
			t.Errorf("%s gave %v, want %s", definition, err, code)
		}
	}
	const count, overGone = `CREATE STREAMING QUERY q AS SELECT count(*) FROM t`, `CREATE STREAMING QUERY q AS SELECT * FROM gone`
	refused(count, plan(`CREATE STREAMING QUERY q AS SELECT sum(n) FROM t`), sql.InvalidObjectDefinition)
	refused(count, &jobgraph.Graph{Version: jobgraph.Version}, sql.InvalidObjectDefinition)
	refused(`DROP TABLE t`, plan(count), sql.InvalidObjectDefinition)
	stale := plan(overGone)
	c.run(`DROP TABLE gone; CREATE TABLE gone (n int)`)
	refused(overGone, stale, sql.UndefinedTable)

	graph := plan(count)
	graph.Sources()[0].Table.Options["number-of-rows"], graph.Tasks[0].Parallelism = "99", 5
	if _, err := api.Submit(t.Context(), count, "", graph); err != nil {
		t.Fatal(err)
	}
	c.expect(`FLUSH; SELECT count, parallelism FROM q, millrace.queries`, "10|5")
}

func TestTheCatalogShowsNoSecret(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	// CREATE TABLE would want a server to answer.
	jobs, err := cluster.Start(t.Context(), cluster.Options{DataDir: dataDir})
	if err != nil {
		t.Fatal(err)
	}
	_, err = jobs.CreateTable(t.Context(), &catalog.Table{Name: "t", Kind: catalog.External, Options: map[string]string{
		"connector": "postgres", "url": "postgres://ada:opensesame@127.0.0.1:1/shop", "password": "opensesame",
	}})
	if err := errors.Join(err, jobs.Close()); err != nil {
		t.Fatal(err)
	}
	_, body := request(t, startServer(t, server.Config{DataDir: dataDir}), http.MethodGet, "/catalog", "")
	if !strings.Contains(body, "postgres://ada:") || strings.Contains(body, "opensesame") {
		t.Errorf("the catalog is %s", body)
	}
}
