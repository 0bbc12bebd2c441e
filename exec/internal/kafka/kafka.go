// Package kafka reads and writes Kafka topics exactly once.
//
// A source has a split for each partition, whose position is an offset. It belongs to no consumer group, and sees
// only committed records. A sink writes each delivery in one transaction, together with a record of how far it goes.
package kafka

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// probeWait is how long CREATE waits for a broker that accepts no connection and refuses none.
const probeWait = 10 * time.Second

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// A connector is a driver.Source and a driver.Sink.
type connector struct {
	access
	layout
	// topics is empty if there is a pattern.
	topics   []string
	pattern  *regexp.Regexp
	topicPos int

	start     start
	group     string
	discovery time.Duration
	sinkOptions
}

// New returns the connector kafka or upsert-kafka.
func New(t *catalog.Table, o *option.Set) driver.Connector {
	c := &connector{access: readAccess(o), layout: readLayout(t, o), start: readStart(o), sinkOptions: readSinkOptions(t, o)}
	c.readTopics(o)
	c.group = o.Text(o.Spelled("group_id", "properties.group.id", "group.id"), "")
	if c.start.mode == fromGroup && c.group == "" {
		o.Required("group_id", "billing")
	}
	c.discovery = 10 * time.Second
	if key := o.Spelled("discovery_interval", "scan.topic-partition-discovery.interval"); o.Has(key) {
		if c.discovery = o.Duration(key); c.discovery < 10*time.Millisecond {
			o.Invalid(key, "It must be at least 10 milliseconds.")
		}
	}
	o.RefuseKeys("scan.bounded.mode", "sink.partitioner")
	flinkChoice(o, "properties.isolation.level", "read_committed")
	flinkChoice(o, "properties.enable.auto.commit", "false", "true")
	return c
}

// flinkChoice reads an option that is accepted for Flink's sake, and not listed.
func flinkChoice(o *option.Set, key string, allowed ...string) string {
	if _, given := o.Values[key]; !given {
		return ""
	}
	return o.Choice(key, allowed...)
}

// flinkText is flinkChoice for any value.
func flinkText(o *option.Set, key string) string {
	if _, given := o.Values[key]; !given {
		return ""
	}
	return o.Text(key, "")
}

// list splits at commas, and at Flink's semicolons.
func list(text string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.ReplaceAll(text, ";", ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func (c *connector) readTopics(o *option.Set) {
	if key := o.Spelled("topic_pattern", "topic-pattern"); o.Has(key) {
		_, err := regexp.Compile(o.Values[key])
		if err == nil {
			c.pattern, err = regexp.Compile("^(?:" + o.Values[key] + ")$")
		}
		if err != nil {
			o.Invalid(key, "It must be a regular expression: %v.", err)
		}
		if o.Has("topic") {
			o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `options "topic" and "%s" exclude each other`, key))
		}
		return
	}
	c.topics, c.topicPos = list(o.Required("topic", "orders")), o.Positions["topic"]
	if len(c.topics) == 0 || slices.ContainsFunc(c.topics, func(name string) bool { return !topicName.MatchString(name) }) {
		o.Invalid("topic", "A topic's name has up to 249 letters, digits, periods, underscores and hyphens. For a pattern, use topic_pattern.")
	}
}

// Probe implements driver.Connector.
func (c *connector) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	brokers, err := c.connect(c.impatient())
	if err != nil {
		return err
	}
	defer brokers.Close()
	partitions, err := c.partitions(ctx, brokers)
	if err == nil {
		// This reaches each leader at the address that it advertises.
		_, err = brokers.offsets(ctx, partitions, latest)
	}
	if isMissing(err) && !c.createTopic {
		return sql.AsError(err).At(c.topicPos)
	} else if err != nil && !isMissing(err) {
		return err
	}
	return c.formats.Probe(ctx)
}

// partitions lists those of the table's topics.
func (c *connector) partitions(ctx context.Context, brokers *cluster) ([]partition, error) {
	if c.pattern == nil {
		return brokers.partitions(ctx, c.topics...)
	}
	topics, err := brokers.topicNames(ctx)
	topics = slices.DeleteFunc(topics, func(name string) bool { return name == c.progressTopic || !c.pattern.MatchString(name) })
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	return brokers.partitions(ctx, topics...)
}

// subject returns where the Avro schema of a part of the messages is registered.
func (c *connector) subject(p part, suffix string) string {
	if p.format != message.Avro {
		return ""
	}
	return cmp.Or(p.subject, c.topics[0]+"-"+suffix)
}
