package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// mirrorPause spares the brokers a commit for each checkpoint of a query that is flushed often.
	mirrorPause = 500 * time.Millisecond
	// partingWait is how long a reader or writer that is closing waits for its last request.
	partingWait = 2 * time.Second
)

// groupOffsets returns those that a group has committed.
func (c *cluster) groupOffsets(ctx context.Context, group string, partitions []partition) (map[place]int64, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	for _, topic := range byTopic(partitions) {
		asked := kmsg.OffsetFetchRequestTopic{Topic: topic[0].Topic}
		for _, p := range topic {
			asked.Partitions = append(asked.Partitions, p.Number)
		}
		request.Topics = append(request.Topics, asked)
	}
	task := fmt.Sprintf("read the offsets of group %q", group)
	response, err := request.RequestWith(ctx, c)
	if err == nil && response.ErrorCode != kerr.GroupIDNotFound.Code {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, c.explain(err, task)
	}
	offsets := map[place]int64{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 && p.ErrorCode != kerr.GroupIDNotFound.Code {
				return nil, c.explain(kerr.ErrorForCode(p.ErrorCode), task)
			} else if p.ErrorCode == 0 && p.Offset >= 0 {
				offsets[place{topic.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return offsets, nil
}

func (c *cluster) commit(ctx context.Context, group string, offsets map[partition]int64) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	topics := map[string]int{}
	for p, offset := range offsets {
		if _, listed := topics[p.Topic]; !listed {
			topics[p.Topic] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: p.Topic, TopicID: p.TopicID})
		}
		one := kmsg.NewOffsetCommitRequestTopicPartition()
		one.Partition, one.Offset = p.Number, offset
		topic := &request.Topics[topics[p.Topic]]
		topic.Partitions = append(topic.Partitions, one)
	}
	response, err := request.RequestWith(ctx, c)
	for i := 0; err == nil && i < len(response.Topics); i++ {
		for _, p := range response.Topics[i].Partitions {
			if p.ErrorCode != 0 {
				err = kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return c.explain(err, fmt.Sprintf("commit offsets to group %q", group))
}

// A mirror copies checkpointed offsets to a consumer group, for tools that measure lag. Nothing is resumed from them,
// so a failure is only logged.
type mirror struct {
	brokers *cluster
	group   string
	changed chan struct{}

	mu     sync.Mutex
	unsent map[partition]int64
}

func newMirror(brokers *cluster, group string) *mirror {
	return &mirror{brokers: brokers, group: group, changed: make(chan struct{}, 1), unsent: map[partition]int64{}}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *mirror) note(p partition, offset int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsent[p] = offset
	signal(m.changed)
}

func (m *mirror) run(ctx context.Context) {
	for failures := 0; ; {
		select {
		case <-m.changed:
		case <-ctx.Done():
			parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingWait)
			_ = m.send(parting) // The next checkpoint of the next attempt makes up for it.
			cancel()
			return
		}
		err := m.send(ctx)
		if err == nil {
			failures = 0
		} else if failures++; failures == 1 && ctx.Err() == nil {
			slog.Warn("the offsets of a Kafka source are not mirrored", "group", m.group, "error", err)
		}
		_ = sleep(ctx, mirrorPause*time.Duration(min(failures+1, 60))) // The select sees the end of ctx.
	}
}

func (m *mirror) send(ctx context.Context) error {
	m.mu.Lock()
	sending := maps.Clone(m.unsent)
	m.mu.Unlock()
	if len(sending) == 0 {
		return nil
	}
	if err := m.brokers.commit(ctx, m.group, sending); err != nil {
		signal(m.changed)
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.unsent, func(p partition, offset int64) bool {
		sent, ok := sending[p]
		return ok && sent == offset
	})
	return nil
}
