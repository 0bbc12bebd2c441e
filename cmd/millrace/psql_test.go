//go:build integration

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

const firstFiveMinutes = `
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT, amount NUMERIC(10,2));
CREATE STREAMING QUERY spend AS SELECT customer, sum(amount) AS total FROM orders GROUP BY customer;
INSERT INTO orders VALUES (1, 'ada', 20), (2, 'ada', 22.5);
SELECT * FROM spend;                      -- ada | 42.50, with no wait

CREATE TABLE clicks (page TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (connector = 'file', path = 'testdata/clicks', format = 'json');
CREATE STREAMING QUERY views WITH (parallelism = 2) AS
  SELECT window_start, page, count(*) AS n
  FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
  GROUP BY window_start, window_end, page;
`

func TestFirstFiveMinutesInPsql(t *testing.T) {
	t.Chdir("../..")
	server, err := child.Start(t.Context(), t.TempDir(), "--demo")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Kill()
	url, err := server.URL()
	if err != nil {
		t.Fatal(err)
	}
	psql := func(script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", url)
		cmd.Stdin, cmd.Stderr = strings.NewReader(script), os.Stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("psql: %v\n%s", err, script)
		}
		return string(out)
	}

	if got := psql(firstFiveMinutes); got != "ada|42.50\n" {
		t.Errorf("spend holds %q", got)
	}
	got := psql("FLUSH views; SELECT * FROM views ORDER BY 1, 2;")
	if want := psql("SELECT date_trunc('minute', ts), page, count(*) FROM clicks GROUP BY 1, 2 ORDER BY 1, 2;"); got != want || got == "" {
		t.Errorf("views holds\n%swant\n%s", got, want)
	}
	if got := psql("COPY orders FROM STDIN;\n3\tbo\t1\n\\.\nSELECT * FROM spend ORDER BY 1;"); got != "ada|42.50\nbo|1.00\n" {
		t.Errorf("after COPY, spend holds %q", got)
	}
	if got := psql("SELECT count(*) FROM millrace.queries WHERE name NOT IN ('spend', 'views') AND state = 'RUNNING';"); got != "2\n" {
		t.Errorf("the demo runs %q queries, want 2", got)
	}
}
