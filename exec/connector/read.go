package connector

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Prepare completes a source of any kind before its job is submitted. For an external table it fixes the starting point,
// and returns splits such that consecutive runs of them, by their sizes, make even shares for that many subtasks.
func Prepare(source *jobgraph.Source, parallelism int) error {
	if source.Table.Kind != catalog.External {
		return ApplyTiming(source)
	}
	s, timing, err := configureSource(source.Table)
	if err != nil {
		return err
	}
	// Lateness is judged within a split, so the splits of a job that uses event time must not depend on its parallelism.
	// Changes keep their order only within a split.
	if source.EventTime || !source.Table.AppendOnly || parallelism < 1 {
		parallelism = 1
	}
	timing.apply(source)
	ctx, cancel := context.WithTimeout(context.Background(), answerWait)
	defer cancel()
	source.Splits, source.Bounded, err = s.Plan(ctx, withoutComputed(source).Columns, parallelism)
	return err
}

// SplitsAreOrdered reports whether a table's splits are parts of one log, to be read in the order of their names.
func SplitsAreOrdered(t *catalog.Table) bool { return !t.AppendOnly && connectorName(t) == "file" }

// Start begins to read a source that Prepare has completed. It serves package exec alone.
func Start(ctx context.Context, reading driver.Reading) (driver.Session, error) {
	whole := reading.Source
	s, _, err := configureSource(whole.Table)
	if err != nil {
		return nil, err
	}
	reading.Source, reading.BatchRows = withoutComputed(whole), cmp.Or(reading.BatchRows, batch.DefaultRows)
	session, err := s.Start(ctx, reading)
	if err != nil || !slices.ContainsFunc(whole.Table.Columns, isComputed) {
		return session, err
	}
	if follower, follows := session.(driver.Follower); follows {
		return computingFollower{follower, whole}, nil
	}
	return computingSession{session, whole}, nil
}

func configureSource(t *catalog.Table) (driver.Source, timing, error) {
	c, times, err := configure(t, nil)
	s, readable := c.(driver.Source)
	switch {
	case err != nil:
	case c == nil:
		err = sql.Errorf(sql.WrongObjectType, "cannot read table %q, because a blackhole keeps no rows", t.Name).
			WithHint("To see a query's result, create the query without INTO.")
	case !readable:
		err = sql.Errorf(sql.WrongObjectType, "cannot read table %q, because connector %s only writes", t.Name, connectorName(t))
	case len(t.Columns) == 0:
		err = needsColumns(t)
	}
	return s, times, err
}
