package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestNestedTypesTravelInBinary(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (id uuid, at time, raw bytea, doc jsonb, counts bigint[], names text[])`)
	sent := []any{
		[16]byte{15: 1}, pgtype.Time{Microseconds: time.Hour.Microseconds(), Valid: true}, []byte{0, 255},
		map[string]any{"a": []int{1}}, []*int64{new(int64(7)), nil}, []string{},
	}
	if _, err := c.Exec(t.Context(), `INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6)`, sent...); err != nil {
		t.Fatal(err)
	}
	columns := []string{"id", "at", "raw", "doc", "counts", "names"}
	if _, err := c.CopyFrom(t.Context(), pgx.Identifier{"t"}, columns, pgx.CopyFromRows([][]any{sent})); err != nil {
		t.Fatal(err)
	}
	c.expect(`SELECT DISTINCT * FROM t`, `00000000-0000-0000-0000-000000000001|01:00:00|\x00ff|{"a": [1]}|{7,NULL}|{}`)

	rows, _ := c.Query(t.Context(), `SELECT *, ROW(1, counts) FROM t WHERE counts[1] = ANY ($1) AND doc ?& $2`, []int64{6, 7}, []string{"a"})
	got, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	const want = "[[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1] {3600000000 true} [0 255] map[a:[1]] [7 <nil>] [] [1 [7 <nil>]]]"
	if err != nil || len(got) != 2 || fmt.Sprint(got[0]) != want {
		t.Errorf("got %v, %v; want twice %s", got, err, want)
	}
	_, err = c.Exec(t.Context(), `INSERT INTO t (counts) VALUES ($1)`, [][]int64{{1}, {2}})
	withCode(t, err, "0A000")
}
