// Package connector joins external tables to the connectors that read and write them. It checks their options,
// and adds their computed columns. Watermarks, checkpoints and rejected rows are left to the subtask.
package connector

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/kafka"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/exec/internal/postgres"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

const (
	blackhole = "blackhole"
	// answerWait bounds how long a statement waits for a system outside to answer.
	answerWait = 30 * time.Second
)

var connectors = map[string]func(*catalog.Table, *option.Set) driver.Connector{
	"datagen":      newDatagenSource,
	"file":         newFileConnector,
	"kafka":        kafka.New,
	"upsert-kafka": kafka.New,
	"postgres":     postgres.NewSink,
	postgresCDC:    postgres.NewSource,
}

// Check validates the options of a table that is being created or altered, and that its data can be reached.
// t.Options is the whole set. Those also in written give an error its position. It sets t.Retention.
func Check(t *catalog.Table, written []statement.Option) error {
	c, times, err := configure(t, written)
	if err != nil {
		return err
	}
	if t.Retention = times.retentionOf(t); c == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWait)
	defer cancel()
	return c.Probe(ctx)
}

func connectorName(t *catalog.Table) string { return strings.ToLower(t.Options["connector"]) }

// configure reads all of a table's options. The connector is nil for a stored table and for a blackhole.
func configure(t *catalog.Table, written []statement.Option) (c driver.Connector, times timing, _ error) {
	o := option.NewSet(t.Options, written)
	name := o.Choice("connector", append(slices.Sorted(maps.Keys(connectors)), blackhole)...)
	if err := o.Failure(); err != nil {
		return nil, times, err
	}
	owner := "a table with no connector"
	if name != "" {
		owner = "connector " + name
	}
	if name != blackhole {
		times = readTiming(t, o)
		times.check(t, o)
	}
	if newConnector := connectors[name]; newConnector != nil {
		c = newConnector(t.Supplied(), o)
	}
	if err := checkColumns(t, c); err != nil {
		return nil, times, err.At(o.Positions["connector"])
	}
	return c, times, o.Finish(owner)
}

func checkColumns(t *catalog.Table, c driver.Connector) *sql.Error {
	name := connectorName(t)
	switch _, writable := c.(driver.Sink); {
	case !strings.HasSuffix(name, "kafka") && slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Metadata != "" }):
		return sql.Unsupported("a METADATA column outside a Kafka table")
	case len(t.PartitionedBy) > 0 && name != "file":
		return sql.Unsupported("PARTITIONED BY outside a file table")
	case c == nil:
		return nil
	case len(t.Columns) == 0 && !writable:
		return needsColumns(t)
	case slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Default != nil }):
		return sql.Unsupported("DEFAULT in a table of connector " + name).WithHint("Use coalesce in the query.")
	default:
		return nil
	}
}

func needsColumns(t *catalog.Table) *sql.Error {
	return sql.Errorf(sql.InvalidTableDefinition, "table %q of connector %s needs columns to be read", t.Name, connectorName(t)).
		WithHint("List them after the table's name, as in (id BIGINT, name TEXT).")
}
