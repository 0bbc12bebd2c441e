package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const (
	fileLines = 600_000
	// The file has this many lines for each second of event time.
	linesPerSecond = 100
)

// A faultyFile is a JSON Lines file in which some lines cannot be parsed and some are late.
type faultyFile struct {
	text []byte
	// unparsable holds the bad lines. all and onTime count and sum the ids of the others.
	unparsable  []string
	all, onTime tally
}

type tally struct{ rows, sum int }

func (t *tally) add(id int) { t.rows, t.sum = t.rows+1, t.sum+id }

func newFaultyFile() *faultyFile {
	f := &faultyFile{}
	for id := range fileLines {
		at := time.Date(2020, 1, 1, 0, 0, id/linesPerSecond, 0, time.UTC)
		value := strconv.Itoa(id)
		switch {
		case id%997 == 1:
			value = `"#` + value + `"`
		case id%1009 == 2:
			at = at.AddDate(-1, 0, 0)
			f.all.add(id)
		default:
			f.all.add(id)
			f.onTime.add(id)
		}
		line := `{"id":` + value + `,"ts":"` + at.Format(time.DateTime) + `"}`
		if id%997 == 1 {
			f.unparsable = append(f.unparsable, line)
		}
		f.text = append(append(f.text, line...), '\n')
	}
	return f
}

// A query that is killed in the middle of a file goes on from its checkpoint: it counts each line once,
// and rejects each bad line once.
func TestKillInTheMiddleOfAFile(t *testing.T) {
	t.Parallel()
	file, path := newFaultyFile(), filepath.Join(t.TempDir(), "lines.jsonl")
	writeFile(t, path, file.text)
	for name, c := range map[string]struct {
		query string
		want  tally
	}{
		"in ranges": {"SELECT count(*) AS n, sum(id) AS total FROM lines GROUP BY id % 5000", file.all},
		"in windows": {`SELECT count(*) AS n, sum(id) AS total FROM TUMBLE(lines, ts, INTERVAL '1 minute')
			GROUP BY window_start, window_end, id % 50`, file.onTime},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVictim(t)
			v.rows(`CREATE TABLE lines (id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
				WITH (connector = 'file', format = 'json', path = '%s')`, path)
			// A query may finish before it is caught, so it takes an unknown number of them.
			wanted := 1 + *crashKills/6
			for tries, caught := 0, 0; caught < wanted; tries++ {
				if tries == 20*wanted {
					t.Fatalf("only %d kills in %d queries found the file partly read", caught, tries)
				}
				v.rows("CREATE STREAMING QUERY counted WITH (parallelism = 2, checkpoint_interval = '10 milliseconds') AS %s", c.query)
				caught += killUntilRead(v, c.want.rows)
				v.rows("FLUSH")
				v.expect("SELECT sum(n), sum(total) FROM counted", []string{fmt.Sprint(c.want.rows, c.want.sum)})
				v.expect("SELECT raw FROM millrace.rejected_rows WHERE reason = 'parse'", file.unparsable)
				late := file.all.rows - c.want.rows
				v.expect("SELECT count(*), count(DISTINCT raw) FROM millrace.rejected_rows WHERE reason <> 'parse'", []string{fmt.Sprint(late, late)})
				v.rows("DROP STREAMING QUERY counted")
			}
		})
	}
}

// killUntilRead kills the server each time the query has committed some more rows, until it has them all.
// It returns how many restarts found only part of them.
func killUntilRead(v *victim, total int) (caught int) {
	// The session that created the query would wait a moment for it to finish.
	v.conn.Close(v.t.Context())
	v.conn = v.connect()
	committed := func() int {
		rows, err := strconv.Atoi(v.rows("SELECT coalesce(sum(n), 0) FROM counted")[0])
		if err != nil {
			v.t.Fatal(err)
		}
		return rows
	}
	for seen := 0; ; {
		target, deadline := min(seen+1+v.rng.IntN(total/4), total), time.Now().Add(time.Minute)
		for seen = committed(); seen < target; seen = committed() {
			if time.Now().After(deadline) {
				v.t.Fatalf("the query stalled at %d of %d rows", seen, total)
			}
		}
		if seen >= total {
			return caught
		}
		v.kill()
		v.recover()
		restored := committed()
		if restored < seen {
			v.t.Fatalf("%d rows were visible before the kill, and %d after it", seen, restored)
		}
		if restored < total {
			caught++
		}
	}
}

// Whenever the server is killed, the files that can be seen are whole and repeat no row, and in the end they lack none.
func TestKillWhileWritingFiles(t *testing.T) {
	t.Parallel()
	v, in, out := newVictim(t), t.TempDir(), t.TempDir()
	v.rows(`CREATE TABLE lines (id INT) WITH (connector = 'file', format = 'json', path = '%s', follow = true, follow_interval = '1 millisecond');
		CREATE TABLE filed (id INT, part INT) PARTITIONED BY (part) WITH (connector = 'file', format = 'csv', path = '%s');
		CREATE STREAMING QUERY filing INTO filed WITH (parallelism = 2, checkpoint_interval = '5 milliseconds') AS SELECT id, id %% 20 FROM lines`, in, out)
	parts := func() []string {
		names, _ := filepath.Glob(filepath.Join(out, "part=*", "*"))
		return names
	}
	var all tally
	for round := range 3 + *crashKills/6 {
		var text []byte
		for range 1000 {
			text = fmt.Appendf(text, `{"id":%d}`+"\n", all.rows)
			all.add(all.rows)
		}
		before := len(parts())
		writeFile(t, filepath.Join(in, fmt.Sprint(round, ".json")), text)
		// The first file of a commit is the sign to strike, while the others are being moved.
		for deadline := time.Now().Add(time.Minute); len(parts()) == before; {
			if time.Now().After(deadline) {
				t.Fatal("no file has appeared")
			}
		}
		v.kill()
		v.recover()
		v.expect("SELECT id FROM filed GROUP BY id HAVING count(*) > 1 OR min(part) <> id % 20", nil)
	}
	v.expect("FLUSH; SELECT count(*), sum(id) FROM filed", []string{fmt.Sprint(all.rows, all.sum)})
}
