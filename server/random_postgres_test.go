//go:build integration

package server_test

import (
	"testing"

	"github.com/millrace-sql/millrace/server/internal/slt"
)

func TestRandomQueriesEqualPostgres(t *testing.T) {
	forEachSeed(t, func(x *trial) { tryRandomQueries(x, connectTo(x.t, newPostgresSchema(x.t))) })
}

func TestNestedQueriesEqualPostgres(t *testing.T) {
	tryNestedQueries(t, newChangingScenario, newOracle)
}

func TestTimedQueriesEqualPostgres(t *testing.T) { tryNestedQueries(t, newTimedScenario, newOracle) }

func newOracle(t *testing.T) *slt.Session {
	oracle := connectTo(t, newPostgresSchema(t))
	// Compiling a nested query takes far longer than running it on so few rows.
	sortedRows(t, oracle, "SET jit = off")
	return oracle
}
