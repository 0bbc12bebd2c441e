package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A partition is asked for its share of a request's bytes, within these bounds. A larger batch still comes whole.
	minFetchBytes   = 64 << 10
	maxFetchBytes   = 1 << 20
	maxRequestBytes = 8 << 20
)

// A fetchRequest asks for records of partitions that have one leader.
//
// The client's own consumer is not used. It does not tell how far a fetch went past aborted records and markers,
// which FLUSH needs to know, and it holds back all partitions or none.
type fetchRequest struct {
	asks  []ask
	level isolation
	// bytes is the most for each partition, and wait the longest that the broker waits for any.
	bytes int
	wait  time.Duration
}

type ask struct {
	partition
	offset int64
}

type answer struct {
	chunk
	err error
}

// fetch leaves its errors unexplained.
func (c *cluster) fetch(ctx context.Context, f fetchRequest) (map[place]answer, error) {
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(f.wait.Milliseconds()), 1, maxRequestBytes
	request.IsolationLevel, request.SessionEpoch = int8(f.level), -1
	offsets, names := map[place]int64{}, map[id]string{}
	for _, a := range f.asks {
		topic := slices.IndexFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.Topic == a.Topic })
		if topic < 0 {
			topic, request.Topics = len(request.Topics), append(request.Topics, kmsg.FetchRequestTopic{Topic: a.Topic, TopicID: a.TopicID})
		}
		one := kmsg.NewFetchRequestTopicPartition()
		one.Partition, one.FetchOffset, one.PartitionMaxBytes = a.Number, a.offset, int32(f.bytes)
		request.Topics[topic].Partitions = append(request.Topics[topic].Partitions, one)
		offsets[a.place()], names[a.TopicID] = a.offset, a.Topic
	}
	response, err := request.RequestWith(ctx, c.Broker(int(f.asks[0].leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	answers := map[place]answer{}
	for _, topic := range response.Topics {
		for i, p := range topic.Partitions {
			at := place{cmp.Or(topic.Topic, names[topic.TopicID]), p.Partition}
			got, err := newChunk(&topic.Partitions[i], offsets[at], f.level)
			answers[at] = answer{got, err}
		}
	}
	return answers, nil
}
