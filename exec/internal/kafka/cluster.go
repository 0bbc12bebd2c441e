package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

// What offsets can be asked for, besides a time in milliseconds.
const (
	// latest is the last stable offset: the end, or else the start of the oldest open transaction.
	latest   = -1
	earliest = -2
)

// An isolation is a level of Kafka's protocol.
type isolation int8

const (
	readUncommitted isolation = iota
	readCommitted
)

// missingTries allows for a broker that has not yet heard of a new topic.
const missingTries = 5

// A cluster asks the brokers about topics. It keeps no answer, since each decides what is read. Its errors are explained.
type cluster struct {
	*kgo.Client
	*access
}

// A partition is named by its topic's id too, which a new topic of the same name does not share. Old brokers give zeros.
type partition struct {
	Topic   string `json:"topic"`
	TopicID id     `json:"topic_id"`
	Number  int32  `json:"partition"`
	leader  int32
}

func (p partition) name() string { return fmt.Sprintf("%s-%d", p.Topic, p.Number) }

// A place is a partition as requests and answers name it.
type place struct {
	topic  string
	number int32
}

func (p partition) place() place { return place{p.Topic, p.Number} }

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// metadata describes all topics if given none.
func (c *cluster) metadata(ctx context.Context, topics ...string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, c)
	return response, c.explain(err, "list the topics")
}

func (c *cluster) topicNames(ctx context.Context) ([]string, error) {
	response, err := c.metadata(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, topic := range response.Topics {
		if !topic.IsInternal && topic.Topic != nil {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// partitions lists those of one or more topics, in order. A leader may be unknown, and is then negative.
func (c *cluster) partitions(ctx context.Context, topics ...string) ([]partition, error) {
	for tries := 1; ; tries++ {
		found, missing, err := c.lookUp(ctx, topics)
		if missing == "" {
			return found, err
		}
		if tries == missingTries || sleep(ctx, backoff(tries)) != nil {
			others, _ := c.topicNames(ctx) // They serve only the hint.
			return nil, sql.Errorf(sql.UndefinedTable, "topic %q does not exist", missing).
				WithHint("%sTo let a query that writes it create it, set create_topic = true.", option.Suggestion(missing, others))
		}
	}
}

func (c *cluster) lookUp(ctx context.Context, topics []string) (found []partition, missing string, _ error) {
	response, err := c.metadata(ctx, topics...)
	if err != nil {
		return nil, "", err
	}
	for _, topic := range response.Topics {
		name := *cmp.Or(topic.Topic, new(""))
		if err := kerr.ErrorForCode(topic.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, name, nil
		} else if err != nil {
			return nil, "", c.explain(err, fmt.Sprintf("describe topic %q", name))
		}
		for _, p := range topic.Partitions {
			found = append(found, partition{Topic: name, TopicID: topic.TopicID, Number: p.Partition, leader: p.Leader})
		}
	}
	slices.SortFunc(found, func(a, b partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
	return found, "", nil
}

// byTopic cuts partitions that are in order into those of each topic.
func byTopic(partitions []partition) (topics [][]partition) {
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			topics = append(topics, nil)
		}
		topics[len(topics)-1] = append(topics[len(topics)-1], p)
	}
	return topics
}

// offsets returns the earliest or latest offsets, or the first at or after a time, which is negative if there is none.
func (c *cluster) offsets(ctx context.Context, partitions []partition, at int64) (map[place]int64, error) {
	return c.offsetsAs(ctx, readCommitted, partitions, at)
}

func (c *cluster) offsetsAs(ctx context.Context, level isolation, partitions []partition, at int64) (map[place]int64, error) {
	offsets := map[place]int64{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(level)
	for _, topic := range byTopic(partitions) {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic[0].Topic}
		for _, p := range topic {
			one := kmsg.NewListOffsetsRequestTopicPartition()
			one.Partition, one.Timestamp = p.Number, at
			asked.Partitions = append(asked.Partitions, one)
		}
		request.Topics = append(request.Topics, asked)
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, c.explain(err, "list offsets")
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, c.explain(err, fmt.Sprintf("list the offsets of topic %q", topic.Topic))
			}
			offsets[place{topic.Topic, p.Partition}] = p.Offset
		}
	}
	if len(offsets) != len(partitions) {
		return nil, sql.Errorf(sql.ProtocolViolation, "Kafka listed the offsets of %d of %d partitions", len(offsets), len(partitions))
	}
	return offsets, nil
}

// create makes a topic unless it exists. Negative counts take the broker's defaults.
func (c *cluster) create(ctx context.Context, topic string, partitions int32, replicas int16, settings map[string]string) error {
	asked := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: partitions, ReplicationFactor: replicas}
	for name, value := range settings {
		asked.Configs = append(asked.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, asked)
	response, err := request.RequestWith(ctx, c)
	for i := 0; err == nil && i < len(response.Topics); i++ {
		if answer := response.Topics[i]; answer.ErrorCode != 0 && answer.ErrorCode != kerr.TopicAlreadyExists.Code {
			err = fmt.Errorf("%w %s", kerr.ErrorForCode(answer.ErrorCode), *cmp.Or(answer.ErrorMessage, new("")))
		}
	}
	return c.explain(err, fmt.Sprintf("create topic %q", topic))
}

// setting returns one of a topic's settings, or "" if this user may not see them.
func (c *cluster) setting(ctx context.Context, topic, name string) (string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}},
	}
	response, err := request.RequestWith(ctx, c)
	for i := 0; err == nil && i < len(response.Resources); i++ {
		for _, config := range response.Resources[i].Configs {
			if config.Name == name && config.Value != nil {
				return *config.Value, nil
			}
		}
		if code := response.Resources[i].ErrorCode; code != kerr.TopicAuthorizationFailed.Code {
			err = kerr.ErrorForCode(code)
		}
	}
	return "", c.explain(err, fmt.Sprintf("read the settings of topic %q", topic))
}
