package server_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/server"
)

// BenchmarkExchange times a row of three bigints and 16 letters from its source to its sink: in one chain,
// across a channel within a TaskManager, and across loopback to another. With -cpu 1 that is its cost in CPU.
func BenchmarkExchange(b *testing.B) {
	for _, way := range []struct {
		name, options string
		workers       int
	}{
		{"chained", "chaining = true", 1},
		{"local", "chaining = false", 1},
		{"network", "chaining = false, slot_sharing = false", 2},
	} {
		b.Run(way.name, func(b *testing.B) {
			jobManager, err := server.Start(server.Config{
				DataDir: b.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", RPC: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
			})
			if err != nil {
				b.Fatal(err)
			}
			defer jobManager.Close()
			for id := range way.workers {
				addWorker(b, jobManager, fmt.Sprint(id), 1)
			}
			conn, err := pgx.Connect(b.Context(), urlOf(jobManager))
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close(b.Context())
			b.ResetTimer()
			// FLUSH fails if the query needs more slots than there are workers, so rows cross exactly once.
			if _, err := conn.Exec(b.Context(), fmt.Sprintf(`
				CREATE TABLE made (a bigint, b bigint, c bigint, word text) WITH (connector = 'datagen', 'number-of-rows' = %d,
					'fields.a.kind' = 'sequence', 'fields.b.kind' = 'sequence', 'fields.c.kind' = 'sequence', 'fields.word.values' = 'abcdefghijklmnop');
				CREATE TABLE nowhere WITH (connector = 'blackhole');
				CREATE STREAMING QUERY q INTO nowhere WITH (%s) AS SELECT * FROM made; FLUSH`, b.N, way.options)); err != nil {
				b.Fatal(err)
			}
		})
	}
}
