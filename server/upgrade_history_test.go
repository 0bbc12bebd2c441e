package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/server"
)

// A clickTopic is the table clicks, over a broker in this process.
type clickTopic struct {
	*client
	kafka  *kgo.Client
	broker string
}

func newClickTopic(t *testing.T, running *server.Server) *clickTopic {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "clicks"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	k := &clickTopic{client: connect(t, running), broker: brokers.ListenAddrs()[0]}
	if k.kafka, err = kgo.NewClient(kgo.SeedBrokers(k.broker), kgo.DefaultProduceTopic("clicks")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.kafka.Close)
	return k
}

func (k *clickTopic) define(columns, options string) {
	k.run(fmt.Sprintf(`CREATE OR REPLACE TABLE clicks %s WITH (connector = 'kafka', brokers = '%s', topic = 'clicks', format = 'json' %s)`, columns, k.broker, options))
}

// click sends a record whose time is so many minutes and seconds past ten.
func (k *clickTopic) click(page string, n int, at string) {
	record := kgo.StringRecord(fmt.Sprintf(`{"page": %q, "n": %d, "ts": "2026-01-01 10:%s"}`, page, n, at))
	if err := k.kafka.ProduceSync(k.t.Context(), record).FirstErr(); err != nil {
		k.t.Fatal(err)
	}
}

func (k *clickTopic) expireBefore(offset int64) {
	k.run(`FLUSH`)
	var cut kadm.Offsets
	cut.AddOffset("clicks", 0, offset, -1)
	if _, err := kadm.NewClient(k.kafka).DeleteRecords(k.t.Context(), cut); err != nil {
		k.t.Fatal(err)
	}
}

func windows(results string) string {
	return `AS SELECT window_end, ` + results + perMinute + `GROUP BY window_end`
}

const (
	keepHistory = `WITH (upgrade = 'keep_history') `
	showWindows = `FLUSH; SELECT string_agg(substr(q::text, 17), ' ' ORDER BY window_end) FROM q`
)

func TestAnUpgradeDoesNotEraseWhatKafkaHasForgotten(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	running := startServer(t, server.Config{DataDir: dataDir})
	k := newClickTopic(t, running)
	k.click("before", 100, "00:00")
	k.define(clickColumns, `, start = 'latest'`)
	k.run(replaceQ + windows(`count(*) AS n`))
	k.click("a", 1, "00:10")
	k.click("a", 2, "00:20")
	k.click("a", 4, "01:10")
	k.click("a", 8, "02:10")
	k.expireBefore(1)
	k.upgrade(windows(`sum(n) AS n`), rebuilt)
	k.expect(showWindows, `01:00",3) 02:00",4)`)

	k.expireBefore(4)
	next := windows(`sum(n * 10) AS n, max(page) AS page`)
	k.refuseUpgrade(next, "55000", `offsets 1 to 3 of partition clicks-0 have been deleted. The rows of table "q" (2 in all)`)
	k.refuseUpgrade(`WITH (upgrade = 'rebuild') `+next, "55000", `upgrade = 'keep_history'`)
	k.upgrade(keepHistory+next, `windows that close after 2026-01-01 10:02:10.*Column "page" is NULL`)
	k.click("b", 16, "02:20")
	k.click("b", 32, "03:10")
	const kept = `01:00",3,) 02:00",4,) 03:00",240,b)`
	k.expect(showWindows, kept)

	if err := running.Close(); err != nil {
		t.Fatal(err)
	}
	k.client = connect(t, startServer(t, server.Config{DataDir: dataDir}))
	k.expect(showWindows, kept)
	k.refuseUpgrade(windows(`count(*) AS n`), "55000", "an earlier upgrade kept")
	k.upgrade(`WITH (upgrade = 'discard_history') `+windows(`count(*) AS n`), "loses history")
	k.expect(showWindows, `03:00",2)`)
}

func TestStateOutlivesTheRecordsThatItCameFrom(t *testing.T) {
	t.Parallel()
	k := newClickTopic(t, startServer(t, server.Config{}))
	k.define(`(n int)`, "")
	k.run(replaceQ + `AS SELECT sum(n) AS n FROM clicks`)
	k.click("a", 1, "00:00")
	k.click("bot", 2, "00:00")
	k.expireBefore(2)
	k.upgrade(`AS SELECT sum(n) % 2 AS n FROM clicks`, keptState)
	k.refuseWith(replaceQ+`AS SELECT 1 / (sum(n) - 3) AS n FROM clicks`, "55000", "as one fails: division by zero")
	k.upgrade(`AS SELECT sum(n) * 10 AS n FROM clicks`, keptState)
	k.expect(`SELECT * FROM q`, "30")

	k.define(`(page text, n int)`, "")
	k.run(`ALTER STREAMING QUERY q SET (parallelism = 3)`)
	const filtered = `AS SELECT sum(n) * 10 AS n FROM clicks WHERE page <> 'bot'`
	k.refuseUpgrade(filtered, "55000", "keep_history")
	k.upgrade(keepHistory+filtered, mixed)
	k.click("a", 4, "00:00")
	k.click("bot", 8, "00:00")
	k.expect(`FLUSH; SELECT * FROM q`, "70")
	k.refuseUpgrade(`AS SELECT max(n) FROM clicks`, "55000", "under another name")
	k.refuseUpgrade(keepHistory+`AS SELECT max(n) FROM clicks`, "0A000", "window_end")
}

func TestKeptWindowsAreNotWrittenAgain(t *testing.T) {
	t.Parallel()
	k, out := newClickTopic(t, startServer(t, server.Config{})), t.TempDir()
	k.define(clickColumns, "")
	sink := func(folder string) {
		k.run(fmt.Sprintf(`CREATE OR REPLACE TABLE sent (at timestamp, n bigint) WITH (connector = 'file', path = '%s/%s/', format = 'csv')`, out, folder))
	}
	const sent = `FLUSH; SELECT extract(minute FROM at), n FROM sent ORDER BY 1`
	sink("first")
	k.run(replaceQ + `INTO sent ` + windows(`count(*)`))
	k.click("a", 2, "00:10")
	k.click("a", 4, "01:10")
	k.refuseUpgrade(`INTO sent `+windows(`sum(n)`), "0A000", "keep_history")
	k.upgrade(`INTO sent `+keepHistory+windows(`sum(n)`), "Closed windows stay")
	k.click("a", 8, "02:10")
	k.expect(sent, "1|1, 2|4")

	// With a longer delay, the new version has yet to close a window that the old one has.
	k.define(`(page text, n int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '30' SECOND)`, "")
	k.upgrade(`INTO sent `+keepHistory+windows(`sum(n)`), "Closed windows stay")
	k.click("a", 16, "03:40")
	k.expect(sent, "1|1, 2|4, 3|8")
	k.expect(`SELECT reason FROM millrace.rejected_rows`, "late")

	sink("second")
	k.upgrade(`INTO sent `+keepHistory+windows(`sum(n)`), "only later rows")
	k.click("a", 32, "05:00")
	k.expect(sent, "4|16")
}

func TestKeptWindowsMeetThoseOfAnotherSize(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE clicks ` + clickColumns + `;` + replaceQ + `WITH (emit = 'updates') AS
			SELECT window_end, sum(n) AS n FROM TUMBLE(clicks, ts, INTERVAL '10 minutes') GROUP BY window_end;
		INSERT INTO clicks VALUES ('a', 1, '2026-01-01 10:01'), ('a', 2, '2026-01-01 10:11'), ('a', 4, '2026-01-01 10:15')`)
	c.upgrade(keepHistory+windows(`sum(n) AS n`), "close after 2026-01-01 10:10:00")
	c.run(`INSERT INTO clicks VALUES ('a', 8, '2026-01-01 10:16')`)
	c.expect(showWindows, `10:00",1) 12:00",2) 16:00",4)`)

	// A window that stays and a longer one can share their start, which is then no key, not even after a savepoint.
	starts := func(size string) string {
		return `SELECT window_start, sum(n) AS n FROM TUMBLE(clicks, ts, INTERVAL '` + size + `') GROUP BY window_start`
	}
	c.run(replaceQ + `WITH (upgrade = 'discard_history') AS ` + starts("10 minutes"))
	c.upgrade(keepHistory+`AS `+starts("1 hour"), "may overlap")
	c.run(fromSavepoint("copy", c.run(`ALTER STREAMING QUERY q SAVEPOINT`), "", starts("1 hour")))
	c.run(`INSERT INTO clicks VALUES ('a', 16, '2026-01-01 11:00')`)
	for _, table := range []string{"q", "copy"} {
		c.expect(`SELECT n FROM `+table+` WHERE window_start = '2026-01-01 10:00' ORDER BY n`, "1, 15")
	}
	c.expect(`SELECT count(*) FROM pg_indexes`, "0")
}

func TestEachLossOfHistoryIsNamed(t *testing.T) {
	t.Parallel()
	c, dir := newClient(t), t.TempDir()
	first, later := filepath.Join(dir, "first.csv"), filepath.Join(dir, "later.csv")
	remove := func(path string) {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	appendTo(t, first, "n\n1\n")
	c.run(fmt.Sprintf(`CREATE TABLE logs (n int) WITH (connector = 'file', path = '%s/*.csv', follow = true);`, dir) + replaceQ + `AS SELECT count(*) FROM logs`)
	appendTo(t, later, "n\n2\n")
	c.upgrade(`AS SELECT sum(n) FROM logs`, rebuilt)
	c.expect(`SELECT * FROM q`, "3")
	const other = `AS SELECT max(n) FROM logs`
	passing, rotating := filepath.Join(dir, "passing.csv"), filepath.Join(dir, "rotating.csv")
	appendTo(t, passing, "n\n4\n")
	appendTo(t, rotating, "n\n8\n")
	c.run(`FLUSH`)
	if err := os.Rename(rotating, rotating+".1"); err != nil {
		t.Fatal(err)
	}
	appendTo(t, rotating, "n\n16\n")
	c.run(`FLUSH; ALTER STREAMING QUERY q PAUSE`)
	c.refuseUpgrade(other, "55000", `rotating.csv" has been replaced`)
	remove(passing)
	remove(later)
	remove(first)
	appendTo(t, first, "n\n0\n0\n0\n0\n0\n0\n")
	for _, loss := range []string{`passing.csv" is gone`, `later.csv" is gone`, `first.csv" has been replaced`} {
		c.refuseUpgrade(other, "55000", loss)
	}
	c.expect(`SELECT * FROM q`, "31")

	c.run(`DROP STREAMING QUERY q; CREATE TABLE clicks ` + clickColumns + ` WITH (retention = '1 day');` + replaceQ + `AS SELECT count(*) FROM clicks;
		FLUSH; INSERT INTO clicks VALUES ('a', 1, '2020-01-01')`)
	c.await(`SELECT count(*) FROM clicks`, "0")
	c.refuseUpgrade(`AS SELECT sum(n) FROM clicks`, "55000", `Retention has dropped rows of table "clicks"`)

	c.run(`DROP STREAMING QUERY q;` + ordersSchema + replaceQ + `AS SELECT id, proctime() AS seen FROM orders`)
	c.refuseUpgrade(`AS SELECT id, who, proctime() AS seen FROM orders`, "55000", "times at which rows were processed")
}

func TestRecordsThatAreMissingUnseenAreCounted(t *testing.T) {
	t.Parallel()
	c, before, after := newClient(t), t.TempDir(), t.TempDir()
	appendTo(t, filepath.Join(before, "a.csv"), "n\n1\n2\n3\n")
	appendTo(t, filepath.Join(after, "a.csv"), "n\n1\nbad\n")
	const script = `CREATE OR REPLACE TABLE logs (n int) WITH (connector = 'file', path = '%s/*.csv', follow = true);` + replaceQ + `AS SELECT sum(n) FROM logs; FLUSH`
	c.run(fmt.Sprintf(script, before))
	c.refuseWith(fmt.Sprintf(script, after), "55000", "read 3 rows from Kafka or followed files, where only 2 are left")
	c.expect(`SELECT * FROM q`, "6")
}
