package source

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// changes reads a stored or sink table, or a mirror: its rows as of the job's start, then each commit that is granted.
// A barrier falls only between commits, and never inside the snapshot, so no transaction straddles one.
// The commit reached is saved by the JobMaster, not here.
type changes struct {
	Config
	table *catalog.Table
	// clock is nil for a sink table, which brings its query's watermarks with it.
	clock *clock
	// mirror is nil unless the table is read by way of one.
	mirror *mirror

	// saved has an entry for each of the next two, once it is set.
	saved *state.Table
	// mark is a stored table's greatest time, or a sink table's watermark.
	mark int64
	// quietSince is the time of the first barrier after the last change. It is 0 before that barrier.
	quietSince int64
	// idle reports that the last barrier found it quiet for longer than idle_timeout.
	idle  bool
	board board

	// reader, if open, ends at the commit upTo.
	reader   table.Reader
	upTo     table.Seq
	progress table.Progress
	view     batch.Batch
}

// The keys of changes.saved.
const (
	markKey  = ""
	quietKey = "quiet"
	// begunKey is there once a mirror's snapshot has come.
	begunKey = "begun"
)

func newChanges(config Config) *changes {
	c := &changes{Config: config, table: config.Spec.Source.Table, saved: config.NewTable(1), mark: batch.NoWatermark}
	if c.table.Kind != catalog.Sink {
		c.clock = newClock(config.Env)
	}
	if config.Spec.Source.Mirror != 0 {
		c.mirror = &mirror{}
	}
	return c
}

func (c *changes) Restored() {
	for id := range c.saved.All() {
		switch word := int64(c.saved.WordsOf(id)[0]); string(c.saved.Key(id)) {
		case quietKey:
			c.quietSince = word
		case begunKey:
			c.mirror.begun = true
		default:
			c.mark = word
		}
	}
	c.post(0)
}

func (c *changes) Reached(seq table.Seq) bool { return !c.Fresh && c.reader == nil && c.Seq >= seq }

func (c *changes) Watermark() int64 {
	switch {
	case c.Fresh || c.mirror.awaitsSnapshot():
		return batch.NoWatermark
	case c.table.Kind != catalog.Sink:
		return c.clock.watermark(c.mark)
	default:
		return c.mark
	}
}

func (c *changes) Step(ctx context.Context, granted table.Seq) (bool, error) {
	if c.Reached(granted) {
		return false, nil
	}
	if c.reader == nil {
		if err := c.open(ctx, granted); err != nil {
			return false, err
		}
	}
	b, err := c.reader.Next(ctx)
	if errors.Is(err, io.EOF) {
		return true, c.finishRange()
	}
	if err != nil {
		return false, err
	}
	if c.mirror != nil {
		return true, c.emitMirrored(b)
	}
	return true, c.emit(b, c.Fresh)
}

func (c *changes) open(ctx context.Context, granted table.Seq) (err error) {
	id, columns := c.Spec.Source.Log(), c.Spec.Source.Columns
	if c.mirror != nil {
		if columns, err = c.mirror.columns(c.Spec.Source); err != nil {
			return err
		}
	}
	if c.Fresh {
		c.upTo = c.Seq
		c.reader, c.progress, err = c.Tables.Snapshot(ctx, id, columns, c.Seq)
	} else {
		c.upTo = granted
		c.reader, c.progress, err = c.Tables.Changes(ctx, id, columns, c.Seq, granted)
	}
	return err
}

func (c *changes) emit(b *batch.Batch, snapshot bool) error {
	c.view, c.quietSince = *b, 0
	c.view.Source, c.view.Split = c.table.Name, ""
	if !c.Spec.Source.EventTime {
		c.view.Watermarks = nil
	}
	if c.clock == nil {
		c.post(b.Len)
		return c.Emit(&c.view)
	}
	greatest := c.mark
	stamped, err := c.clock.stamp(&c.view, &greatest, snapshot)
	if err != nil {
		return err
	}
	c.setMark(greatest)
	c.post(stamped.Len)
	return c.Emit(stamped)
}

func (c *changes) finishRange() error {
	watermark := c.progress.Watermark
	if c.table.Kind == catalog.Sink && (c.Spec.Source.EventTime || watermark == batch.EndOfTime) {
		c.setMark(watermark)
	}
	if c.mirror != nil {
		c.mirror.snapshotAt = 0
	}
	c.Seq, c.Fresh = c.upTo, false
	defer c.post(0)
	return c.Close()
}

func (c *changes) setMark(mark int64) {
	if mark > c.mark {
		c.mark = mark
		c.save(markKey, mark)
	}
}

func (c *changes) save(key string, word int64) {
	c.saved.WordsOf(c.saved.Upsert([]byte(key), 0))[0] = uint64(word)
}

// Tick finds the table caught up, since a barrier follows every commit that the JobMaster knows of.
func (c *changes) Tick(now, lead int64) (*Standing, error) {
	if !c.Spec.Source.EventTime {
		return nil, nil
	}
	standing := newStanding()
	if !c.clock.mindsQuiet() || c.mirror.awaitsSnapshot() {
		standing.addActive(c.Watermark())
		return standing, nil
	}
	if c.quietSince == 0 {
		c.quietSince = now
		c.save(quietKey, now)
	}
	c.setMark(c.clock.moveQuiet(standing, c.mark, c.quietSince, now, lead))
	c.idle = c.clock.isIdle(c.quietSince, now)
	c.post(0)
	return standing, nil
}

func (c *changes) Close() error {
	reader := c.reader
	if c.reader = nil; reader == nil {
		return nil
	}
	return reader.Close()
}
