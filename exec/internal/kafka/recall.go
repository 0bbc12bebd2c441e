package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Recall implements driver.Recaller. A partition that is not known began at offset 0, as in a survey.
func (c *connector) Recall(ctx context.Context, known []driver.Place) (splits []jobgraph.Split, lost []string, _ error) {
	began := map[string]spec{}
	for _, split := range known {
		s, err := resume(split.Split, nil)
		if err != nil {
			return nil, nil, err
		}
		began[split.Name] = s
	}
	brokers, err := c.connect(c.impatient())
	if err != nil {
		return nil, nil, err
	}
	defer brokers.Close()
	partitions, err := c.partitions(ctx, brokers)
	if err != nil {
		return nil, nil, err
	}
	firsts, err := brokers.offsets(ctx, partitions, earliest)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range partitions {
		was, first := began[p.name()], firsts[p.place()]
		switch delete(began, p.name()); {
		case was.TopicID.differs(p.TopicID):
			was.Start, lost = 0, append(lost, fmt.Sprintf("partition %s has been deleted and made again", p.name()))
		case first > was.Start:
			lost = append(lost, fmt.Sprintf("offsets %d to %d of partition %s have been deleted", was.Start, first-1, p.name()))
		}
		start := max(was.Start, first)
		split, err := newSplit(p, start, max(was.End, start))
		if err != nil {
			return nil, nil, err
		}
		splits = append(splits, split)
	}
	for _, name := range slices.Sorted(maps.Keys(began)) {
		lost = append(lost, fmt.Sprintf("partition %s has been deleted", name))
	}
	return splits, lost, nil
}
