package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func appendTo(t *testing.T, path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := f.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

// Followed files go through Nexmark's q10 into partitioned ones, which a second query follows in turn.
func TestFollowedFilesIntoPartitionedFiles(t *testing.T) {
	for format, parallelism := range map[string]int{"csv": 1, "json": 2, "parquet": 3} {
		t.Run(format, func(t *testing.T) {
			running, in, out := startRestartable(t, variant{batchRows: 2, parallelism: parallelism}), t.TempDir(), filepath.Join(t.TempDir(), "bids")
			c := connect(t, running.running)
			c.run(fmt.Sprintf(`
				CREATE TABLE bid (auction bigint, price numeric(9,2), ts timestamp) WITH (connector = 'file', path = '%s/*.csv', follow = true);
				CREATE TABLE filed (auction bigint, price numeric(9,2), ts timestamp, dt text, hm text) PARTITIONED BY (dt, hm)
					WITH (connector = 'file', path = '%s', format = '%s', compression = 'zstd', follow = true);
				CREATE STREAMING QUERY q10 INTO filed AS SELECT auction, price, ts, to_char(ts, 'YYYY-MM-DD'), to_char(ts, 'HH24:MI') FROM bid;
				CREATE STREAMING QUERY totals AS SELECT hm, count(*), sum(price) FROM filed GROUP BY hm`, in, out, format))
			totals := func(want string) {
				t.Helper()
				c.expect("FLUSH q10; FLUSH totals; SELECT * FROM totals ORDER BY hm", want)
				c.expect("SELECT hm, count(*), sum(price) FROM filed GROUP BY hm ORDER BY hm", want)
			}
			totals("")
			const header = "auction,price,ts\n"
			a, b := filepath.Join(in, "a.csv"), filepath.Join(in, "b.csv")
			appendTo(t, a, header+"1,1,2026-03-04 10:00:01\n2,free,2026-03-04 10:00:02\n3,2")
			appendTo(t, b, header+"4,4,2026-03-04 10:01:00\n")
			totals("10:00|1|1.00, 10:01|1|4.00")

			appendTo(t, a, "0,2026-03-04 10:00:03\n")
			if err := os.Rename(a, a+".1"); err != nil {
				t.Fatal(err)
			}
			appendTo(t, a, header+"5,8,2026-03-04 10:01:01\n6,16,\n")
			if err := running.Restart(); err != nil {
				t.Fatal(err)
			}
			c = connect(t, running.running)
			totals("10:00|2|21.00, 10:01|2|12.00, NULL|1|16.00")
			c.expect("SELECT position, reason, raw FROM millrace.rejected_rows", "41|parse|2,free,2026-03-04 10:00:02")
			if files, _ := filepath.Glob(filepath.Join(out, "dt=2026-03-04", "hm=10%3A00", "part-*."+format+"*")); len(files) != 2 {
				t.Errorf("the first minute has the files %q", files)
			}
			c.refuse("CREATE STREAMING QUERY changing INTO filed AS SELECT count(*), 1, min(ts), 'a', 'b' FROM bid", "0A000")

			if err := os.Truncate(b, 0); err != nil {
				t.Fatal(err)
			}
			c.await("SELECT state, error LIKE '%truncated%' FROM millrace.queries WHERE name = 'q10'", "FAILED|t")
			c.run("DROP STREAMING QUERY q10")
			if logs, _ := filepath.Glob(filepath.Join(out, "_millrace", "*", "*")); len(logs) > 0 {
				t.Errorf("DROP leaves %q", logs)
			}
		})
	}
}

func TestWindowsOverFollowedFiles(t *testing.T) {
	c, in := newParallelClient(t), t.TempDir()
	add := func(name, clock string) { appendTo(t, filepath.Join(in, name), `{"ts":"2026-03-04T`+clock+`Z"}`+"\n") }
	add("a.json", "10:00:01")
	add("b.json", "10:00:02")
	c.run(`CREATE TABLE clicks (ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = '` + in + `', follow = true, idle_timeout = '1 hour');
		CREATE STREAMING QUERY views AS SELECT window_start, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end`)
	add("a.json", "10:05:00")
	c.expect("FLUSH; SELECT * FROM views", "")
	add("b.json", "10:00:03")
	add("b.json", "10:01:00")
	c.expect("FLUSH; SELECT * FROM views", "2026-03-04 10:00:00|3")
}
