package file

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// heldBytes is how much of a Write is gathered before it becomes files. So it also bounds their size.
	heldBytes = 64 << 20
	// stagers is how many files are encoded and stored at once.
	stagers = 4
)

// A writer implements driver.Writer.
type writer struct {
	*Config
	log       commitLog
	delivered table.Seq

	// held has the rows that are in no file yet, by their folder. staged has the final names of the Write's files.
	held     map[string]*batch.Batch
	heldSize int
	staged   []string
}

// OpenWriter implements driver.Sink.
func (c *Config) OpenWriter(ctx context.Context, id string) (driver.Writer, error) {
	files, err := c.Reach()
	if err != nil {
		return nil, err
	}
	w := &writer{Config: c, log: commitLog{files: files, id: id}, held: map[string]*batch.Batch{}}
	if err := w.log.takeOver(ctx); err != nil {
		return nil, err
	}
	w.delivered = w.log.last.UpTo
	return w, nil
}

// Forget implements driver.Sink. It first publishes what was committed.
func (c *Config) Forget(ctx context.Context, id string) error {
	files, err := c.Reach()
	if err != nil {
		return err
	}
	log := commitLog{files: files, id: id}
	if err := log.takeOver(ctx); err != nil {
		return err
	}
	names, _, err := log.survey(ctx)
	if err != nil {
		return err
	}
	return log.remove(ctx, append(names, "."))
}

func (w *writer) Delivered() table.Seq { return w.delivered }

func (w *writer) Close() error { return nil }

func (w *writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	w.staged = nil
	for {
		b, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = w.hold(b)
		}
		if err == nil && w.heldSize >= heldBytes {
			err = w.stage(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := w.stage(ctx); err != nil {
		return err
	}
	return w.log.append(ctx, upTo, w.staged)
}

// hold sorts rows into their folders. A row of weight n is held n times.
func (w *writer) hold(b *batch.Batch) (err error) {
	chosen := map[string]*[]int32{}
	var folder, value []byte
	for row := range b.Len {
		if b.Weight(row) < 0 {
			return sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but a row was retracted", w.Table.Name)
		}
		folder = folder[:0]
		for _, column := range w.Table.PartitionedBy {
			v := b.Cols[column]
			if !v.IsNull(row) {
				value = v.AppendText(value[:0], row)
			}
			if folder, err = appendFolder(folder, w.Table.Columns[column].Name, value, v.IsNull(row)); err != nil {
				return err
			}
		}
		rows := chosen[string(folder)]
		if rows == nil {
			rows = new([]int32)
			chosen[string(folder)] = rows
		}
		for range b.Weight(row) {
			*rows = append(*rows, int32(row))
		}
	}
	for folder, rows := range chosen {
		if w.held[folder] == nil {
			w.held[folder] = batch.New(b.Types())
		}
		held := w.held[folder]
		w.heldSize -= held.Size()
		held.AppendRows(&batch.Batch{Len: b.Len, Cols: b.Cols}, *rows)
		w.heldSize += held.Size()
	}
	return nil
}

func (w *writer) stage(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stagers)
	for _, folder := range slices.Sorted(maps.Keys(w.held)) {
		rows, name := w.held[folder], w.log.stagedName(w.log.number+1, len(w.staged))
		w.staged = append(w.staged, w.log.finalName(folder, len(w.staged), w.ending()))
		group.Go(contain.Task(func() error {
			data, err := w.encode(rows)
			if err != nil {
				return err
			}
			return w.log.create(ctx, name, data)
		}))
	}
	clear(w.held)
	w.heldSize = 0
	return group.Wait()
}
