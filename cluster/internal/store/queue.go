package store

import (
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
)

var errQueue = errors.New("a queue has changes, but no present rows")

// CreateQueue adds an unnamed sink table with desc's columns, which takes Append and serves only Changes.
// Its retractions need match nothing. AddReader claims the changes of later commits, and no snapshot.
// A change goes once every reader has advanced past it, which is at once if there is no reader.
func (tx *Tx) CreateQueue(desc *catalog.Table) *catalog.Table {
	queue := catalog.Table{Kind: catalog.Sink, Columns: desc.Columns, Key: desc.Key, AppendOnly: desc.AppendOnly}
	return tx.create(queue, definition{Queue: true})
}

// drain gives an edited queue an empty base after the entries that all its readers have passed.
func (d *draft) drain(t *tableState) {
	spent := t.after(t.horizon())
	if spent == 0 {
		return
	}
	last := t.log[spent-1]
	empty := &base{Seq: last.Last, Watermark: last.watermarkAt(last.Last), index: newKeyIndex()}
	t.bases = append(slices.Clip(t.bases), empty)
	d.putBase(t.Desc.ID, empty)
	t.derive()
}
