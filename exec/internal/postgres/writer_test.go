//go:build integration

package postgres

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// numbers reads as the rows (n, padding) for n in [next, end), and then returns what atEnd does.
type numbers struct {
	next, end int64
	padding   string
	atEnd     func() error
}

func (n *numbers) Next(context.Context) (*batch.Batch, error) {
	b := batch.New([]types.Type{types.Of(types.Int8), types.Of(types.Text)})
	for ; n.next < n.end && !b.Full(batch.DefaultRows); n.next++ {
		b.AppendValues(types.Value{Int: n.next}, types.Value{Text: n.padding})
	}
	switch {
	case b.Len > 0:
		return b, nil
	case n.atEnd != nil:
		return nil, n.atEnd()
	default:
		return nil, io.EOF
	}
}

func (*numbers) Close() error { return nil }

func openNumbers(t testing.TB, db *postgrestest.Database, key ...int) driver.Writer {
	declared := &catalog.Table{Name: "numbers", AppendOnly: len(key) == 0, Key: key, Columns: []catalog.Column{
		{Name: "n", Type: types.Of(types.Int8)}, {Name: "padding", Type: types.Of(types.Text)},
	}}
	w, err := NewSink(declared, option.NewSet(map[string]string{"url": db.URL}, nil)).(driver.Sink).OpenWriter(t.Context(), db.Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestPostgresWritersAreAtomicAndFenced(t *testing.T) {
	db, ctx := postgrestest.NewDatabase(t), t.Context()
	db.Rows("CREATE TABLE numbers (n bigint, padding text)")
	first := openNumbers(t, db)
	if err := first.Write(ctx, &numbers{end: 3}, 10); err != nil {
		t.Fatal(err)
	}

	// The second writer opens while the first has sent rows and holds its locks.
	var second driver.Writer
	stalled := &numbers{next: 3, end: 9, padding: strings.Repeat("x", copyBytes/4), atEnd: func() error {
		second = openNumbers(t, db)
		return io.EOF
	}}
	if err := first.Write(ctx, stalled, 20); err == nil || !driver.Passing(err) || second.Delivered() != 10 {
		t.Fatalf("the first writer returned %v, and the second starts at %d", err, second.Delivered())
	}

	// The epoch alone fences a writer whose session could not be ended.
	db.Rows("UPDATE millrace_progress SET epoch = epoch + 1")
	if err := second.Write(ctx, &numbers{next: 3, end: 5}, 20); err == nil || !strings.Contains(err.Error(), "taken over") {
		t.Fatalf("a fenced writer returned %v", err)
	}

	broken := errors.New("the outbox cannot be read")
	cut := &numbers{next: 3, end: 9, padding: stalled.padding, atEnd: func() error { return broken }}
	if err := openNumbers(t, db).Write(ctx, cut, 20); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	if err := openNumbers(t, db).Write(ctx, &numbers{next: 3, end: 5}, 30); err != nil {
		t.Fatal(err)
	}
	db.Expect("SELECT n FROM numbers ORDER BY n", "0, 1, 2, 3, 4")
	if delivered := openNumbers(t, db).Delivered(); delivered != 30 {
		t.Fatalf("delivered %d", delivered)
	}
}

// BenchmarkPostgresSink counts one row as an operation.
func BenchmarkPostgresSink(b *testing.B) {
	for name, key := range map[string][]int{"append": nil, "upsert": {0}} {
		b.Run(name, func(b *testing.B) {
			db := postgrestest.NewDatabase(b)
			db.Rows("CREATE TABLE numbers (n bigint PRIMARY KEY, padding text)")
			w := openNumbers(b, db, key...)
			b.ResetTimer()
			if err := w.Write(b.Context(), &numbers{end: int64(b.N), padding: "twenty bytes of text"}, 1); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
