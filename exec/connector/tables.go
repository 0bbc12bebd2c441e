package connector

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

const blackhole = "blackhole"

// A source is an external table whose options have been understood.
type source interface {
	// probe reports what would keep the table from being read.
	probe() error
	// plan fixes the starting point. The splits are for at most that many subtasks.
	plan(columns []int, subtasks int) (splits []jobgraph.Split, bounded bool, err error)
	open(Request) (Reader, error)
}

var (
	sources = map[string]func(*catalog.Table, *options) source{"file": newFileSource, "datagen": newDatagenSource}

	unsupportedConnectors = []string{"kafka", "upsert-kafka", "postgres", "postgres-cdc"}
	// unsupportedOptions would apply to a table of any kind.
	unsupportedOptions = []string{"retention"}
)

// Check validates the options of a table that is being created or altered, and that its data can be read.
// t.Options is the whole set. Those also in written give an error its position.
func Check(t *catalog.Table, written []statement.Option) error {
	s, _, err := configure(t, written)
	if err != nil || s == nil {
		return err
	}
	return s.probe()
}

// Prepare completes a source of any kind before its job is submitted. For an external table it fixes the starting point,
// and returns splits such that consecutive runs of them, by their sizes, make even shares for that many subtasks.
func Prepare(source *jobgraph.Source, parallelism int) error {
	if source.Table.Kind != catalog.External {
		o := newOptions(source.Table.Options, nil)
		readTiming(o).apply(source)
		return o.failure()
	}
	s, timing, err := configureSource(source.Table)
	if err != nil {
		return err
	}
	// Lateness is judged within a split, so the splits of a job that uses event time must not depend on its parallelism.
	if source.EventTime || parallelism < 1 {
		parallelism = 1
	}
	timing.apply(source)
	source.Splits, source.Bounded, err = s.plan(withoutComputed(source).Columns, parallelism)
	return err
}

// Open starts to read a split that Prepare made. It is cheap enough to close and reopen a Reader between batches.
func Open(request Request) (Reader, error) {
	s, _, err := configureSource(request.Source.Table)
	if err != nil {
		return nil, err
	}
	request.BatchRows = cmp.Or(request.BatchRows, batch.DefaultRows)
	whole := request.Source
	request.Source = withoutComputed(whole)
	reader, err := s.open(request)
	if err != nil || !slices.ContainsFunc(whole.Table.Columns, isComputed) {
		return reader, err
	}
	return computing(reader, whole)
}

// SinkKind says how a query writes INTO an external table.
func SinkKind(t *catalog.Table) (jobgraph.SinkKind, error) {
	name := connectorName(t)
	if name != blackhole {
		return "", sql.Unsupported(fmt.Sprintf("writing to table %q of connector %s", t.Name, name)).
			WithHint("Write to a stored table, or leave out INTO and read the query's own table.")
	}
	return jobgraph.BlackholeSink, nil
}

func connectorName(t *catalog.Table) string { return strings.ToLower(t.Options["connector"]) }

// configure reads all of a table's options. The source is nil for a stored table and for a blackhole.
func configure(t *catalog.Table, written []statement.Option) (s source, times timing, _ error) {
	o := newOptions(t.Options, written)
	o.refuse(unsupportedConnectors, "connector")
	name := o.choice("connector", append(slices.Sorted(maps.Keys(sources)), blackhole)...)
	if err := o.failure(); err != nil {
		return nil, times, err
	}
	owner := "a table with no connector"
	if name != "" {
		owner = "connector " + name
	}
	if name != blackhole {
		o.refuseKeys(unsupportedOptions...)
		times = readTiming(o)
		times.check(t, o)
	}
	if newSource := sources[name]; newSource != nil {
		t = suppliedTable(t)
		if err := checkColumns(t, name); err != nil {
			return nil, times, err.At(o.positions["connector"])
		}
		s = newSource(t, o)
	}
	return s, times, o.finish(owner)
}

func configureSource(t *catalog.Table) (source, timing, error) {
	s, times, err := configure(t, nil)
	if err == nil && s == nil {
		err = sql.Errorf(sql.WrongObjectType, "cannot read table %q, because a blackhole keeps no rows", t.Name).
			WithHint("To see a query's result, create the query without INTO.")
	}
	return s, times, err
}

func checkColumns(t *catalog.Table, connector string) *sql.Error {
	if len(t.Columns) == 0 {
		return sql.Errorf(sql.InvalidTableDefinition, "a table of connector %s needs columns", connector).
			WithHint("List them after the table's name, as in (id BIGINT, name TEXT).")
	}
	if slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Default != nil }) {
		return sql.Unsupported("DEFAULT in a table of connector " + connector).WithHint("Use coalesce in the query.")
	}
	return nil
}

func newSplit(name string, size int64, spec any) (jobgraph.Split, error) {
	encoded, err := json.Marshal(spec)
	return jobgraph.Split{Name: name, Size: size, Spec: encoded}, err
}

func decodeSpec(split jobgraph.Split, spec any) error {
	if err := json.Unmarshal(split.Spec, spec); err != nil {
		return sql.Errorf(sql.DataCorrupted, "the stored description of split %q is damaged: %v", split.Name, err)
	}
	return nil
}
