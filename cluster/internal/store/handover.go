package store

import (
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// ResetWatermark gives a sink table the watermark of a new writer, even if that is behind the last.
// No reader that has acted on the last may be left.
func (tx *Tx) ResetWatermark(id catalog.TableID, watermark int64) {
	c := tx.change(id)
	c.watermark, c.resets = watermark, true
}

// RemoveReaderOf removes the named reader from one table.
func (tx *Tx) RemoveReaderOf(name string, id catalog.TableID) {
	tx.step(func(d *draft) error {
		d.dismiss(name, d.tables[id])
		return nil
	})
}

// PutRecordAt is PutRecord for a record that names the very commit which stores it. build must be quick.
func (tx *Tx) PutRecordAt(build func(table.Seq) (Record, error)) {
	tx.step(func(d *draft) error {
		r, err := build(d.Seq)
		if err == nil {
			d.putRecord(r)
		}
		return err
	})
}
