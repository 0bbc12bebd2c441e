//go:build integration

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

var (
	kafkaEvents  = flag.Int("kafka-events", 6_000_000, "how many events BenchmarkKafkaWindow reads")
	kafkaSamples = flag.Int("kafka-samples", 10_000, "how many records BenchmarkKafkaLatency times, at 1,000 a second")
)

// startEngine returns a server in a process of its own, and what runs a statement and returns its first value.
func startEngine(b *testing.B) (*child.Server, func(format string, args ...any) string) {
	server, err := child.Start(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { server.Kill() })
	conn, err := server.Connect(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return server, func(format string, args ...any) string {
		results, err := conn.Exec(b.Context(), fmt.Sprintf(format, args...)).ReadAll()
		if err != nil {
			b.Fatal(err)
		}
		if rows := results[len(results)-1].Rows; len(rows) > 0 {
			return string(rows[0][0])
		}
		return ""
	}
}

// BenchmarkKafkaWindow counts a backlog of JSON by minute and by one of 1,000 pages. The CPU time is all that the
// engine's process took, from its start.
func BenchmarkKafkaWindow(b *testing.B) {
	const partitions, pages = 4, 1000
	k := newKafkaTopics(b, serviceAt(b, "MILLRACE_TEST_KAFKA"))
	topic := k.create("clicks", partitions)
	defer func() { _, _ = k.admin.DeleteTopic(b.Context(), k.prefix+"clicks") }() // It only frees the disk.
	producer, size := k.connect(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(10*time.Millisecond)), 0
	start := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	for i := range *kafkaEvents + partitions {
		at := start.Add(time.Duration(i) * 100 * time.Microsecond)
		if i >= *kafkaEvents {
			at = at.Add(time.Hour) // These close the last window.
		}
		r := k.record("clicks", i%partitions,
			`{"id":%d,"user_id":%d,"page":"/products/%d","referrer":"https://example.com/search","millis":%d,"ts":"%s"}`,
			i, i*31%1_000_003, i*7919%pages, i%500, at.Format("2006-01-02T15:04:05.000Z"))
		size += len(r.Value)
		producer.Produce(b.Context(), r, nil)
	}
	k.check(producer.Flush(b.Context()))

	var cpu, wall time.Duration
	var peak int64
	for b.Loop() {
		server, run := startEngine(b)
		run(`CREATE TABLE clicks (id BIGINT, user_id BIGINT, page TEXT, referrer TEXT, millis INT, ts TIMESTAMP,
			WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH (connector = 'kafka', %s)`, topic)
		began := time.Now()
		run(`CREATE STREAMING QUERY views WITH (parallelism = 1) AS SELECT window_start, page, count(*) AS n, sum(millis) AS millis
			FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end, page`)
		run("FLUSH")
		wall += time.Since(began)
		if counted := run("SELECT sum(n) FROM views"); counted != fmt.Sprint(*kafkaEvents) {
			b.Fatalf("%s events were counted, of %d", counted, *kafkaEvents)
		}
		if os.Getenv("MILLRACE_CPU_PROFILE") != "" {
			k.check(server.Signal(os.Interrupt))
			server.Wait()
		}
		exit := server.Kill()
		cpu, peak = cpu+exit.CPU, max(peak, exit.PeakMemory)
	}
	events := float64(*kafkaEvents * b.N)
	b.ReportMetric(events/cpu.Seconds(), "events/core-s")
	b.ReportMetric(events/wall.Seconds(), "events/s")
	b.ReportMetric(float64(size / *kafkaEvents), "bytes/event")
	b.ReportMetric(float64(peak>>20), "peak-MiB")
}

// BenchmarkKafkaLatency times records from when they are due at a producer until a read_committed consumer has their copies.
func BenchmarkKafkaLatency(b *testing.B) {
	for _, interval := range []string{"1s", "100ms", "10ms"} {
		b.Run("checkpoint_interval="+interval, func(b *testing.B) {
			k := newKafkaTopics(b, serviceAt(b, "MILLRACE_TEST_KAFKA"))
			_, run := startEngine(b)
			run("CREATE TABLE pings (due BIGINT) WITH (connector = 'kafka', %s)", k.create("pings", 1))
			run("CREATE TABLE pongs WITH (connector = 'kafka', %s)", k.create("pongs", 1))
			run("CREATE STREAMING QUERY echo INTO pongs WITH (checkpoint_interval = '%s') AS SELECT due FROM pings", interval)
			consumer := k.connect(kgo.ConsumeTopics(k.prefix + "pongs"))
			timePings(k, consumer, 1000) // This opens the connections.
			var delays []time.Duration
			for b.Loop() {
				delays = append(delays, timePings(k, consumer, *kafkaSamples)...)
			}
			slices.Sort(delays)
			b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

func timePings(k *kafkaTopics, consumer *kgo.Client, count int) (delays []time.Duration) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute+time.Duration(count)*time.Millisecond)
	defer cancel()
	go func() {
		for due := range time.Duration(count) {
			<-time.After(due*time.Millisecond - time.Since(began))
			k.client.Produce(ctx, k.record("pings", 0, `{"due":%d}`, due*time.Millisecond), nil)
		}
	}()
	for len(delays) < count {
		fetches := consumer.PollFetches(ctx)
		k.check(fetches.Err())
		arrived := time.Since(began)
		for _, r := range fetches.Records() {
			var ping struct{ Due time.Duration }
			k.check(json.Unmarshal(r.Value, &ping))
			delays = append(delays, arrived-ping.Due)
		}
	}
	return delays
}
