package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// newTable takes columns such as "id bigint!, amount numeric(10,2)", where ! means NOT NULL, and options such as "seed=1".
func newTable(t testing.TB, columns string, options ...string) *catalog.Table {
	table := &catalog.Table{Name: "t", Kind: catalog.External, AppendOnly: true, Options: map[string]string{}}
	for declaration := range strings.SplitSeq(columns, ", ") {
		name, typeName, ok := strings.Cut(declaration, " ")
		if !ok {
			continue
		}
		column := catalog.Column{Name: name, NotNull: strings.HasSuffix(typeName, "!")}
		words := strings.FieldsFunc(typeName, func(r rune) bool { return strings.ContainsRune("(,)!", r) })
		var modifiers []int
		for _, word := range words[1:] {
			modifiers = append(modifiers, must(strconv.Atoi(word))(t))
		}
		column.Type = must(types.Lookup(words[0], modifiers))(t)
		table.Columns = append(table.Columns, column)
	}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		table.Options[key] = value
	}
	return table
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(describe(err))
	}
}

func describe(err error) string {
	e := sql.AsError(err)
	return fmt.Sprintf("%s %s | %s | %s", e.Code, e.Message, e.Detail, e.Hint)
}

// wantError checks that err is a *sql.Error whose code, message, detail and hint hold all the parts.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*sql.Error](err); !ok {
		t.Fatalf("got %v, want an error with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(describe(err), part) {
			t.Errorf("got %s, want %q in it", describe(err), part)
		}
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %.2000q\nwant %.2000q", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func writeFile(t testing.TB, path, content string) string {
	succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	succeed(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func fileTable(t testing.TB, name, content, columns string, options ...string) *catalog.Table {
	return newTable(t, columns, append(options, "connector=file", "path="+writeFile(t, filepath.Join(t.TempDir(), name), content))...)
}

// prepare checks a table and plans a read of the given columns, or else of all.
func prepare(t testing.TB, table *catalog.Table, parallelism int, columns ...int) *jobgraph.Source {
	t.Helper()
	source := &jobgraph.Source{Table: table, Columns: columns}
	for i := 0; columns == nil && i < len(table.Columns); i++ {
		source.Columns = append(source.Columns, i)
	}
	succeed(t, Check(table, nil))
	succeed(t, Prepare(source, parallelism))
	return source
}

func showRows(b *batch.Batch) []string {
	rows := make([]string, b.Len)
	for row := range rows {
		values := make([]string, len(b.Cols))
		for i, column := range b.Cols {
			if values[i] = "NULL"; !column.IsNull(row) {
				values[i] = string(column.AppendText(nil, row))
			}
		}
		rows[row] = strings.Join(values, "|")
	}
	return rows
}

type result struct {
	rows      []string
	positions []int64
	bad       []BadRecord
}

// readAll reads every split in turn. With reopen, each batch comes from a reader of its own.
func readAll(t testing.TB, source *jobgraph.Source, batchRows int, reopen bool) (got result) {
	t.Helper()
	for _, split := range source.Splits {
		request := Request{Source: source, Split: split, BatchRows: batchRows, ToPresentEnd: true}
		reader := must(Open(request))(t)
		for {
			rows, bad, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if succeed(t, err); rows.Len > batchRows || rows.Len+len(bad) == 0 {
				t.Fatalf("a batch of %d rows and %d bad records, with a limit of %d", rows.Len, len(bad), batchRows)
			}
			got.rows, got.positions, got.bad = append(got.rows, showRows(rows)...), append(got.positions, rows.Positions...), append(got.bad, bad...)
			if reopen {
				request.Position = reader.Position()
				succeed(t, reader.Close())
				reader = must(Open(request))(t)
			}
		}
		succeed(t, reader.Close())
	}
	return got
}

func readTable(t testing.TB, table *catalog.Table, columns ...int) result {
	t.Helper()
	return readAll(t, prepare(t, table, 1, columns...), batch.DefaultRows, false)
}

type BadRecord = driver.BadRecord

// A Request names one split to read, in a session of its own.
type Request struct {
	Source       *jobgraph.Source
	Split        jobgraph.Split
	Position     []byte
	BatchRows    int
	ToPresentEnd bool
	Wake         func()
}

func Open(r Request) (driver.Reader, error) {
	session, err := Start(context.Background(), driver.Reading{Source: r.Source, BatchRows: r.BatchRows, ToPresentEnd: r.ToPresentEnd})
	if err != nil {
		return nil, err
	}
	return session.Open(r.Split, r.Position, r.Wake)
}
