package kafka

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
)

// records returns the keys and values that the topic has committed.
func (r *rig) records() []string {
	return r.selectAll(r.table(declare(r, "k text from key", "v text"), "format", "raw"))
}

func readsWhatItWrites(r *rig) {
	registry := srfake.New()
	r.Cleanup(registry.Close)
	topic := r.topic
	for _, options := range [][]string{
		{"format", "json"}, {"format", "csv"}, {"format", "debezium-json"}, {"format", "avro-confluent", "avro-confluent.url", registry.URL()},
	} {
		r.topic = topic + options[1]
		r.createTopic(1, nil)
		t, rows := formattest.Awkward(r)
		if strings.HasPrefix(options[1], "avro") {
			r.fails(r.table(t, options...).Admit(r.ctx), "cannot be the name of an Avro field")
			t.Columns, rows.Cols = t.Columns[:len(t.Columns)-2], rows.Cols[:len(rows.Cols)-2]
		}
		c := r.table(t, options...)
		r.check(r.openWriter(c, topic+options[1][:3], 0).Write(r.ctx, &changes{batches: []*batch.Batch{rows}}, 1))
		r.equal(r.selectAll(c), formattest.Lines(rows)...)
	}

	r.topic = topic
	c := r.table(declare(r, "v text", "k bigint from key", "ts timestamp from timestamp", "h jsonb from headers", "x text from headers.x"), "format", "raw")
	at := time.Now().UTC().Format(time.DateTime)
	r.check(r.openWriter(c, topic, 0).Write(r.ctx, changesOf(c, "|-5|"+at+`|{"a": "b", "c": [1]}|y`, "∅|∅|"+at+"|∅|∅"), 1))
	r.equal(slices.Sorted(slices.Values(r.selectAll(c))), "|-5|"+at+`|{"a": "b", "c": "[1]", "x": "y"}|y`, "∅|∅|"+at+"|{}|∅")
}

func upserts(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "id numeric key", "name text required"), "connector", "upsert-kafka")
	w := r.openWriter(c, r.topic, 0)
	r.check(w.Write(r.ctx, changesOf(c, "1|a", "2|b", "3|c"), 1))
	r.check(w.Write(r.ctx, changesOf(c, "- 1|a", "1|z", "- 2|b", "4|d", "- 3|c", "3.0|c"), 2))
	r.equal(r.records(),
		`{"id":1}|{"id":1,"name":"a"}`, `{"id":2}|{"id":2,"name":"b"}`, `{"id":3}|{"id":3,"name":"c"}`,
		`{"id":1}|{"id":1,"name":"z"}`, `{"id":2}|∅`, `{"id":4}|{"id":4,"name":"d"}`, `{"id":3}|∅`, `{"id":3.0}|{"id":3.0,"name":"c"}`)
	r.produce(kgo.StringRecord(`{"id":5,"name":"e"}`))
	r.equal(r.selectAll(c), "1|a", "2|b", "3|c", "1|z", "- 2|∅", "4|d", "- 3|∅", "3.0|c", `bad 10 {"id":5,"name":"e"}: the record has no key`)
}

func writesDebezium(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "id integer key", "name text required"), "format", "debezium-json")
	r.check(r.openWriter(c, r.topic, 0).Write(r.ctx, changesOf(c, "- 1|a", "1|z", "- 2|b", "3|c"), 1))
	records := strings.Split(regexp.MustCompile(`,"ts_ms":\d{13}`).ReplaceAllString(strings.Join(r.records(), "\n"), ""), "\n")
	r.equal(records,
		`{"id":1}|{"before":{"id":1,"name":"a"},"after":{"id":1,"name":"z"},"op":"u"}`,
		`{"id":2}|{"before":{"id":2,"name":"b"},"after":null,"op":"d"}`, `{"id":2}|∅`,
		`{"id":3}|{"before":null,"after":{"id":3,"name":"c"},"op":"c"}`)
	// A half-bad update changes nothing.
	half := `{"before":{"id":3},"after":{"id":3},"op":"u"}`
	r.produce(kgo.StringRecord(half))
	r.equal(r.selectAll(c), "- 1|∅", "1|z", "- 2|∅", "3|c", "bad 5 "+half+`: null value in column "name" violates not-null constraint`)
}

func survivesCrashes(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "n integer"))
	old := r.openWriter(c, r.topic, 0)
	r.check(old.Write(r.ctx, changesOf(c, "1", "2"), 10))

	// A writer is replaced while its records, and its progress, are in Kafka but not committed.
	var next driver.Writer
	interrupted := changesOf(c, "3")
	interrupted.atEnd = func() error {
		brokers := old.(*writer).brokers
		r.check(brokers.ProduceSync(r.ctx, &kgo.Record{Topic: c.progressTopic, Key: []byte(r.topic), Value: encodeProgress(20)}).FirstErr())
		r.check(brokers.Flush(r.ctx))
		// Another query does not wait for that transaction.
		r.openWriter(c, r.topic+"_other", 0)
		next = r.openWriter(c, r.topic, 10)
		return io.EOF
	}
	if err := old.Write(r.ctx, interrupted, 20); err == nil || !driver.Passing(err) {
		r.Fatalf("a fenced writer got %s", describe(err))
	}
	r.check(old.Close())
	r.check(next.Write(r.ctx, changesOf(c, "3", "4"), 30))

	broken := changesOf(c, "5")
	broken.atEnd = func() error { return errors.Join(next.(*writer).brokers.Flush(r.ctx), io.ErrUnexpectedEOF) }
	if err := next.Write(r.ctx, broken, 40); !errors.Is(err, io.ErrUnexpectedEOF) {
		r.Fatalf("got %v", err)
	}
	r.check(r.openWriter(c, r.topic, 30).Write(r.ctx, changesOf(c, "5"), 40))
	r.equal(r.selectAll(c), "1", "2", "3", "4", "5")

	// Its progress is found however much others have written since.
	others := make([]*kgo.Record, 2*recentOffsets)
	for i := range others {
		others[i] = &kgo.Record{Topic: c.progressTopic, Key: []byte("other")}
	}
	r.produce(others...)
	r.openWriter(c, r.topic, 40)
	r.check(c.Forget(r.ctx, r.topic))
	r.openWriter(c, r.topic, 0)
}

func refusesLargeRecords(r *rig) {
	r.createTopic(1, map[string]*string{"max.message.bytes": new("2000000")})
	c := r.table(declare(r, "v text"), "format", "raw")
	large := strings.Repeat("x", 1_500_000)
	r.check(r.openWriter(c, r.topic, 0).Write(r.ctx, changesOf(c, large), 1))
	// The client refuses the second size before it would buffer it.
	for _, size := range []int{2_000_000, 17 << 20} {
		err := r.openWriter(c, r.topic, 1).Write(r.ctx, changesOf(c, "small", strings.Repeat("y", size)), 2)
		r.fails(err, "bytes is too large for topic")
	}
	r.openWriter(c, r.topic, 1)
	if !slices.Equal(r.selectAll(c), []string{large}) {
		r.Fatal("the topic does not hold just the first record")
	}
}

func guardsProgress(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "n integer"), "topic", r.topic+"_out", "progress_topic", r.topic)
	r.fails(c.Admit(r.ctx), "could forget what has been delivered")
	_, err := r.table(declare(r, "n integer"), "progress_topic", r.topic+"_gone").OpenWriter(r.ctx, r.topic)
	r.fails(err, "which says what has been delivered, does not exist")
}

func TestSlowWrites(t *testing.T) {
	t.Parallel()
	brokers := fake(t)
	r := newRig(t, brokers.ListenAddrs()[0])
	c := r.table(declare(t, "n integer"), "transaction_timeout", "1 second")

	// One that is too long would be so at every try.
	r.until(func() bool {
		err := r.openWriter(c, "long", 0).Write(r.ctx, endless{changesOf(c, "1")}, 1)
		if !driver.Passing(err) {
			r.fails(err, "Raise the option transaction_timeout")
		}
		return !driver.Passing(err)
	})

	w := r.openWriter(c, "stalled", 0)
	brokers.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		return nil, io.EOF, true
	})
	if err := w.Write(r.ctx, changesOf(c, "1"), 1); err == nil || !driver.Passing(err) {
		t.Fatalf("got %s from brokers that drop each request", describe(err))
	}
}

// endless repeats its first batch, slowly.
type endless struct{ *changes }

func (e endless) Next(ctx context.Context) (*batch.Batch, error) {
	return e.batches[0], sleep(ctx, time.Millisecond)
}
