package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// kafkaTopics is another program's view of a broker. Its topics have a prefix to themselves.
type kafkaTopics struct {
	t               testing.TB
	brokers, prefix string
	client          *kgo.Client
	admin           *kadm.Client
}

func newKafkaTopics(t testing.TB, brokers string) *kafkaTopics {
	k := &kafkaTopics{t: t, brokers: brokers, prefix: strings.ToLower(rand.Text()[:10]) + "_"}
	k.client = k.connect()
	k.admin = kadm.NewClient(k.client)
	return k
}

func (k *kafkaTopics) check(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k *kafkaTopics) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.brokers), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.ProducerLinger(0),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	}, options...)...)
	k.check(err)
	k.t.Cleanup(client.Close)
	return client
}

// create makes a topic, and returns the options that name it.
func (k *kafkaTopics) create(topic string, partitions int32) string {
	_, err := k.admin.CreateTopic(k.t.Context(), partitions, 1, map[string]*string{"retention.ms": new("-1")}, k.prefix+topic)
	k.check(err)
	return fmt.Sprintf("brokers = '%s', topic = '%s'", k.brokers, k.prefix+topic)
}

func (k *kafkaTopics) record(topic string, partition int, format string, args ...any) *kgo.Record {
	return &kgo.Record{Topic: k.prefix + topic, Partition: int32(partition), Value: fmt.Appendf(nil, format, args...)}
}

func (k *kafkaTopics) produce(records ...*kgo.Record) {
	k.t.Helper()
	k.check(k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// committed returns all that a read_committed consumer sees now, in the order of each partition.
func (k *kafkaTopics) committed(topic string) (records []*kgo.Record) {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute)
	defer cancel()
	ends, err := k.admin.ListCommittedOffsets(ctx, k.prefix+topic)
	k.check(err)
	k.check(ends.Error())
	unread := map[int32]bool{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[end.Partition] = true
		}
	})
	consumer := k.connect(kgo.ConsumeTopics(k.prefix+topic), kgo.KeepControlRecords())
	defer consumer.Close()
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		k.check(fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Topic][r.Partition].Offset {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

func TestKafkaFromSQL(t *testing.T) {
	t.Parallel()
	brokers, err := kfake.NewCluster()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	k, v := newKafkaTopics(t, brokers.ListenAddrs()[0]), newVictim(t)
	click := func(partition int, page, clock string) {
		k.produce(k.record("clicks", partition, `{"page":%q,"ts":"2026-03-04T%sZ"}`, page, clock))
	}
	v.rows(`CREATE TABLE clicks (page TEXT, ts TIMESTAMP, n BIGINT METADATA FROM 'offset' VIRTUAL, shout AS upper(page),
		WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH (connector = 'kafka', %s)`, k.create("clicks", 2))
	v.rows("CREATE TABLE totals (page TEXT PRIMARY KEY, n BIGINT) WITH (connector = 'upsert-kafka', %s)", k.create("totals", 3))
	v.rows("CREATE STREAMING QUERY count_up INTO totals WITH (on_error = 'reject') AS SELECT page, count(*) FROM clicks GROUP BY page HAVING count(*) < 3")
	v.rows("CREATE STREAMING QUERY count_back AS SELECT sum(n) FROM totals")
	for _, parallelism := range []int{1, 3} {
		v.rows(`CREATE STREAMING QUERY views%d WITH (parallelism = %[1]d) AS SELECT window_start::time, shout, count(*)
			FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end, shout`, parallelism)
	}
	views := func(want ...string) {
		t.Helper()
		v.expect("FLUSH; SELECT * FROM views1", want)
		v.expect("SELECT * FROM views3", want)
	}

	// The partition that is behind holds the window open, and its rows are not late.
	click(0, "a", "10:00:01")
	click(0, "b", "10:05:00")
	click(1, "a", "10:00:02")
	views()
	v.expect("SELECT * FROM totals", []string{"a 2", "b 1"})
	v.kill()
	click(1, "a", "10:00:03")
	k.produce(k.record("clicks", 1, `{"page":`))
	click(1, "c", "10:01:05")
	click(0, "d", "10:00:04")
	v.recover()
	views("10:00:00 A 3")
	v.expect("SELECT * FROM totals", []string{"b 1", "c 1", "d 1"})
	v.expect("SELECT reason, split, position, raw FROM millrace.rejected_rows WHERE query = 'views3' AND reason = 'parse'",
		[]string{"parse " + k.prefix + `clicks-1 2 {"page":`})
	v.expect("SELECT position FROM millrace.rejected_rows WHERE query = 'views3' AND reason = 'late'", []string{"2"})
	v.expect("SELECT n, shout FROM clicks LIMIT 2", []string{"0 A", "1 B"})

	_, err = k.admin.CreatePartitions(t.Context(), 1, k.prefix+"clicks")
	k.check(err)
	k.client = k.connect()
	click(2, "e", "10:05:00")
	views("10:00:00 A 3")
	for partition := range 3 {
		click(partition, "f", "10:06:05")
	}
	views("10:00:00 A 3", "10:01:00 C 1", "10:05:00 B 1", "10:05:00 E 1")
	v.expect("FLUSH; SELECT * FROM count_back", []string{"4"})
	seen := map[string]string{}
	for _, r := range k.committed("totals") {
		seen[string(r.Key)] = string(r.Value)
	}
	if a, written := seen[`{"page":"a"}`]; !written || a != "" || seen[`{"page":"e"}`] != `{"page":"e","n":1}` {
		t.Fatalf("another consumer sees %v", seen)
	}
}

func TestKafkaRowsAreCopiedOnceThroughAQuerysWholeLife(t *testing.T) {
	t.Parallel()
	brokers, err := kfake.NewCluster()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	k, v := newKafkaTopics(t, brokers.ListenAddrs()[0]), newVictim(t)
	var sent []string
	send := func() {
		for partition := range 3 {
			sent = append(sent, fmt.Sprintf(`{"n":%d}`, len(sent)))
			k.produce(k.record("in", partition, "%s", sent[len(sent)-1]))
		}
	}
	v.rows("CREATE TABLE source (n INT) WITH (connector = 'kafka', start = 'latest', %s)", k.create("in", 3))
	v.rows("CREATE TABLE sink WITH (connector = 'kafka', %s)", k.create("out", 2))
	k.produce(k.record("in", 0, `{"n":-1}`))
	v.rows("CREATE STREAMING QUERY q INTO sink WITH (parallelism = 1) AS SELECT n FROM source")
	for _, step := range []string{
		"ALTER STREAMING QUERY q SET (parallelism = 3)", "FLUSH", "ALTER TABLE sink SET (transaction_timeout = '1 minute')",
		"ALTER STREAMING QUERY q PAUSE", "ALTER STREAMING QUERY q SET (parallelism = 2)", "ALTER STREAMING QUERY q RESUME",
		"ALTER STREAMING QUERY q PAUSE",
	} {
		send()
		v.rows("%s", step)
	}
	savepoint := v.rows("ALTER STREAMING QUERY q SAVEPOINT")[0]
	v.rows("DROP STREAMING QUERY q")
	send()
	v.rows("CREATE STREAMING QUERY q INTO sink WITH (from_savepoint = '%s', parallelism = 1) AS SELECT n FROM source; FLUSH", savepoint)
	var copies []string
	for _, r := range k.committed("out") {
		copies = append(copies, string(r.Value))
	}
	if wrong := difference(copies, sent); wrong != "" {
		t.Error(wrong)
	}

	// Saved offsets are for the topics of one pattern.
	v.rows("CREATE TABLE matched (n INT) WITH (connector = 'kafka', brokers = '%s', topic_pattern = '.*_in')", k.brokers)
	v.rows("CREATE STREAMING QUERY m AS SELECT n FROM matched; FLUSH m")
	savepoint = v.rows("ALTER STREAMING QUERY m SAVEPOINT")[0]
	v.rows("ALTER TABLE matched SET (topic_pattern = '.*_out')")
	err = v.conn.Exec(t.Context(), "CREATE STREAMING QUERY m2 WITH (from_savepoint = '"+savepoint+"') AS SELECT n FROM matched").Close()
	if err == nil || !strings.Contains(err.Error(), "the saved positions are for '.*_in'") {
		t.Errorf("a savepoint of other topics gave %v", err)
	}
}

func TestKafkaPasswordsAreNeverShown(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	brokers, err := kfake.NewCluster(kfake.EnableSASL(), kfake.Superuser("PLAIN", "ada", password), kfake.SeedTopics(1, "in", "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	v, address := newVictim(t), brokers.ListenAddrs()[0]
	v.rows(`CREATE TABLE source (n INT) WITH (connector = 'kafka', brokers = '%s', topic = 'in',
		'properties.sasl.jaas.config' = 'PlainLoginModule required username="ada" password="%s";')`, address, password)
	v.rows("CREATE TABLE sink WITH (connector = 'kafka', brokers = '%s', topic = 'out', user = 'ada', password = '%s')", address, password)
	v.rows("ALTER TABLE sink SET (password = '%s'); CREATE STREAMING QUERY q INTO sink AS SELECT n FROM source; FLUSH", password)
	refusal := v.conn.Exec(t.Context(), "ALTER TABLE sink SET (user = 'bob', password = '"+password+"')").Close()
	if refusal == nil {
		t.Fatal("an unknown user was accepted")
	}
	shown := []string{fmt.Sprintf("%#v", refusal)}
	for _, statement := range []string{
		"SHOW CREATE TABLE source", "SHOW CREATE TABLE sink", "SHOW STREAMING QUERIES", "SELECT * FROM millrace.queries",
		"EXPLAIN SELECT * FROM source", "EXPLAIN CREATE STREAMING QUERY r INTO sink AS SELECT n FROM source",
	} {
		shown = append(shown, v.rows("%s", statement)...)
	}
	if all := strings.Join(append(shown, v.server.Kill().Log), "\n"); strings.Contains(all, password) || !strings.Contains(all, "[hidden]") {
		t.Error(all)
	}
}
