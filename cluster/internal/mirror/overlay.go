package mirror

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// What a value and an entry take in memory, beside their text.
const (
	valueOverhead = 32
	entryOverhead = 96
)

// An entry is a row and a count. In a table with a key, the count is 1 if that is the key's present row, and 0 if there is none.
// In a table without, it is how many copies of the row have been added, and may be negative.
type entry struct {
	row   connector.Row
	count int64
}

// An overlay remembers what an open commit has done to a table, which the store's view does not show.
// What outgrows memory goes to a scratch table, which has the count as one more column.
type overlay struct {
	store *store.Store
	plan  *plan
	desc  *catalog.Table
	// key is the table's, or else all its columns.
	key []int

	entries map[string]entry
	bytes   int
	scratch *catalog.Table
	encoded []byte
}

func newOverlay(s *store.Store, p *plan, desc *catalog.Table) *overlay {
	o := &overlay{store: s, plan: p, desc: desc, key: desc.Key, entries: map[string]entry{}}
	for position := len(o.key); len(desc.Key) == 0 && position < len(desc.Columns); position++ {
		o.key = append(o.key, position)
	}
	return o
}

// keyOf lasts until the next call.
func (o *overlay) keyOf(row connector.Row) []byte {
	o.encoded = o.encoded[:0]
	for _, position := range o.key {
		if row[position] == nil {
			o.encoded = append(o.encoded, 0)
		} else {
			o.encoded = append(binary.AppendUvarint(o.encoded, uint64(len(row[position]))+1), row[position]...)
		}
	}
	return o.encoded
}

// get looks only in memory. See recall.
func (o *overlay) get(row connector.Row) (entry, bool) {
	e, found := o.entries[string(o.keyOf(row))]
	return e, found
}

func (o *overlay) put(e entry) {
	o.entries[string(o.keyOf(e.row))] = e
	o.bytes += entryOverhead + len(o.encoded) + sizeOf(e.row)
}

func sizeOf(row connector.Row) (bytes int) {
	for _, value := range row {
		bytes += valueOverhead + len(value)
	}
	return bytes
}

// unknown returns the rows whose keys have no entry in memory. It reuses the slice.
func (o *overlay) unknown(rows []connector.Row) []connector.Row {
	return slices.DeleteFunc(rows, func(row connector.Row) bool {
		_, found := o.get(row)
		return found
	})
}

// recall brings back the spilled entries for the keys of some rows, and returns the rows that have no entry at all.
func (o *overlay) recall(ctx context.Context, rows []connector.Row) ([]connector.Row, error) {
	if rows = o.unknown(rows); o.scratch == nil || len(rows) == 0 {
		return rows, nil
	}
	view := o.store.View()
	defer view.Release()
	found, _, err := view.Lookup(ctx, o.scratch.ID, o.probe(o.scratch, rows))
	if err != nil {
		return nil, err
	}
	for row := range found.Len {
		o.put(o.spilledEntry(found, row))
	}
	return o.unknown(rows), nil
}

// probe returns what Lookup needs to find the keys of rows in the table or its scratch table.
func (o *overlay) probe(in *catalog.Table, rows []connector.Row) *batch.Batch {
	b := batch.New(in.Types())
	for _, row := range rows {
		for _, position := range o.key {
			connector.AppendRow(b.Cols[position:position+1], row[position:])
		}
	}
	b.Len = len(rows)
	return b
}

func (o *overlay) spilledEntry(b *batch.Batch, row int) entry {
	width := len(o.desc.Columns)
	return entry{rowOf(b.Cols[:width], row), b.Cols[width].Ints[row]}
}

// rowOf copies a row out of columns of text.
func rowOf(cols []*batch.Vector, row int) connector.Row {
	values := make(connector.Row, len(cols))
	for i, v := range cols {
		if !v.IsNull(row) {
			values[i] = append([]byte{}, v.Bytes(row)...)
		}
	}
	return values
}

// spill moves the entries in memory to the scratch table.
func (o *overlay) spill(ctx context.Context) (err error) {
	width := len(o.desc.Columns)
	if o.scratch == nil {
		count := catalog.Column{Name: "count", Type: types.Of(types.Int8)}
		desc := &catalog.Table{Kind: catalog.Stored, Columns: append(slices.Clip(o.desc.Columns), count), Key: o.key}
		if o.scratch, err = o.plan.createScratch(ctx, o.store, desc); err != nil {
			return err
		}
	}
	tx, view, err := o.store.BeginExclusive(ctx, o.scratch.ID)
	if err != nil {
		return err
	}
	defer tx.Abort()
	b, left := batch.New(o.scratch.Types()), len(o.entries)
	for _, e := range o.entries {
		connector.AppendRow(b.Cols[:width], e.row)
		b.Cols[width].AppendValue(types.Value{Int: e.count})
		b.Len++
		if left--; left > 0 && !b.Full(batch.DefaultRows) {
			continue
		}
		replaced, _, err := view.Lookup(ctx, o.scratch.ID, b)
		if err != nil {
			return err
		}
		replaced.Weights = slices.Repeat([]int64{-1}, replaced.Len)
		if err := errors.Join(tx.Write(ctx, o.scratch.ID, replaced), tx.Write(ctx, o.scratch.ID, b)); err != nil {
			return err
		}
		b.Reset()
	}
	o.forget()
	_, err = tx.Commit(ctx)
	return err
}

// forget empties the memory.
func (o *overlay) forget() { o.entries, o.bytes = map[string]entry{}, 0 }

// each calls use with every entry. If any was spilled, it leaves them all in the scratch table.
func (o *overlay) each(ctx context.Context, use func(entry) error) error {
	if o.scratch == nil {
		for _, e := range o.entries {
			if err := use(e); err != nil {
				return err
			}
		}
		return nil
	}
	if err := o.spill(ctx); err != nil {
		return err
	}
	view := o.store.View()
	defer view.Release()
	return scan(ctx, view, o.scratch, func(b *batch.Batch) (err error) {
		for row := 0; row < b.Len && err == nil; row++ {
			err = use(o.spilledEntry(b, row))
		}
		return err
	})
}

func scan(ctx context.Context, view *store.View, desc *catalog.Table, use func(*batch.Batch) error) error {
	columns := make([]int, len(desc.Columns))
	for position := range columns {
		columns[position] = position
	}
	reader, err := view.Scan(ctx, table.Scan{Table: desc, Columns: columns})
	if err != nil {
		return err
	}
	for err == nil {
		var b *batch.Batch
		if b, err = reader.Next(ctx); err == nil {
			err = use(b)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, reader.Close())
}
