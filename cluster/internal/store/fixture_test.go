package store

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A row of the tests' tables. An empty v is NULL.
type row struct {
	k int64
	v string
}

// A delta is a row as a reader gets it. A watermark or position of 0 stands for none.
type delta struct {
	row
	weight, watermark, position int64
}

func plus(k int64, v string) delta  { return delta{row: row{k, v}, weight: 1} }
func minus(k int64, v string) delta { return delta{row: row{k, v}, weight: -1} }

var bothColumns = []int{0, 1}

func describeTable(name string, kind catalog.Kind, key ...int) *catalog.Table {
	return &catalog.Table{Name: name, Kind: kind, Key: key, Columns: []catalog.Column{
		{Name: "id", Type: types.Of(types.Int8)}, {Name: "v", Type: types.Of(types.Text)},
	}}
}

func toBatch(deltas ...delta) *batch.Batch {
	all := batch.New(describeTable("", "").Types())
	one := batch.New(all.Types())
	for _, d := range deltas {
		one.Reset()
		one.AppendValues(types.Value{Int: d.k}, types.Value{Text: d.v, Null: d.v == ""})
		if d.weight != 1 {
			one.Weights = append(one.Weights, d.weight)
		}
		if d.watermark != 0 {
			one.Watermarks = append(one.Watermarks, d.watermark)
		}
		if d.position != 0 {
			one.Positions = append(one.Positions, d.position)
		}
		all.Append(one)
	}
	return all
}

func fromBatch(b *batch.Batch) []delta {
	deltas := make([]delta, b.Len)
	for i := range deltas {
		deltas[i] = delta{row: row{b.Cols[0].Ints[i], b.Cols[1].Value(i).Text}, weight: b.Weight(i)}
		if len(b.Watermarks) > 0 {
			deltas[i].watermark = max(b.Watermarks[i], 0)
		}
		if len(b.Positions) > 0 {
			deltas[i].position = b.Positions[i]
		}
	}
	return deltas
}

func drain(r table.Reader, err error) (deltas []delta, _ error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		b, err := r.Next(context.Background())
		switch {
		case errors.Is(err, io.EOF):
			return deltas, nil
		case err != nil:
			return deltas, err
		case b.Len == 0:
			return deltas, errors.New("a reader returned an empty batch")
		}
		deltas = append(deltas, fromBatch(b)...)
	}
}

// tiny makes a few rows enough for every kind of compaction, and leaves running it to the test.
func tiny() Options {
	return Options{
		segmentBytes: 8 << 10, packBytes: 4 << 10, valueBytes: 4 << 10, manual: true,
		retryDelay: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
		now: func() time.Time { return time.UnixMicro(0) },
	}
}

// A fixture is a store with shorthands that fail the test on an error.
type fixture struct {
	*Store
	t         *testing.T
	disk      *disk
	collector *collector
}

func openFixture(t *testing.T, d *disk, options Options) *fixture {
	t.Helper()
	s, err := Open(t.Context(), diskMeta{d}, diskObjects{d}, options)
	f := adopt(t, s, err)
	f.disk = d
	return f
}

func adopt(t *testing.T, s *Store, err error) *fixture {
	t.Helper()
	f := &fixture{Store: s, t: t, collector: &collector{store: s}}
	f.check(err)
	t.Cleanup(func() { f.check(s.Close()) })
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) try(build func(*Tx)) (table.Seq, error) {
	tx := f.Begin()
	build(tx)
	return tx.Commit(f.t.Context())
}

func (f *fixture) do(build func(*Tx)) table.Seq {
	f.t.Helper()
	seq, err := f.try(build)
	f.check(err)
	return seq
}

func (f *fixture) create(name string, kind catalog.Kind, key ...int) (desc *catalog.Table) {
	f.t.Helper()
	f.do(func(tx *Tx) { desc = tx.CreateTable(describeTable(name, kind, key...)) })
	return desc
}

// write commits changes to a stored table, exclusively if any is a retraction.
func (f *fixture) write(desc *catalog.Table, deltas ...delta) (err error) {
	tx := f.Begin()
	if slices.ContainsFunc(deltas, func(d delta) bool { return d.weight < 0 }) {
		if tx, _, err = f.BeginExclusive(f.t.Context(), desc.ID); err != nil {
			return err
		}
	}
	return f.finish(tx, desc, deltas...)
}

func (f *fixture) finish(tx *Tx, desc *catalog.Table, deltas ...delta) error {
	defer tx.Abort()
	for chunk := range slices.Chunk(deltas, 300) {
		if err := tx.Write(f.t.Context(), desc.ID, toBatch(chunk...)); err != nil {
			return err
		}
	}
	_, err := tx.Commit(f.t.Context())
	return err
}

func (f *fixture) inline(b *batch.Batch) table.Part {
	f.t.Helper()
	w := segment.NewWriter(b.Types())
	f.check(w.Add(b))
	bounds := w.Bounds()
	data, inserts, retractions, err := w.Finish()
	f.check(err)
	return table.Part{Inline: data, Bytes: int64(len(data)), Inserts: inserts, Retractions: retractions, Bounds: bounds}
}

func (f *fixture) appendRows(desc *catalog.Table, b *batch.Batch) error {
	_, err := f.try(func(tx *Tx) {
		tx.Append(desc.ID, []table.Part{f.inline(b)}, table.Progress{Watermark: batch.NoWatermark})
	})
	return err
}

func scanView(v *View, desc *catalog.Table, key ...types.Value) ([]delta, error) {
	return drain(v.Scan(context.Background(), table.Scan{Table: desc, Columns: bothColumns, Key: key}))
}

func (f *fixture) scan(desc *catalog.Table, key ...types.Value) ([]delta, error) {
	v := f.View()
	defer v.Release()
	return scanView(v, desc, key...)
}

func (f *fixture) wantRows(desc *catalog.Table, want ...delta) {
	f.t.Helper()
	got, err := f.scan(desc)
	f.wantEqual("rows of "+desc.Name, got, err, want)
}

func (f *fixture) wantEqual(what string, got []delta, err error, want []delta) {
	f.t.Helper()
	if err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("%s: error %v\n got %v\nwant %v", what, err, got, want)
	}
}

func (f *fixture) wantError(err error, code sql.Code, text string) {
	f.t.Helper()
	if err == nil {
		f.t.Fatalf("got no error, want %s with %q", code, text)
	}
	if got := sql.AsError(err); got.Code != code || !strings.Contains(got.Message+"\n"+got.Detail, text) {
		f.t.Fatalf("got %+v, want %s with %q", *got, code, text)
	}
}

// tidy does what is due of a table's work in the background.
func (f *fixture) tidy(desc *catalog.Table) {
	f.t.Helper()
	f.check(f.compactor.compact(f.t.Context(), desc.ID))
	f.check(f.collector.run(f.t.Context()))
}

func (f *fixture) stats(desc *catalog.Table) Stats {
	v := f.View()
	defer v.Release()
	return v.Stats(desc.ID)
}

func series(from, to int64, v string) (deltas []delta) {
	for k := from; k < to; k++ {
		deltas = append(deltas, plus(k, v))
	}
	return deltas
}
