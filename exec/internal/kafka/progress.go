package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// Each transaction of a writer holds a record, keyed by its id, in partition 0 of a compacted topic.
// A consumer group's offsets would serve too, but they expire while a query is paused or idle.
type progress struct {
	Version int       `json:"version"`
	UpTo    table.Seq `json:"up_to"`
}

const (
	// recentOffsets is how far back a writer first looks for its progress.
	recentOffsets = 4096
	// commitMarker is the type in the key of a marker, after its version.
	commitMarker = 1
)

func encodeProgress(upTo table.Seq) []byte {
	encoded, _ := json.Marshal(progress{Version: version, UpTo: upTo}) // It holds only numbers.
	return encoded
}

// progressPartitioner places all other records as Kafka's own producer does.
type progressPartitioner struct{ topic string }

func (p progressPartitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.topic {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
}

func (c *cluster) createProgress(ctx context.Context, topic string) error {
	described, err := c.metadata(ctx, topic)
	if err != nil {
		return err
	}
	if len(described.Topics) == 0 || described.Topics[0].ErrorCode != 0 {
		// Only full segments are compacted, and hosted brokers allow none much smaller.
		settings := map[string]string{"cleanup.policy": "compact", "segment.bytes": fmt.Sprint(64 << 20)}
		if err := c.create(ctx, topic, 1, int16(min(len(described.Brokers), 3)), settings); err != nil {
			return sql.AsError(err).WithHint("A sink notes its progress there. Create it with cleanup.policy=compact, or name such a topic in progress_topic.")
		}
	}
	return c.checkProgress(ctx, topic)
}

// checkProgress refuses a topic that has lost, or could lose, a writer's progress.
func (c *cluster) checkProgress(ctx context.Context, topic string) error {
	if _, err := c.partitions(ctx, topic); isMissing(err) {
		return sql.Errorf(sql.UndefinedTable, "topic %q, which says what has been delivered, does not exist", topic).
			WithHint("Create it with cleanup.policy=compact and resume the query. Its last delivery may then be repeated.")
	} else if err != nil {
		return err
	}
	policy, err := c.setting(ctx, topic, "cleanup.policy")
	if err == nil && policy != "" && policy != "compact" {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "topic %q has cleanup.policy=%s, so it could forget what has been delivered", topic, policy).
			WithHint("Set its cleanup.policy to compact, or name another topic in progress_topic.")
	}
	return err
}

// readProgress returns the last that a writer committed. All its transactions must have ended.
func (c *cluster) readProgress(ctx context.Context, topic, writerID string) (table.Seq, error) {
	partitions, err := c.partitions(ctx, topic)
	if err != nil {
		return 0, err
	}
	p := partitions[0]
	firsts, err := c.offsets(ctx, partitions[:1], earliest)
	if err != nil {
		return 0, err
	}
	ends, err := c.offsetsAs(ctx, readUncommitted, partitions[:1], latest)
	if err != nil {
		return 0, err
	}
	first, end := firsts[p.place()], ends[p.place()]
	var last *record
	for from, back := end, int64(recentOffsets); last == nil && from > first; back *= 16 {
		from = max(end-back, first)
		if last, err = c.lastCommitted(ctx, p, from, end, writerID); err != nil {
			return 0, c.explain(err, fmt.Sprintf("read topic %q", topic))
		}
	}
	var found progress
	if last != nil && last.value != nil && (json.Unmarshal(last.value, &found) != nil || found.Version != version) {
		return 0, sql.Errorf(sql.DataCorrupted, "offset %d of topic %q is damaged, or comes from a later release", last.offset, topic)
	}
	return found.UpTo, nil
}

// lastCommitted pairs records with their markers itself. To read committed would be to wait for the transactions of
// all other writers, even of one that has died.
func (c *cluster) lastCommitted(ctx context.Context, p partition, from, end int64, key string) (committed *record, _ error) {
	var open *record
	for unread := (chunk{next: from, end: from}); unread.next < end; {
		if unread.next == unread.end {
			answers, err := c.fetch(ctx, fetchRequest{asks: []ask{{p, unread.end}}, level: readUncommitted, bytes: maxRequestBytes, wait: longWait})
			if err = cmp.Or(err, answers[p.place()].err); err != nil {
				return nil, err
			} else if got := answers[p.place()].chunk; got.end > unread.end {
				unread = got
			}
		}
		records, err := unread.take(nil, recentOffsets, end)
		if err != nil {
			return nil, err
		}
		for i, r := range records {
			switch isMarker := r.batch.Attributes&controlBit != 0; {
			case !isMarker && string(r.key) == key:
				open = &records[i]
			case isMarker && open != nil && r.batch.ProducerID == open.batch.ProducerID:
				if len(r.key) >= 4 && binary.BigEndian.Uint16(r.key[2:]) == commitMarker {
					committed = open
				}
				open = nil
			}
		}
	}
	if open != nil {
		return nil, sql.Errorf(sql.SerializationFailure, "another writer has an open transaction in topic %q", p.Topic)
	}
	return committed, nil
}
