package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	// defaultTimeout is long, since one delivery may hold all that a query made while Kafka was away. Brokers allow 15 minutes.
	defaultTimeout = 10 * time.Minute
	// defaultBatchBytes is what a topic takes unless its settings say otherwise. The client can send no more than the most.
	defaultBatchBytes, leastBatchBytes, mostBatchBytes = 1_000_012, 512, 64 << 20
)

var codecs = map[string]kgo.CompressionCodec{
	"": kgo.Lz4Compression(), "none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

type sinkOptions struct {
	// createTopic lets the topic be missing until a query is created that writes it.
	createTopic             bool
	progressTopic, idPrefix string
	compression             kgo.CompressionCodec
	timeout                 time.Duration
}

func readSinkOptions(t *catalog.Table, o *option.Set) sinkOptions {
	s := sinkOptions{
		createTopic:   o.Flag("create_topic", len(t.Columns) == 0),
		progressTopic: o.Text("progress_topic", "_millrace_progress"),
		idPrefix:      o.Text(o.Spelled("transactional_id_prefix", "sink.transactional-id-prefix"), "millrace"),
		compression:   codecs[o.Choice(o.Spelled("compression", "properties.compression.type"), "none", "gzip", "snappy", "lz4", "zstd")],
		timeout:       defaultTimeout,
	}
	if !topicName.MatchString(s.progressTopic) || s.progressTopic == o.Values["topic"] {
		o.Invalid("progress_topic", "It must be the name of a topic that holds nothing else.")
	}
	const longest = 24 * time.Hour
	if key := o.Spelled("transaction_timeout", "properties.transaction.timeout.ms"); key != "transaction_timeout" {
		s.timeout = time.Duration(o.Integer(key, 0, 1000, longest.Milliseconds())) * time.Millisecond
	} else if o.Has(key) {
		if s.timeout = o.Duration(key); s.timeout < time.Second || s.timeout > longest {
			o.Invalid(key, "It must be from 1 second to 1 day.")
		}
	}
	// Exactly once gives all that the weaker guarantees promise.
	flinkChoice(o, "sink.delivery-guarantee", "exactly-once", "at-least-once", "none")
	return s
}

func (c *connector) checkWritable() error {
	if len(c.topics) != 1 {
		return sql.Errorf(sql.WrongObjectType, "cannot write to table %q, because it does not name a single topic", c.table.Name)
	}
	if !c.table.AppendOnly && !c.upsert && c.value.format != message.Debezium {
		return sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but this query updates its rows", c.table.Name).
			WithHint("Use connector upsert-kafka with a PRIMARY KEY, or format debezium-json.")
	}
	for _, column := range c.table.Columns {
		if column.Metadata != "" && datumOf(&column).write == nil {
			return sql.Errorf(sql.InvalidTableDefinition, "column %q: metadata %q cannot be written", column.Name, column.Metadata).
				WithHint("Declare the column VIRTUAL.")
		}
		if column.Metadata == "key" && (len(c.key.columns) > 0 || !c.table.AppendOnly) {
			return sql.Errorf(sql.InvalidTableDefinition, "column %q cannot be written as the key, which is made of other columns", column.Name).
				WithHint("Declare the column VIRTUAL.")
		}
	}
	return nil
}

// Admit implements driver.Sink. It creates the topics that are missing, and registers an Avro schema.
func (c *connector) Admit(ctx context.Context) error {
	if err := c.checkWritable(); err != nil {
		return err
	}
	if _, err := newRecordMaker(ctx, c); err != nil {
		return err
	}
	brokers, err := c.connect(c.impatient())
	if err != nil {
		return err
	}
	defer brokers.Close()
	if _, missing, err := brokers.lookUp(ctx, c.topics); err != nil {
		return err
	} else if missing != "" {
		settings := map[string]string{}
		if c.upsert {
			settings["cleanup.policy"] = "compact"
		}
		if err := brokers.create(ctx, c.topics[0], -1, -1, settings); err != nil {
			return err
		}
	}
	return brokers.createProgress(ctx, c.progressTopic)
}

// OpenWriter implements driver.Sink.
func (c *connector) OpenWriter(ctx context.Context, id string) (driver.Writer, error) {
	if err := c.checkWritable(); err != nil {
		return nil, err
	}
	records, err := newRecordMaker(ctx, c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	batchBytes, err := c.prepare(ctx)
	if err != nil {
		return nil, err
	}
	w, err := c.newWriter(ctx, id, batchBytes)
	if err != nil {
		return nil, err
	}
	w.records = records
	if w.delivered, err = w.brokers.readProgress(ctx, c.progressTopic, id); err != nil {
		w.brokers.Close()
		return nil, err
	}
	return w, nil
}

// prepare checks the topics, and returns the largest batch of records that the table's takes.
func (c *connector) prepare(ctx context.Context) (batchBytes int, _ error) {
	brokers, err := c.connect()
	if err != nil {
		return 0, err
	}
	defer brokers.Close()
	if _, err := brokers.partitions(ctx, c.topics...); err != nil {
		return 0, err
	}
	if err := brokers.checkProgress(ctx, c.progressTopic); err != nil {
		return 0, err
	}
	limit, err := brokers.setting(ctx, c.topics[0], "max.message.bytes")
	if batchBytes, _ = strconv.Atoi(limit); batchBytes == 0 {
		batchBytes = defaultBatchBytes
	}
	return min(max(batchBytes, leastBatchBytes), mostBatchBytes), err
}

// newWriter fences earlier writers. The brokers answer only when they have ended the last one's transaction.
func (c *connector) newWriter(ctx context.Context, id string, batchBytes int) (*writer, error) {
	w := &writer{connector: c, id: id, transactionalID: c.idPrefix + "-" + id, batchBytes: batchBytes}
	var err error
	w.brokers, err = c.connect(
		kgo.TransactionalID(w.transactionalID), kgo.TransactionTimeout(c.timeout), kgo.StopProducerOnDataLossDetected(),
		kgo.ProducerBatchMaxBytes(int32(batchBytes)), kgo.ProducerBatchCompression(c.compression),
		kgo.MaxBufferedRecords(100_000), kgo.MaxBufferedBytes(max(2*batchBytes, 16<<20)),
		kgo.RecordPartitioner(progressPartitioner{c.progressTopic}),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err = w.brokers.ProducerID(ctx); err == nil {
		return w, nil
	}
	w.brokers.Close()
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		return nil, sql.Errorf(sql.InvalidParameterValue, "Kafka allows no transaction of %v", c.timeout).
			WithHint("Set transaction_timeout to at most the brokers' transaction.max.timeout.ms.")
	}
	return nil, c.explain(err, fmt.Sprintf("use the transactional id %q", w.transactionalID))
}

// Forget implements driver.Sink.
func (c *connector) Forget(ctx context.Context, id string) error {
	w, err := c.newWriter(ctx, id, defaultBatchBytes)
	if err != nil {
		return err
	}
	defer w.abandon()
	if _, missing, err := w.brokers.lookUp(ctx, []string{c.progressTopic}); err != nil || missing != "" {
		return err
	}
	return w.transact(ctx, nil, nil)
}
