package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A partition is asked for its share of a request's bytes, within these bounds. A larger batch still comes whole.
	minFetchBytes   = 64 << 10
	maxFetchBytes   = 1 << 20
	maxRequestBytes = 8 << 20
)

var decompressor = kgo.DefaultDecompressor()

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

// A chunk is what one fetch gave for a partition. Reading goes on at next, even if it has no records.
type chunk struct {
	records []*kgo.Record
	next    int64
	slab    *slab
}

// A slab holds a chunk's records, and is used again. To allocate and collect them costs more than to parse their JSON.
type slab struct {
	records []kgo.Record
	// wanted is how many records the chunk at hand has asked for, even if they did not fit.
	wanted int
}

var slabs = sync.Pool{New: func() any { return new(slab) }}

// GetRecords implements kgo.PoolRecords.
func (s *slab) GetRecords(n int) []kgo.Record {
	if s.wanted += n; s.wanted > len(s.records) {
		return nil
	}
	return s.records[s.wanted-n : s.wanted : s.wanted]
}

// PutRecords implements kgo.PoolRecords.
func (*slab) PutRecords([]kgo.Record) {}

// release ends the life of a chunk's records.
func (c chunk) release() {
	if s := c.slab; s.wanted > len(s.records) {
		s.records = make([]kgo.Record, s.wanted+s.wanted/8)
	} else {
		clear(s.records[:s.wanted])
	}
	c.slab.wanted = 0
	slabs.Put(c.slab)
}

type answer struct {
	chunk
	err error
}

// fetch leaves its errors unexplained. When it reads uncommitted, it also returns the markers that end transactions.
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
	options := kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted()}
	if f.level == readUncommitted {
		options = kgo.ProcessFetchPartitionOpts{KeepControlRecords: true}
	}
	answers := map[place]answer{}
	for _, topic := range response.Topics {
		options.Topic = cmp.Or(topic.Topic, names[topic.TopicID])
		for i, p := range topic.Partitions {
			at := place{options.Topic, p.Partition}
			options.Partition, options.Offset = p.Partition, offsets[at]
			if p.ErrorCode == 0 && len(p.RecordBatches) == 0 {
				continue
			}
			records := slabs.Get().(*slab)
			options.Pools = []kgo.Pool{records}
			fetched, next := kgo.ProcessFetchPartition(options, &topic.Partitions[i], decompressor, nil)
			if fetched.Err != nil {
				answers[at] = answer{err: fetched.Err}
			} else {
				answers[at] = answer{chunk: chunk{records: fetched.Records, next: next, slab: records}}
			}
		}
	}
	return answers, nil
}
