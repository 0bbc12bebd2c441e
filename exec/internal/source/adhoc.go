package source

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// ReadExternal emits the present rows of an external table for an ad-hoc statement. The first bad record is an error.
func ReadExternal(ctx context.Context, env operator.Env) error {
	spec := *env.Spec.Source
	if spec.Table.AppendOnly || connector.IsCaptured(spec.Table) {
		return readSplits(ctx, &spec, env.BatchRows, env.Emit)
	}
	rows := newLatest(env)
	if err := readSplits(ctx, rows.source, env.BatchRows, rows.absorb); err != nil {
		return err
	}
	return rows.emitAll(env)
}

func readSplits(ctx context.Context, spec *jobgraph.Source, batchRows int, emit func(*batch.Batch) error) (err error) {
	if err := connector.Prepare(spec, 1); err != nil {
		return err
	}
	session, err := connector.Start(ctx, driver.Reading{Source: spec, BatchRows: batchRows, ToPresentEnd: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	for _, split := range spec.Splits {
		reader, err := session.Open(split, nil, func() {})
		if err != nil {
			return err
		}
		if err := errors.Join(readSplit(reader, emit), reader.Close()); err != nil {
			return err
		}
	}
	return nil
}

func readSplit(reader driver.Reader, emit func(*batch.Batch) error) error {
	for {
		b, bad, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(bad) > 0:
			return failAt(b, bad[0], emit)
		case b != nil:
			if err := emit(b); err != nil {
				return err
			}
		}
	}
}

// failAt first emits the rows before a bad record, since a LIMIT may want no more.
func failAt(b *batch.Batch, record driver.BadRecord, emit func(*batch.Batch) error) error {
	if b != nil {
		good, _ := slices.BinarySearch(b.Positions, record.Position)
		before := batch.New(b.Types())
		before.AppendRange(b, 0, good)
		if err := emit(before); err != nil {
			return err
		}
	}
	return record.Err
}
