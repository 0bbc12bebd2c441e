package store

import (
	"context"
	"errors"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

var errNewReader = errors.New("a table gained a reader while it was being cleared")

// Clear removes every row of a stored table. If it has readers when that commits, they are sent a retraction of each.
func (w *Workspace) Clear(id catalog.TableID) {
	w.changes = with(w.changes, id, pending{cleared: true})
}

func (w *Workspace) commitCleared(ctx context.Context, tx *Tx, desc *catalog.Table, writer *pieceWriter) error {
	view, p := w.overlay(w.store.View(), work{edits: w.edits}), w.changes[desc.ID]
	defer view.Release()
	if len(view.Readers(desc.ID)) > 0 {
		if err := retractAll(ctx, view, desc, writer); err != nil {
			return err
		}
		tx.change(desc.ID).writer = writer
		return p.writeTo(ctx, desc, writer)
	}
	if err := p.writeTo(ctx, desc, writer); err != nil {
		return err
	}
	pieces, err := writer.finish(ctx)
	tx.step(func(d *draft) error { return d.replaceRows(desc.ID, pieces) })
	return err
}

func retractAll(ctx context.Context, view *View, desc *catalog.Table, writer *pieceWriter) error {
	rows, err := view.Scan(ctx, table.Scan{Table: desc, Columns: allColumns(len(desc.Columns))})
	if err != nil {
		return err
	}
	defer rows.Close()
	var weights []int64
	for {
		b, err := rows.Next(ctx)
		if err != nil {
			return unlessEOF(err)
		}
		if err := writer.add(ctx, &batch.Batch{Len: b.Len, Cols: b.Cols, Weights: repeat(&weights, -1, b.Len)}); err != nil {
			return err
		}
	}
}

// replaceRows gives a table a new base, and logs nothing.
func (d *draft) replaceRows(id catalog.TableID, pieces []*piece) error {
	t, err := d.rowTable(id)
	if err != nil {
		return err
	}
	if len(t.readers) > 0 {
		return errNewReader
	}
	t = d.edit(t)
	t.changed, d.changed = d.Seq, append(d.changed, id)
	d.installBase(t, &base{Seq: d.Seq, Pieces: pieces, Watermark: t.watermark, index: newKeyIndex()})
	return nil
}
