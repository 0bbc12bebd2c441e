//go:build integration

package server_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/server/internal/slt"
)

// transactionSteps are drawn at random. Each ? becomes a small number, and each @ one of the two tables.
var transactionSteps = []string{
	`BEGIN`, `BEGIN`, `BEGIN ISOLATION LEVEL READ COMMITTED`, `COMMIT`, `COMMIT`, `ROLLBACK`,
	`SAVEPOINT s`, `SAVEPOINT s`, `ROLLBACK TO s`, `ROLLBACK TO s`, `RELEASE s`,
	`INSERT INTO @ (id, n) VALUES (?, ?) RETURNING *`,
	`INSERT INTO bag (id, n) SELECT id, n FROM keyed`,
	`INSERT INTO keyed (id, n) VALUES (?, ?), (?, ?) ON CONFLICT DO NOTHING RETURNING id`,
	`INSERT INTO keyed (id, n) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET n = keyed.n + excluded.n RETURNING *`,
	`UPDATE @ SET n = (n + 1) % 4 WHERE id = ? RETURNING *`,
	`UPDATE @ SET n = ? WHERE id > ? RETURNING id`,
	`UPDATE keyed SET id = ? WHERE id = ?`,
	`DELETE FROM @ WHERE id = ? RETURNING *`,
	`DELETE FROM @ WHERE n > ?`,
	`SELECT * FROM @ WHERE id = ?`,
	`SELECT * FROM @ WHERE id >= ?`,
	`UPDATE @ SET n = 0 WHERE id = ?; SELECT 1 / ?`,
}

// rareSteps lock a whole table, which PostgreSQL also keeps readers out of.
var rareSteps = []string{`TRUNCATE @`, `ALTER TABLE @ ADD COLUMN IF NOT EXISTS c? int DEFAULT ?`}

func TestRandomTransactionsEqualPostgres(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			ours, theirs := startRestartable(t, variant{parallelism: 1}), newPostgresSchema(t)
			writer := [2]*slt.Session{connectTo(t, ours), connectTo(t, theirs)}
			reader := [2]*slt.Session{connectTo(t, ours), connectTo(t, theirs)}
			var history []string
			compare := func(sessions [2]*slt.Session, text string) {
				history = append(history, text)
				if got, want := outcomeOf(t, sessions[0], text), outcomeOf(t, sessions[1], slt.ForPostgres(text)); got != want {
					t.Fatalf("%s\n got %s\nwant %s", strings.Join(history, ";\n"), got, want)
				}
			}
			compare(writer, `CREATE TABLE keyed (id int PRIMARY KEY, n int); CREATE TABLE bag (id int, n int)`)
			compare(writer, `CREATE STREAMING QUERY joined AS SELECT id, count(*), sum(keyed.n + bag.n) FROM keyed JOIN bag USING (id) GROUP BY id`)
			locked := false
			for range 300 {
				steps := transactionSteps
				if random.IntN(25) == 0 {
					steps, locked = rareSteps, true
				}
				text := strings.ReplaceAll(steps[random.IntN(len(steps))], "@", []string{"keyed", "bag"}[random.IntN(2)])
				for strings.Contains(text, "?") {
					text = strings.Replace(text, "?", fmt.Sprint(random.IntN(6)), 1)
				}
				compare(writer, text)
				if writer[0].Status() == 'I' {
					locked = false
					compare(writer, `SELECT * FROM joined`)
				}
				if !locked {
					compare(reader, `SELECT 'keyed', id, n FROM keyed UNION ALL SELECT 'bag', id, n FROM bag`)
				}
			}
		})
	}
}

// outcomeOf returns the sorted rows of a statement or its SQLSTATE, and the status of the transaction.
func outcomeOf(t *testing.T, session *slt.Session, text string) string {
	result, err := session.Run(t.Context(), text)
	if fault, refused := errors.AsType[*pgconn.PgError](err); refused {
		result.Rows = []string{fault.Code}
	} else if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fmt.Sprintf("%q %c", slices.Sorted(slices.Values(result.Rows)), session.Status())
}
