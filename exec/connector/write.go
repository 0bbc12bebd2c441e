package connector

import (
	"context"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// SinkKind says how a query writes INTO an external table.
func SinkKind(t *catalog.Table) (jobgraph.SinkKind, error) {
	if connectorName(t) == blackhole {
		return jobgraph.BlackholeSink, nil
	}
	_, err := configureSink(t)
	return jobgraph.ExternalSink, err
}

// Admit reports what would keep a query from writing the table of its jobgraph.ExternalSink.
func Admit(ctx context.Context, t *catalog.Table) error {
	sink, err := configureSink(t)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	return sink.Admit(ctx)
}

func configureSink(t *catalog.Table) (driver.Sink, error) {
	c, _, err := configure(t, nil)
	sink, writable := c.(driver.Sink)
	if err == nil && !writable {
		err = sql.Errorf(sql.WrongObjectType, "cannot write to table %q, because connector %s only reads", t.Name, connectorName(t)).
			WithHint("Write to a stored table, or leave out INTO and read the query's own table.")
	}
	return sink, err
}

// A Writer delivers a query's committed rows exactly once.
type Writer = driver.Writer

// OpenWriter fences the earlier writers of that id.
func OpenWriter(ctx context.Context, t *catalog.Table, id string) (Writer, error) {
	sink, err := configureSink(t)
	if err != nil {
		return nil, err
	}
	return sink.OpenWriter(ctx, id)
}

// Forget removes what the writers of a dropped query kept outside, but not its rows.
func Forget(ctx context.Context, t *catalog.Table, id string) error {
	sink, err := configureSink(t)
	if err != nil {
		return err
	}
	return sink.Forget(ctx, id)
}

// Passing reports whether a connector's error may go away by itself.
func Passing(err error) bool { return driver.Passing(err) }
