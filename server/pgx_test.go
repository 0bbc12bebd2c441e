package server_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestPgxCarriesEveryTypeInEveryMode(t *testing.T) {
	c := newClient(t)
	c.run(`SET TIME ZONE 'Asia/Kathmandu'; CREATE TABLE t (b bool, i2 int2, i4 int4, i8 int8, f4 real, f8 float8, n numeric, s text, v varchar(5),
		d date, t time, ts timestamp, tz timestamptz, iv interval, raw bytea, u uuid, j jsonb, ints int[], words text[])`)
	day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	sent := []any{
		true, int16(-2), int32(3), int64(1) << 62, float32(1.5), -0.1, "12.50", `né 'x' \`, "abc", day, pgtype.Time{Microseconds: 7, Valid: true},
		day.Add(time.Microsecond), day.Local(), 36 * time.Hour, []byte{0, 255}, pgtype.UUID{Bytes: [16]byte{1}, Valid: true}, `{"a": [1]}`,
		[]int32{1, 2}, []string{"a,b", "NULL"},
	}
	const insert = `INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19) RETURNING *`
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		targets := make([]any, len(sent))
		for i, value := range sent {
			targets[i] = reflect.New(reflect.TypeOf(value)).Interface()
		}
		if err := c.QueryRow(t.Context(), insert, append([]any{mode}, sent...)...).Scan(targets...); err != nil {
			t.Fatal(mode, err)
		}
		for i, want := range sent {
			got := reflect.ValueOf(targets[i]).Elem().Interface()
			if at, isTime := got.(time.Time); !reflect.DeepEqual(got, want) && (!isTime || !at.Equal(want.(time.Time))) {
				t.Errorf("%s: %#v comes back as %#v", mode, want, got)
			}
		}
	}
}

func TestPgxNestsTransactionsAroundBatchesAndCopy(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	c.run(`CREATE TABLE t (a int PRIMARY KEY)`)
	insert := func(tx pgx.Tx, values ...int) error {
		var batch pgx.Batch
		for _, a := range values {
			batch.Queue(`INSERT INTO t VALUES ($1)`, a)
		}
		return tx.SendBatch(ctx, &batch).Close()
	}
	err := pgx.BeginFunc(ctx, c.Conn, func(tx pgx.Tx) error {
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"t"}, strings.Fields("a"), pgx.CopyFromRows([][]any{{1}})); err != nil {
			return err
		}
		withCode(t, pgx.BeginFunc(ctx, tx, func(inner pgx.Tx) error { return insert(inner, 2, 1) }), "23505")
		return insert(tx, 3, 4)
	})
	if err != nil {
		t.Fatal(err)
	}
	c.expect(`SELECT a FROM t ORDER BY a`, "1, 3, 4")
}
