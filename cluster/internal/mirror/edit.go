package mirror

import (
	"bytes"
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql"
)

// An edit turns one table's changes into the weighted rows of one commit. The rows that the table holds supply
// what a change leaves out: the old row of a key, the large values that an update kept, and all that a TRUNCATE removes.
type edit struct {
	*overlay
	name string
	tx   *store.Tx
	view *store.View
	// overlayBytes is when the overlay spills.
	overlayBytes int

	// waiting are gathered so that their old rows can be looked up together.
	waiting      []connector.Change
	waitingBytes int
	// truncated reports that no row of the view is left.
	truncated bool
	out       *batch.Batch
}

func (e *edit) keyed() bool { return len(e.desc.Key) > 0 }

func (e *edit) add(ctx context.Context, c connector.Change) error {
	if c.Old == nil && c.New == nil {
		return e.truncate(ctx)
	}
	e.waiting, e.waitingBytes = append(e.waiting, c), e.waitingBytes+sizeOf(c.Old)+sizeOf(c.New)
	if len(e.waiting) < batch.DefaultRows && e.waitingBytes < batch.TargetBytes {
		return nil
	}
	if err := e.settle(ctx); err != nil || e.bytes < e.overlayBytes {
		return err
	}
	return e.spill(ctx)
}

// settle applies the waiting changes.
func (e *edit) settle(ctx context.Context) error {
	if err := e.load(ctx); err != nil {
		return err
	}
	for _, c := range e.waiting {
		if err := e.apply(ctx, c); err != nil {
			return err
		}
	}
	e.waiting, e.waitingBytes = e.waiting[:0], 0
	return nil
}

// load brings into memory the entries that the waiting changes will need.
func (e *edit) load(ctx context.Context) error {
	var needed []connector.Row
	for _, c := range e.waiting {
		if c.Old != nil {
			needed = append(needed, c.Old)
		}
		if c.New != nil && !e.keyed() {
			needed = append(needed, c.New)
		}
	}
	untouched, err := e.recall(ctx, needed)
	if err != nil || len(untouched) == 0 || !e.keyed() || e.truncated {
		return err
	}
	found, _, err := e.view.Lookup(ctx, e.desc.ID, e.probe(e.desc, untouched))
	if err != nil {
		return err
	}
	for row := range found.Len {
		e.put(entry{rowOf(found.Cols, row), 1})
	}
	return nil
}

func (e *edit) apply(ctx context.Context, c connector.Change) error {
	if c.Old != nil && e.keyed() {
		present, _ := e.get(c.Old)
		if present.count == 0 {
			return e.unknownRow(c.Old)
		}
		c.Old = present.row
	}
	for _, position := range c.Unchanged {
		c.New[position] = c.Old[position]
	}
	if slices.EqualFunc(c.Old, c.New, func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }) {
		return nil // Only columns that the query does not read have changed.
	}
	if err := e.count(ctx, c.Old, -1); err != nil {
		return err
	}
	return e.count(ctx, c.New, 1)
}

func (e *edit) unknownRow(row connector.Row) error {
	var key [][]byte
	for _, position := range e.key {
		key = append(key, row[position])
	}
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL changed the row of table %s with key (%s), which it had never sent", e.name, bytes.Join(key, []byte(", "))).
		WithDetail("Rows came or changed without being published, as by ATTACH PARTITION or ALTER COLUMN with USING.").
		WithHint("Drop the query and create it again, which takes a new snapshot.")
}

// count adds or removes a row, if there is one.
func (e *edit) count(ctx context.Context, row connector.Row, weight int64) error {
	switch {
	case row == nil:
		return nil
	case e.keyed():
		e.put(entry{row, max(weight, 0)})
	default:
		before, _ := e.get(row)
		e.put(entry{row, before.count + weight})
	}
	return e.write(ctx, row, weight)
}

func (e *edit) write(ctx context.Context, row connector.Row, weight int64) error {
	if weight == 0 {
		return nil
	}
	connector.AppendRow(e.out.Cols, row)
	e.out.Weights = append(e.out.Weights, weight)
	if e.out.Len++; !e.out.Full(batch.DefaultRows) {
		return nil
	}
	return e.flush(ctx)
}

func (e *edit) flush(ctx context.Context) error {
	if e.out.Len == 0 {
		return nil
	}
	defer e.out.Reset()
	return e.tx.Write(ctx, e.desc.ID, e.out)
}

// truncate takes back what the overlay counts, and then the rows of the view that it does not stand in for.
func (e *edit) truncate(ctx context.Context) error {
	if err := e.settle(ctx); err != nil {
		return err
	}
	if err := e.each(ctx, func(held entry) error { return e.write(ctx, held.row, -held.count) }); err != nil {
		return err
	}
	if !e.truncated {
		if err := scan(ctx, e.view, e.desc, func(b *batch.Batch) error { return e.retract(ctx, b) }); err != nil {
			return err
		}
	}
	e.forget()
	e.scratch, e.truncated = nil, true
	return nil
}

func (e *edit) retract(ctx context.Context, b *batch.Batch) (err error) {
	rows := make([]connector.Row, b.Len)
	for row := range rows {
		rows[row] = rowOf(b.Cols, row)
	}
	if e.keyed() {
		if rows, err = e.recall(ctx, rows); e.scratch != nil {
			e.forget()
		}
	}
	for i := 0; i < len(rows) && err == nil; i++ {
		err = e.write(ctx, rows[i], -1)
	}
	return err
}
