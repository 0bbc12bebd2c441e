package kafka

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// The modes have Flink's names.
const (
	fromEarliest = "earliest-offset"
	fromLatest   = "latest-offset"
	fromTime     = "timestamp"
	fromGroup    = "group-offsets"
	fromOffsets  = "specific-offsets"
)

// A start says where a query begins in the partitions that exist when it is created.
type start struct {
	mode    string
	millis  int64
	offsets map[int32]int64
	// otherwise is where to begin if the group or the list has no offset: earliest, latest or none.
	otherwise string
}

func readStart(o *option.Set) start {
	s := start{mode: fromEarliest, otherwise: flinkChoice(o, "properties.auto.offset.reset", "earliest", "latest", "none")}
	key := o.Spelled("start", "scan.startup.mode")
	switch mode := strings.ToLower(strings.TrimSpace(o.Text(key, "earliest"))); mode {
	case "earliest", fromEarliest:
	case "latest", fromLatest:
		s.mode = fromLatest
	case "group", fromGroup:
		s.mode = fromGroup
	case fromTime:
		const millis = "scan.startup.timestamp-millis"
		o.Required(millis, "1772600767000")
		s.mode, s.millis = fromTime, o.Integer(millis, 0, 0, math.MaxInt64)
	case fromOffsets:
		s.mode, s.offsets = fromOffsets, readOffsets(o, "scan.startup.specific-offsets")
	default:
		at, err := types.Parse(types.Of(types.Timestamptz), o.Values[key])
		if err != nil {
			o.Invalid(key, "%sIt must be earliest, latest, group, or a time such as '2026-03-04 05:06:07+00'.",
				option.Suggestion(mode, []string{"earliest", "latest", "group", fromEarliest, fromLatest, fromGroup, fromTime, fromOffsets}))
		}
		s.mode, s.millis = fromTime, (max(at.Int, 0)+999)/1000
	}
	return s
}

func readOffsets(o *option.Set, key string) map[int32]int64 {
	const example = "partition:0,offset:42;partition:1,offset:300"
	offsets := map[int32]int64{}
	for item := range strings.SplitSeq(strings.Trim(strings.ReplaceAll(o.Required(key, example), " ", ""), ";"), ";") {
		var number int32
		var offset int64
		if _, err := fmt.Sscanf(item+"\n", "partition:%d,offset:%d\n", &number, &offset); err != nil || offset < 0 {
			o.Invalid(key, "Write it as '%s'.", example)
		}
		offsets[number] = offset
	}
	return offsets
}

// startOffsets turns the start into an offset for each partition. ends holds their latest offsets.
func (c *connector) startOffsets(ctx context.Context, brokers *cluster, partitions []partition, ends map[place]int64) (map[place]int64, error) {
	switch c.start.mode {
	case fromLatest:
		return ends, nil
	case fromEarliest:
		return brokers.offsets(ctx, partitions, earliest)
	case fromTime:
		starts, err := brokers.offsets(ctx, partitions, c.start.millis)
		for at, offset := range starts {
			if offset < 0 {
				starts[at] = ends[at]
			}
		}
		return starts, err
	}
	given, err := c.givenOffsets(ctx, brokers, partitions)
	if err != nil {
		return nil, err
	}
	starts := maps.Clone(ends)
	if c.start.otherwise != "latest" {
		if starts, err = brokers.offsets(ctx, partitions, earliest); err != nil {
			return nil, err
		}
	}
	for _, p := range partitions {
		if _, ok := given[p.place()]; !ok && c.start.otherwise == "none" {
			return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "there is no offset to start partition %s from", p.name()).
				WithHint("Set 'properties.auto.offset.reset' to 'earliest' or 'latest'.")
		}
	}
	maps.Copy(starts, given)
	return starts, nil
}

func (c *connector) givenOffsets(ctx context.Context, brokers *cluster, partitions []partition) (map[place]int64, error) {
	if c.start.mode == fromGroup {
		return brokers.groupOffsets(ctx, c.group, partitions)
	}
	given := map[place]int64{}
	for _, p := range partitions {
		if offset, ok := c.start.offsets[p.Number]; ok {
			given[p.place()] = offset
		}
	}
	if len(byTopic(partitions)) != 1 || len(given) != len(c.start.offsets) {
		return nil, sql.Errorf(sql.InvalidParameterValue, `option "scan.startup.specific-offsets" must name partitions of a single topic`).
			WithDetail("The table has %d partitions in %d topics.", len(partitions), len(byTopic(partitions)))
	}
	return given, nil
}
