package connector

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func isComputed(c catalog.Column) bool { return c.Computed != nil }

// definitions returns an expression for each column of a source, and the positions in the table that they read.
func definitions(source *jobgraph.Source) (exprs []scalar.Expr, needed []int) {
	for _, position := range source.Columns {
		c := source.Table.Columns[position]
		exprs = append(exprs, *cmp.Or(c.Computed, new(scalar.Column(position, c.Type))))
	}
	return exprs, scalar.Expr{Args: exprs}.Columns()
}

// withoutComputed returns what to ask of the connector, so that all the source's columns can be had.
func withoutComputed(source *jobgraph.Source) *jobgraph.Source {
	if !slices.ContainsFunc(source.Table.Columns, isComputed) {
		return source
	}
	asked := *source
	asked.Table, asked.Columns = source.Table.Supplied(), nil
	_, needed := definitions(source)
	for _, position := range needed {
		asked.Columns = append(asked.Columns, asked.Table.ColumnIndex(source.Table.Columns[position].Name))
	}
	return &asked
}

// A computingReader makes a source's columns of those that its connector supplies.
type computingReader struct {
	driver.Reader
	supplied []jobgraph.Column
	programs []*eval.Program

	computed batch.Batch
	failures []eval.Failure
	kept     []int32
	good     *batch.Batch
	bad      []driver.BadRecord
}

// computing takes over a reader of withoutComputed(source).
func computing(reader driver.Reader, source *jobgraph.Source) (driver.Reader, error) {
	exprs, needed := definitions(source)
	r := &computingReader{Reader: reader, good: &batch.Batch{}}
	for _, position := range needed {
		c := source.Table.Columns[position]
		r.supplied = append(r.supplied, jobgraph.Column{Name: c.Name, Type: c.Type})
	}
	for _, e := range exprs {
		program, err := eval.Compile(e.Renumber(func(position int) int { return slices.Index(needed, position) }), time.Now())
		if err != nil {
			return nil, errors.Join(err, reader.Close())
		}
		r.programs, r.good.Cols = append(r.programs, program), append(r.good.Cols, batch.NewVector(e.Type))
	}
	if tail, follows := reader.(driver.Tail); follows {
		return computingTail{r, tail}, nil
	}
	return r, nil
}

func (r *computingReader) Read() (*batch.Batch, []driver.BadRecord, error) {
	b, bad, err := r.Reader.Read()
	if err != nil || b == nil {
		return nil, bad, err
	}
	if b.Len == 0 {
		r.good.Reset()
		return r.good, bad, nil
	}
	cols := r.computed.Cols[:0]
	r.failures = r.failures[:0]
	for _, program := range r.programs {
		values, failures := program.Eval(b)
		cols, r.failures = append(cols, values), append(r.failures, failures...)
	}
	r.computed = *b
	r.computed.Cols = cols
	if len(r.failures) == 0 {
		return &r.computed, bad, nil
	}
	r.setFailuresAside(b, bad)
	return r.good, r.bad, nil
}

// setFailuresAside reports each failed row once, for its first failure, in order among the records that did not parse.
func (r *computingReader) setFailuresAside(b *batch.Batch, unparsed []driver.BadRecord) {
	r.bad, r.kept = append(r.bad[:0], unparsed...), batch.AllRows(r.kept, b.Len)
	const failed = -1
	for _, failure := range r.failures {
		if r.kept[failure.Row] != failed {
			r.kept[failure.Row] = failed
			row := operator.RejectRow(operator.Expression, failure.Err, b, failure.Row, r.supplied)
			r.bad = append(r.bad, driver.BadRecord{Position: row.Position, Raw: row.Raw, Err: row.Err, Computing: true})
		}
	}
	slices.SortStableFunc(r.bad, func(x, y driver.BadRecord) int { return cmp.Compare(x.Position, y.Position) })
	r.good.Reset()
	r.good.AppendRows(&r.computed, slices.DeleteFunc(r.kept, func(row int32) bool { return row == failed }))
}

type computingTail struct {
	*computingReader
	tail driver.Tail
}

func (t computingTail) Reached() int64 { return t.tail.Reached() }

type computingSession struct {
	driver.Session
	source *jobgraph.Source
}

func (s computingSession) Open(split jobgraph.Split, position []byte, wake func()) (driver.Reader, error) {
	reader, err := s.Session.Open(split, position, wake)
	if err != nil {
		return nil, err
	}
	return computing(reader, s.source)
}

type computingFollower struct {
	driver.Follower
	source *jobgraph.Source
}

func (f computingFollower) Open(split jobgraph.Split, position []byte, wake func()) (driver.Reader, error) {
	return computingSession{f.Follower, f.source}.Open(split, position, wake)
}
