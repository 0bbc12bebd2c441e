package store

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A widened is a decoded piece with the columns that one descriptor has added since it was written.
type widened struct {
	desc *catalog.Table
	*decoded
}

// as returns the rows with all the columns of desc. The cache keeps them as they were written,
// since a transaction that adds a column may yet roll back.
func (d *decoded) as(desc *catalog.Table) (*decoded, error) {
	if len(d.batches) == 0 || len(d.batches[0].Cols) == len(desc.Columns) {
		return d, nil
	}
	if w := d.widened.Load(); w != nil && w.desc == desc {
		return w.decoded, nil
	}
	batches, err := widen(desc, d.batches, allColumns(len(desc.Columns)))
	if err != nil {
		return nil, err
	}
	wide := &decoded{piece: d.piece, batches: batches, inserts: d.inserts}
	d.widened.Store(&widened{desc, wide})
	return wide, nil
}

// widen returns views of some batches with the columns that they lack, of which those not wanted are nil.
// Batches of one length share those.
func widen(desc *catalog.Table, batches []*batch.Batch, wanted []int) ([]*batch.Batch, error) {
	if len(batches) == 0 || len(batches[0].Cols) == len(desc.Columns) {
		return batches, nil
	}
	width, byLength := len(batches[0].Cols), map[int][]*batch.Vector{}
	wide := make([]*batch.Batch, len(batches))
	for i, b := range batches {
		if byLength[b.Len] == nil {
			byLength[b.Len] = make([]*batch.Vector, len(desc.Columns)-width)
			for _, column := range wanted {
				if column < width {
					continue
				}
				v, err := missingValues(desc.Columns[column], b.Len)
				if err != nil {
					return nil, err
				}
				byLength[b.Len][column-width] = v
			}
		}
		wide[i] = new(*b)
		wide[i].Cols = slices.Concat(b.Cols, byLength[b.Len])
	}
	return wide, nil
}

func missingValues(column catalog.Column, rows int) (_ *batch.Vector, err error) {
	value, v := types.Value{Null: true}, batch.NewVector(column.Type)
	if column.Missing != nil {
		if value, err = column.Missing.Value(); err != nil {
			return nil, err
		}
	}
	for range rows {
		v.AppendValue(value)
	}
	return v, nil
}
