package server_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/server"
)

var soakFor = flag.Duration("soak", 0, "how long TestDiskUseStaysLevel goes on after its first weeks")

// The days of the soak lie in the past. To shorten the retention by a day is then the same as to let a day go by.
const (
	soakFirstDay = 20000
	soakTables   = `
	CREATE TABLE events (account int, tag text, ts timestamp, WATERMARK FOR ts AS ts);
	CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text);
	CREATE TABLE minutes (minute timestamp, n bigint, WATERMARK FOR minute AS minute);
	CREATE STREAMING QUERY by_minute INTO minutes AS
		SELECT window_start, count(DISTINCT tag) FROM TUMBLE(events, ts, INTERVAL '1 minute') GROUP BY window_start, window_end;
	CREATE STREAMING QUERY expired WITH (retention = '1 day') AS SELECT * FROM events;
	CREATE TABLE outside WITH (connector = 'file', path = '%s', format = 'csv');
	CREATE STREAMING QUERY export INTO outside AS SELECT tag FROM events WHERE account < 200;
	CREATE STREAMING QUERY totals WITH (parallelism = 2) AS SELECT account, count(*) AS n FROM expired GROUP BY account;
	CREATE STREAMING QUERY ratios AS SELECT id, note, n / balance AS ratio FROM accounts JOIN totals ON id = account`
	soakDay = `
	ALTER TABLE events SET (retention = '%[2]d days');
	ALTER TABLE minutes SET (retention = '%[2]d days');
	INSERT INTO events SELECT n %% 500, md5(n::text), current_date - %[1]d + n * INTERVAL '1 minute' FROM generate_series(0, 1439) AS n;
	INSERT INTO accounts SELECT n, (n + %[1]d) %% 5, md5((n + %[1]d)::text) FROM generate_series(0, 499) AS n
		ON CONFLICT (id) DO UPDATE SET balance = excluded.balance, note = excluded.note;
	UPDATE accounts SET note = 'alone' WHERE id = 7;
	FLUSH`
	soakWeekEnd = `
	ALTER STREAMING QUERY ratios PAUSE;
	CREATE TABLE passing (tag text);
	INSERT INTO passing SELECT tag FROM events;
	CREATE STREAMING QUERY finished AS SELECT tag, count(*) FROM passing GROUP BY tag;
	FLUSH;
	CREATE STREAMING QUERY interrupted AS SELECT DISTINCT tag FROM passing;
	UPDATE accounts SET note = 'behind a paused query';
	DROP TABLE passing CASCADE;
	ALTER STREAMING QUERY ratios RESUME`
)

// A diskUse is the bytes of objects, the number of files, and the bytes of the metadata.
type diskUse [3]int64

func measureDisk(t *testing.T, dataDir string) (use diskUse) {
	files, err := filepath.Glob(filepath.Join(dataDir, "objects", "*"))
	metadata, statErr := os.Stat(filepath.Join(dataDir, "meta.db"))
	if err != nil || statErr != nil {
		t.Fatal(err, statErr)
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // It may just have been collected.
			use[0], use[1] = use[0]+info.Size(), use[1]+1
		}
	}
	use[2] = metadata.Size()
	return use
}

// Compaction makes a saw of disk use, so each week's lowest is held against the highest of the second week.
func TestDiskUseStaysLevel(t *testing.T) {
	t.Parallel()
	const leastWeeks = 7
	dataDir := t.TempDir()
	c := connect(t, startServer(t, server.Config{DataDir: dataDir, Parallelism: 1}))
	c.run(fmt.Sprintf(soakTables, t.TempDir()))
	var level diskUse
	days := 0
	for week, end := 1, time.Now().Add(*soakFor); week <= leastWeeks || time.Now().Before(end) && days < soakFirstDay-14; week++ {
		var uses [len(level)][]int64
		for range 7 {
			age := soakFirstDay - days
			c.run(fmt.Sprintf(soakDay, age, age+2))
			days++
			for i, use := range measureDisk(t, dataDir) {
				uses[i] = append(uses[i], use)
			}
		}
		c.run(soakWeekEnd)
		// The metadata file grows by doubling, and keeps the size of its fullest moment.
		limits := diskUse{level[0] * 3 / 2, level[1] * 3 / 2, level[2] * 4}
		for i, what := range []string{"bytes of objects", "objects", "bytes of metadata"} {
			if week == 2 {
				level[i] = slices.Max(uses[i])
			} else if lowest := slices.Min(uses[i]); week > 2 && lowest > limits[i] {
				t.Fatalf("week %d has %d %s or more, but the second had %d at most", week, lowest, what, level[i])
			}
		}
		if week <= leastWeeks || week%13 == 0 {
			t.Logf("week %d: bytes of objects %v, objects %v, bytes of metadata %d", week, uses[0], uses[1], slices.Max(uses[2]))
		}
	}
	t.Logf("%d days", days)
	c.expect(`FLUSH; SELECT sum(n) FROM totals`, fmt.Sprint(1440*days))
	c.expect(`SELECT count(*) FROM ratios`, "400")
	c.expect(`SELECT count(*) FROM millrace.rejected_rows`, "100")
	c.await(`SELECT count(*) BETWEEN 1440 AND 3 * 1440 FROM events`, "t")
	c.await(`SELECT sum(pinned_bytes) FROM millrace.tables`, "0")
}
