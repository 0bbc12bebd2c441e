package delivery

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
)

type limits struct {
	// changes ends a delivery at the next checkpoint, so that a backlog does not become one huge transaction.
	changes int64
	// nettedBytes is about how much of a delivery is netted in memory at once.
	nettedBytes int64
}

var defaultLimits = limits{changes: 1 << 20, nettedBytes: 64 << 20}

// A load is the commits of one delivery, and about how much memory their changes would take.
type load struct {
	after, upTo table.Seq
	bytes       int64
}

// overheadBytes is what netting spends on a change besides its values.
const overheadBytes = 96

// measure chooses the next load. From one starting point, a later choice never ends before an earlier one.
func (d *Deliverer) measure(ctx context.Context, after table.Seq, waiting store.Stats) (load, error) {
	whole := load{after, waiting.Changed, waiting.Bytes + overheadBytes*waiting.Rows}
	if waiting.Rows <= d.config.limits.changes {
		return whole, nil
	}
	part, changes, full := load{after: after}, int64(0), errors.New("full")
	err := d.each(ctx, whole, func(b *batch.Batch) error {
		part.bytes += int64(b.Size() + overheadBytes*b.Len)
		for _, commit := range b.Positions {
			if changes++; changes > d.config.limits.changes && table.Seq(commit) > part.upTo {
				return full
			}
			part.upTo = table.Seq(commit)
		}
		// The rest of this commit matters only for its size, and so only to netting.
		if changes > d.config.limits.changes && d.config.Table.AppendOnly {
			return full
		}
		return nil
	})
	if errors.Is(err, full) {
		return part, nil
	}
	part.upTo = whole.upTo
	return part, err
}

// read returns a load as a connector.Writer wants it.
func (d *Deliverer) read(ctx context.Context, l load) (table.Reader, error) {
	if d.config.Table.AppendOnly {
		return d.changes(ctx, l)
	}
	each := func(ctx context.Context, visit func(*batch.Batch) error) error { return d.each(ctx, l, visit) }
	return newNetter(d.config.Table, each, uint64(l.bytes/d.config.limits.nettedBytes)+1), nil
}

func (d *Deliverer) changes(ctx context.Context, l load) (table.Reader, error) {
	columns := make([]int, len(d.config.Table.Columns))
	for i := range columns {
		columns[i] = i
	}
	changes, _, err := d.config.Store.Changes(ctx, d.config.Outbox, columns, l.after, l.upTo)
	return changes, err
}

func (d *Deliverer) each(ctx context.Context, l load, visit func(*batch.Batch) error) error {
	changes, err := d.changes(ctx, l)
	if err != nil {
		return err
	}
	defer changes.Close()
	for {
		b, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
}
