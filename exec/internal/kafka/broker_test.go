//go:build integration

package kafka

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
)

func realBroker(t testing.TB) string {
	if os.Getenv("MILLRACE_TEST_KAFKA") == "" {
		t.Skip("MILLRACE_TEST_KAFKA is not set")
	}
	return os.Getenv("MILLRACE_TEST_KAFKA")
}

func TestWithRealBroker(t *testing.T) {
	t.Parallel()
	runScenarios(t, realBroker(t))
}

func TestTimesThatTheBrokerGives(t *testing.T) {
	t.Parallel()
	r := newRig(t, realBroker(t))
	r.createTopic(1, map[string]*string{"message.timestamp.type": new("LogAppendTime")})
	r.produce(&kgo.Record{Timestamp: time.Unix(1, 0)})
	rows := r.selectAll(r.table(declare(t, "kind text from timestamp-type", "ts timestamp from timestamp")))
	if len(rows) != 1 || !strings.HasPrefix(rows[0], "LogAppendTime|2") {
		t.Fatalf("got %q", rows)
	}
}

func TestSecureListeners(t *testing.T) {
	t.Parallel()
	r := newRig(t, realBroker(t))
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 1)...)
	sasl, tls, ca := os.Getenv("MILLRACE_TEST_KAFKA_SASL"), os.Getenv("MILLRACE_TEST_KAFKA_TLS"), os.Getenv("MILLRACE_TEST_KAFKA_CA")
	login := func(options ...string) []string {
		return append(options, "user", os.Getenv("MILLRACE_TEST_KAFKA_USER"), "password_env", "MILLRACE_TEST_KAFKA_PASSWORD")
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		r.equal(r.selectAll(r.table(declare(t, "n integer"), login("brokers", tls, "tls_ca_file", ca, "sasl_mechanism", mechanism)...)), "0")
		r.probe("refused the user or the password", "brokers", sasl, "sasl_mechanism", mechanism, "user", "millrace", "password", "hunter2")
	}
	r.probe("", login("brokers", sasl)...)
	r.probe("user and password", "brokers", sasl)
	r.probe("leave out user and password", login()...)
	r.probe("tls = true", login("brokers", tls)...)
	r.probe("tls_ca_file", login("brokers", tls, "tls", "true")...)
	_, err := r.table(declare(t, "n integer"), "transaction_timeout", "1 hour").newWriter(r.ctx, r.topic, defaultBatchBytes)
	r.fails(err, "transaction.max.timeout.ms")
}

// BenchmarkRead fetches and decodes JSON, with no query behind it.
func BenchmarkRead(b *testing.B) {
	const partitions, each = 4, 250_000
	r := newRig(b, realBroker(b))
	r.createTopic(partitions, nil)
	defer func() { must(r.admin.DeleteTopic(r.ctx, r.topic)) }()
	producer := r.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range partitions * each {
		producer.Produce(r.ctx, &kgo.Record{Partition: int32(i % partitions), Value: fmt.Appendf(nil,
			`{"id":%d,"page":"/products/%d","referrer":"https://example.com/search","millis":%d,"ts":"2026-03-04T05:06:07.008Z"}`, i, i%1000, i%500)}, nil)
	}
	r.check(producer.Flush(r.ctx))
	c := r.table(declare(b, "page text", "millis integer", "ts timestamp"))
	splits := r.plan(c)
	b.ReportAllocs()
	for b.Loop() {
		s, rows := r.start(c, driver.Reading{BatchRows: batch.DefaultRows, ToPresentEnd: true}), 0
		for _, split := range splits {
			reader := open(s, split, nil)
			for reader.Reached() < each {
				read, _, err := reader.Read()
				r.check(err)
				rows += read.Len
			}
		}
		if rows != partitions*each {
			b.Fatalf("read %d rows", rows)
		}
	}
	b.ReportMetric(float64(b.N*partitions*each)/b.Elapsed().Seconds(), "events/s")
}
