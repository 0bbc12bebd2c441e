package file

import (
	"bytes"
	"cmp"
	"context"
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
	// stagers is how many files are compressed and stored at once.
	stagers = 4
)

// A writer implements driver.Writer.
type writer struct {
	*Config
	log       commitLog
	delivered table.Seq
}

// A shipment is one Write. It gathers the next files while the last are stored.
type shipment struct {
	*writer
	// held has the rows that are in no file yet, by their folder. staged has the final names of the files.
	held     map[string]*draft
	heldSize int
	staged   []string
	storing  *errgroup.Group
}

// OpenWriter implements driver.Sink.
func (c *Config) OpenWriter(ctx context.Context, id string) (driver.Writer, error) {
	files, err := c.Reach()
	if err != nil {
		return nil, err
	}
	w := &writer{Config: c, log: commitLog{files: files, id: id}}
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

// Write reads, encodes and stores at the same time.
func (w *writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	s := &shipment{writer: w, held: map[string]*draft{}, storing: new(errgroup.Group)}
	queue := newQueue(w.Table.Types())
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var encoding errgroup.Group
	encoding.Go(func() error {
		err := contain.Run(func() error { return s.stageAll(working, queue) })
		if err = cmp.Or(err, s.storing.Wait()); err != nil {
			stop(err)
		}
		return err
	})
	err := contain.Run(func() error { return queue.fill(working, changes) })
	if err != nil {
		stop(err)
	}
	close(queue.batches)
	if err = cmp.Or(encoding.Wait(), err); err != nil {
		return cmp.Or(context.Cause(working), err)
	}
	return w.log.append(ctx, upTo, s.staged)
}

func (s *shipment) stageAll(ctx context.Context, q *queue) error {
	for b := range q.batches {
		err := s.hold(b)
		if q.release(b); err == nil && s.heldSize >= heldBytes {
			err = s.stage(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.stage(ctx)
}

func (s *shipment) hold(b *batch.Batch) error {
	chosen, err := s.rowsByFolder(b)
	if err != nil {
		return err
	}
	for folder, rows := range chosen {
		if s.held[folder] == nil {
			if s.held[folder], err = s.newDraft(); err != nil {
				return err
			}
		}
		held := s.held[folder]
		s.heldSize -= held.size()
		if err := held.add(b, *rows); err != nil {
			return err
		}
		s.heldSize += held.size()
	}
	return nil
}

// rowsByFolder lists a row of weight n that many times.
func (c *Config) rowsByFolder(b *batch.Batch) (_ map[string]*[]int32, err error) {
	chosen, partition := map[string]*[]int32{}, b.Select(c.Table.PartitionedBy).Cols
	var folder, value []byte
	var rows *[]int32
	for row := range b.Len {
		if b.Weight(row) < 0 {
			return nil, sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but a row was retracted", c.Table.Name)
		}
		if row == 0 || slices.ContainsFunc(partition, func(v *batch.Vector) bool { return !repeatsLast(v, row) }) {
			folder = folder[:0]
			for i, v := range partition {
				if !v.IsNull(row) {
					value = v.AppendText(value[:0], row)
				}
				if folder, err = appendFolder(folder, c.Table.Columns[c.Table.PartitionedBy[i]].Name, value, v.IsNull(row)); err != nil {
					return nil, err
				}
			}
			if rows = chosen[string(folder)]; rows == nil {
				rows = new([]int32)
				chosen[string(folder)] = rows
			}
		}
		for range b.Weight(row) {
			*rows = append(*rows, int32(row))
		}
	}
	return chosen, nil
}

// repeatsLast is true only if a row has the same value as the one before it.
func repeatsLast(v *batch.Vector, row int) bool {
	switch {
	case v.IsNull(row) || v.IsNull(row-1):
		return false
	case len(v.Ints) > 0:
		return v.Ints[row] == v.Ints[row-1]
	default:
		return len(v.Offsets) > 1 && bytes.Equal(v.Bytes(row), v.Bytes(row-1))
	}
}

// stage waits for the files before, and starts to store those that are held.
func (s *shipment) stage(ctx context.Context) error {
	if err := s.storing.Wait(); err != nil {
		return err
	}
	s.storing, ctx = errgroup.WithContext(ctx)
	s.storing.SetLimit(stagers)
	for _, folder := range slices.Sorted(maps.Keys(s.held)) {
		held, name := s.held[folder], s.log.stagedName(s.log.number+1, len(s.staged))
		s.staged = append(s.staged, s.log.finalName(folder, len(s.staged), s.ending()))
		s.storing.Go(contain.Task(func() error {
			defer held.release()
			pieces, err := held.finish()
			if err != nil {
				return err
			}
			return s.log.create(ctx, name, pieces...)
		}))
	}
	clear(s.held)
	s.heldSize = 0
	return nil
}
