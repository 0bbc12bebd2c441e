package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestFirstFiveMinutes(t *testing.T) {
	t.Chdir("..")
	c := newClient(t)
	c.expect(`CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT, amount NUMERIC(10,2))`, "CREATE TABLE")
	c.expect(`CREATE STREAMING QUERY spend AS SELECT customer, sum(amount) AS total FROM orders GROUP BY customer`, "CREATE STREAMING QUERY")
	c.expect(`INSERT INTO orders VALUES (1, 'ada', 20), (2, 'ada', 22.5)`, "INSERT 0 2")
	c.expect(`SELECT * FROM spend`, "ada|42.50")
	c.noticed()

	c.run(`CREATE TABLE clicks (page TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
		  WITH (connector = 'file', path = 'testdata/clicks', format = 'json');
		CREATE STREAMING QUERY views WITH (parallelism = 2) AS
		  SELECT window_start, page, count(*) AS n
		  FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
		  GROUP BY window_start, window_end, page`)
	c.expect(`FLUSH`, "FLUSH")
	c.expect(`SELECT sum(n) FROM views`, "44")
	c.expect(`SELECT * FROM views ORDER BY 1, 2`, c.run(`SELECT date_trunc('minute', ts), page, count(*) FROM clicks GROUP BY 1, 2 ORDER BY 1, 2`))
	c.noticed(`"views" has finished`)
}

func TestStartNamesTheFlagToChange(t *testing.T) {
	running := startServer(t, server.Config{})
	for want, change := range map[string]func(*server.Config){
		"another address with --listen": func(c *server.Config) { c.Listen = running.Addr() },
		"another address with --http":   func(c *server.Config) { c.HTTP = running.HTTPAddr() },
		"--listen takes HOST:PORT":      func(c *server.Config) { c.Listen = "5433" },
		"--listen 0.0.0.0:0 is open":    func(c *server.Config) { c.Listen = "0.0.0.0:0" },
		"add --insecure":                func(c *server.Config) { c.HTTP = ":0" },
		"--data-dir":                    func(c *server.Config) { c.DataDir = "" },
	} {
		config := onFreePorts(t, server.Config{})
		change(&config)
		refused, err := server.Start(config)
		if err == nil {
			refused.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestHTTP(t *testing.T) {
	running := startServer(t, server.Config{})
	for path, want := range map[string]string{"/healthz": "ok", "/": "<title>millrace</title>", "/other": "404"} {
		response, err := http.Get("http://" + running.HTTPAddr() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s gives %q, %v; want %q", path, body, err, want)
		}
	}
}

func TestAMaterializedViewHasItsOwnTagsAndIsCounted(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int); INSERT INTO t VALUES (1), (1), (2), (3), (3)`)
	c.expect(`CREATE MATERIALIZED VIEW m AS SELECT a, count(*) FROM t GROUP BY a`, "CREATE MATERIALIZED VIEW")
	c.expect(`SELECT name, rows FROM millrace.tables`, "m|3, t|5")
	c.expect(`DELETE FROM t WHERE a = 1; UPDATE t SET a = 4; SELECT name, rows FROM millrace.tables`, "m|1, t|3")
	c.expect(`DROP MATERIALIZED VIEW m`, "DROP MATERIALIZED VIEW")
}
