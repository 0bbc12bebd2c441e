package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// scenarios run against the fake brokers and against a real one.
var scenarios = map[string]func(*rig){
	"metadata": readsMetadata, "bad records": reportsBadRecords, "start": startsWhereAsked, "transactions": readsCommitted,
	"resume": resumesAnywhere, "new partitions": findsNewPartitions, "mirror": mirrorsOffsets, "retention": failsOnLostOffsets,
	"compression": readsEveryCodec, "interleaved": readsInterleavedTransactions, "replaced topic": failsOnReplacedTopic, "strangers": refusesStrangers,
	"round trip": readsWhatItWrites, "upsert": upserts, "debezium": writesDebezium, "crash": survivesCrashes,
	"too large": refusesLargeRecords, "progress": guardsProgress,
}

func runScenarios(t *testing.T, brokers string) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newRig(t, brokers))
		})
	}
}

func TestWithFakeBrokers(t *testing.T) { runScenarios(t, fake(t).ListenAddrs()[0]) }

func fake(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	brokers := must(kfake.NewCluster(options...))
	t.Cleanup(brokers.Close)
	return brokers
}

// must is for what only prepares a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig has a topic's name to itself.
type rig struct {
	testing.TB
	ctx            context.Context
	brokers, topic string
	client         *kgo.Client
	admin          *kadm.Client
}

func newRig(t testing.TB, brokers string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{TB: t, ctx: ctx, brokers: brokers, topic: "t_" + strings.ToLower(rand.Text())}
	r.client = r.newClient()
	r.admin = kadm.NewClient(r.client)
	return r
}

func (r *rig) newClient(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(r.brokers), kgo.DefaultProduceTopic(r.topic), kgo.UnknownTopicRetries(-1),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(backoff))...))
	r.Cleanup(client.Close)
	return client
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// fails checks an error's message and hint, and that trying again would not help.
func (r *rig) fails(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(describe(err), want) || driver.Passing(err) {
		r.Fatalf("got %s, want a lasting error with %q", describe(err), want)
	}
}

func describe(err error) string {
	if err == nil {
		return "no error"
	}
	e := sql.AsError(err)
	return fmt.Sprint(e.Code, " ", e.Message, " ", e.Detail, " ", e.Hint)
}

func (r *rig) until(done func() bool) {
	r.Helper()
	for !done() {
		r.check(sleep(r.ctx, 10*time.Millisecond))
	}
}

func (r *rig) createTopic(partitions int32, settings map[string]*string) {
	r.until(func() bool {
		_, err := r.admin.CreateTopic(r.ctx, partitions, 1, settings, r.topic)
		return err == nil
	})
	r.awaitPartitions(int(partitions))
}

func (r *rig) awaitPartitions(count int) {
	r.until(func() bool {
		ends, err := r.admin.ListEndOffsets(r.ctx, r.topic)
		return err == nil && ends.Error() == nil && len(ends[r.topic]) == count
	})
}

func (r *rig) produce(records ...*kgo.Record) {
	r.Helper()
	r.check(r.client.ProduceSync(r.ctx, records...).FirstErr())
}

// numbered returns records with the values {"n":from} up to {"n":to-1}.
func numbered(partition int32, from, to int) (records []*kgo.Record) {
	for n := from; n < to; n++ {
		records = append(records, &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	return records
}

// declare returns a table of columns such as "id bigint". One may end in " key", " required", or " from " and a metadata key.
func declare(t testing.TB, columns ...string) *catalog.Table {
	declared := formattest.Table(t)
	for i, column := range columns {
		column, metadata, _ := strings.Cut(column, " from ")
		column, key := strings.CutSuffix(column, " key")
		column, required := strings.CutSuffix(column, " required")
		c := formattest.Table(t, column).Columns[0]
		c.Metadata, c.NotNull = metadata, key || required
		if declared.Columns = append(declared.Columns, c); key {
			declared.Key, declared.AppendOnly = append(declared.Key, i), false
		}
	}
	return declared
}

// configure takes options as keys and values in turn. An empty value leaves out one that is there by default.
func (r *rig) configure(t *catalog.Table, options ...string) (*connector, error) {
	values := map[string]string{"connector": "kafka", "brokers": r.brokers, "topic": r.topic}
	for pair := range slices.Chunk(options, 2) {
		if values[pair[0]] = pair[1]; pair[1] == "" {
			delete(values, pair[0])
		}
	}
	o := option.NewSet(values, nil)
	o.Has("connector")
	c := New(t, o).(*connector)
	return c, o.Finish("connector kafka")
}

func (r *rig) table(t *catalog.Table, options ...string) *connector {
	r.Helper()
	c, err := r.configure(t, options...)
	r.check(err)
	return c
}

func (r *rig) plan(c *connector) []jobgraph.Split {
	r.Helper()
	splits, _, err := c.Plan(r.ctx, nil, 1)
	r.check(err)
	return splits
}

func (r *rig) start(c *connector, reading driver.Reading) driver.Follower {
	reading.Source = &jobgraph.Source{Table: c.table, Columns: formattest.All(c.table), Reader: r.topic}
	s := must(c.Start(r.ctx, reading))
	r.Cleanup(func() { r.check(s.Close()) })
	return s.(driver.Follower)
}

// lines shows a retraction with a minus, and a bad record with its offset.
func lines(b *batch.Batch, bad []driver.BadRecord) (shown []string) {
	if b != nil {
		for row, line := range formattest.Lines(b) {
			if b.Weight(row) < 0 {
				line = "- " + line
			}
			shown = append(shown, line)
		}
	}
	for _, record := range bad {
		shown = append(shown, fmt.Sprintf("bad %d %s: %s", record.Position, record.Raw, record.Err.Message))
	}
	return shown
}

// selectAll reads as a statement does.
func (r *rig) selectAll(c *connector) (all []string) {
	r.Helper()
	s := r.start(c, driver.Reading{BatchRows: 1000, ToPresentEnd: true})
	for _, split := range r.plan(c) {
		reader := must(s.Open(split, nil, func() {}))
		for {
			b, bad, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			r.check(err)
			all = append(all, lines(b, bad)...)
		}
		r.check(reader.Close())
	}
	return all
}

// A tail reads as a query does: it reads again only when it is woken.
type tail struct {
	driver.Tail
	woken chan struct{}
}

func open(s driver.Session, split jobgraph.Split, position []byte) tail {
	woken := make(chan struct{}, 1)
	return tail{must(s.Open(split, position, func() { signal(woken) })).(driver.Tail), woken}
}

func (t tail) readTo(ctx context.Context, end int64) (all []string, _ error) {
	for t.Reached() < end {
		b, bad, err := t.Read()
		if err != nil {
			return all, err
		}
		if all = append(all, lines(b, bad)...); b == nil && t.Reached() < end {
			select {
			case <-t.woken:
			case <-ctx.Done():
				return all, ctx.Err()
			}
		}
	}
	return all, nil
}

// flush reads the first partition as far as a survey finds it to go.
func (r *rig) flush(s driver.Follower, t tail) []string {
	r.Helper()
	all, err := t.readTo(r.ctx, must(s.Survey(r.ctx))[0].End)
	r.check(err)
	return all
}

// changes is a table.Reader. It calls atEnd, if set, in place of ending.
type changes struct {
	batches []*batch.Batch
	atEnd   func() error
}

func (c *changes) Close() error { return nil }

func (c *changes) Next(context.Context) (*batch.Batch, error) {
	switch {
	case len(c.batches) > 0:
		b := c.batches[0]
		c.batches = c.batches[1:]
		return b, nil
	case c.atEnd != nil:
		return nil, c.atEnd()
	default:
		return nil, io.EOF
	}
}

// changesOf is the reverse of lines.
func changesOf(c *connector, rows ...string) *changes {
	b := batch.New(c.table.Types())
	for _, row := range rows {
		row, retracted := strings.CutPrefix(row, "- ")
		for i, field := range strings.Split(row, "|") {
			if field == "∅" {
				b.Cols[i].AppendNull()
			} else {
				b.Cols[i].AppendValue(must(types.Parse(b.Cols[i].Type, field)))
			}
		}
		if b.Len, b.Weights = b.Len+1, append(b.Weights, 1); retracted {
			b.Weights[b.Len-1] = -1
		}
	}
	return &changes{batches: []*batch.Batch{b}}
}

// openWriter tries again as the deliverer does, for a real broker makes its own topics when they are first needed.
func (r *rig) openWriter(c *connector, id string, delivered table.Seq) (w driver.Writer) {
	r.Helper()
	r.until(func() bool {
		var err error
		if err = c.Admit(r.ctx); err == nil {
			w, err = c.OpenWriter(r.ctx, id)
		}
		if err != nil && !driver.Passing(err) {
			r.Fatal(describe(err))
		}
		return err == nil
	})
	r.Cleanup(func() { r.check(w.Close()) })
	if w.Delivered() != delivered {
		r.Fatalf("%d was delivered, want %d", w.Delivered(), delivered)
	}
	return w
}
