package cluster

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// How much of a table's changes its subscribers can fall behind by or resume from, unless Options say otherwise.
const (
	DefaultSubscribeRetention = time.Hour
	DefaultSubscribeBytes     = 256 << 20
)

// stampColumns is how many columns come before the table's.
const stampColumns = 2

// SubscriptionRows describes the rows of a subscription to t: a checkpoint, a diff, and the columns of t.
func SubscriptionRows(t *catalog.Table) *catalog.Table {
	rows := &catalog.Table{Columns: []catalog.Column{
		{Name: "checkpoint", Type: types.Of(types.Int8)}, {Name: "diff", Type: types.Of(types.Int4)},
	}}
	for _, column := range t.Columns {
		rows.Columns = append(rows.Columns, catalog.Column{Name: column.Name, Type: column.Type})
	}
	return rows
}

// SubscribeOptions say what a Subscription gives. The zero value is the present rows, and then their changes.
type SubscribeOptions struct {
	// After, if set, is a checkpoint of which the subscriber has had all. It gets the changes since, and no rows.
	After *table.Seq
	// SkipRows begins with the next change.
	SkipRows bool
	// Progress ends each checkpoint with a row whose diff is 0 and whose other columns are NULL.
	Progress bool
}

// A Subscription is a table's rows and then its changes, as SubscriptionRows. A checkpoint is a commit. Each has its
// removed rows (diff -1) and then its added ones (1). A Subscription never holds up a commit.
// One goroutine at a time makes the calls, of which the last is Close.
type Subscription struct {
	source   *store.Subscription
	progress bool
	out      *batch.Batch
}

// Subscribe follows a stored or sink table. An After that is no longer retained is 72000.
func (c *Cluster) Subscribe(ctx context.Context, t *catalog.Table, options SubscribeOptions) (*Subscription, error) {
	source, err := c.feed.Subscribe(ctx, t, store.Start{After: options.After, SkipRows: options.SkipRows})
	if err != nil {
		return nil, err
	}
	return &Subscription{source, options.Progress, batch.New(SubscriptionRows(t).Types())}, nil
}

// Checkpoint is the one up to which all has been read. Before the first Read it is where the subscription starts.
func (s *Subscription) Checkpoint() table.Seq { return s.source.Position() }

// Wait returns once Read may have rows, or an error to report. If ctx ends first, nothing is lost.
func (s *Subscription) Wait(ctx context.Context) error { return s.source.Wait(ctx) }

// Read lends emit the whole checkpoints that have been committed since the last call, and waits for no more.
// An error is final: 72000 if the subscriber fell too far behind, and 42P01 if the table was dropped.
func (s *Subscription) Read(ctx context.Context, emit func(*batch.Batch) error) error {
	rows := &changeRows{s, emit}
	if err := s.source.Read(ctx, rows); err != nil {
		return err
	}
	return rows.flush()
}

// Close may be repeated.
func (s *Subscription) Close() { s.source.Close() }

// changeRows is the store.Receiver that gathers a subscription's rows into batches.
type changeRows struct {
	*Subscription
	emit func(*batch.Batch) error
}

func (c *changeRows) Rows(seq table.Seq, diff int64, b *batch.Batch, rows []int32) error {
	for i, column := range c.out.Cols[stampColumns:] {
		column.AppendRows(b.Cols[i], rows)
	}
	return c.stamp(seq, diff, len(rows))
}

func (c *changeRows) Complete(seq table.Seq) error {
	if !c.progress {
		return nil
	}
	for _, column := range c.out.Cols[stampColumns:] {
		column.AppendNull()
	}
	return c.stamp(seq, 0, 1)
}

func (c *changeRows) stamp(seq table.Seq, diff int64, rows int) error {
	for range rows {
		c.out.Cols[0].AppendValue(types.Value{Int: int64(seq)})
		c.out.Cols[1].AppendValue(types.Value{Int: diff})
	}
	if c.out.Len += rows; c.out.Full(batch.DefaultRows) {
		return c.flush()
	}
	return nil
}

func (c *changeRows) flush() error {
	if c.out.Len == 0 {
		return nil
	}
	defer c.out.Reset()
	return c.emit(c.out)
}
