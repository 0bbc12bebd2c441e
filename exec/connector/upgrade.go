package connector

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

var (
	timingKeys = []string{"max_future", "idle_timeout", "idle_advance", "discovery_interval", "scan.topic-partition-discovery.interval"}
	// kafkaStartKey matches, in every spelling, the options that say which partitions are read, and from where.
	kafkaStartKey = regexp.MustCompile(`^(topic|topic.pattern|start|scan\.startup\..*)$|group.id$|offset\.reset$`)
)

// Origin sums up all about an external table that says which records it has, and what a place among them means.
// The columns of a log in Kafka are no part of that, since its offsets hold whatever is read.
func Origin(t *catalog.Table) string {
	if connectorName(t) == "kafka" && t.AppendOnly {
		return summary(recordOptions(t))
	}
	return summary(recordOptions(t), t.Columns, t.Key, t.AppendOnly)
}

// Beginning sums up all about an external table on which the splits that Recall returns depend.
func Beginning(t *catalog.Table) string {
	options := recordOptions(t)
	if strings.HasSuffix(connectorName(t), "kafka") {
		maps.DeleteFunc(options, func(key, _ string) bool { return !kafkaStartKey.MatchString(key) })
	}
	return summary(options)
}

// recordOptions lets Kafka move to another address, since splits know their topic by its id.
func recordOptions(t *catalog.Table) map[string]string {
	options := placeOptions(t)
	if strings.HasSuffix(connectorName(t), "kafka") {
		maps.DeleteFunc(options, func(key, _ string) bool { return addressKey.MatchString(key) })
	}
	return options
}

// Destination sums up all about an external table that says where rows are written, and in what form.
func Destination(t *catalog.Table) string {
	return summary(placeOptions(t), t.Columns, t.Key, t.AppendOnly, t.PartitionedBy)
}

// placeOptions leaves out logins and timing.
func placeOptions(t *catalog.Table) map[string]string {
	options := maps.Clone(t.Options)
	maps.DeleteFunc(options, func(key, _ string) bool {
		return loginKey.MatchString(key) || s3LoginKey.MatchString(key) || slices.Contains(timingKeys, key)
	})
	if address, set := options["url"]; set {
		options["url"] = withoutLogin(address)
	}
	return options
}

func summary(parts ...any) string {
	encoded, _ := json.Marshal(parts) // They are plain data.
	return string(encoded)
}

// Continue completes a source, in place of Prepare, so that it goes on from the saved state of old.
// Their tables have the same Origin. It touches nothing outside.
func Continue(source, old *jobgraph.Source) error {
	source.Splits, source.Bounded, source.Reader, source.Mirror = old.Splits, old.Bounded, old.Reader, old.Mirror
	source.Bridge, source.ReflectsUpTo = old.Bridge, old.ReflectsUpTo
	return ApplyTiming(source)
}

// ApplyTiming gives a source the options of its table that read the clock.
func ApplyTiming(source *jobgraph.Source) error {
	o := option.NewSet(source.Table.Options, nil)
	readTiming(source.Table, o).apply(source)
	return o.Failure()
}

// Recall looks at whether an external table still holds all that the known splits have had. It serves package exec alone.
// The splits, if there are any, read it again from their start, or from as near as is left. Otherwise Prepare does that.
// Each of lost is a clause about the table.
func Recall(ctx context.Context, t *catalog.Table, known []driver.Place) (splits []jobgraph.Split, lost []string, _ error) {
	s, _, err := configureSource(t)
	recaller, forgets := s.(driver.Recaller)
	if err != nil || !forgets {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	return recaller.Recall(ctx, known)
}
