//go:build integration

package server_test

import "testing"

func TestRandomQueriesEqualPostgres(t *testing.T) {
	forEachSeed(t, func(x *trial) { tryRandomQueries(x, connectTo(x.t, newPostgresSchema(x.t))) })
}
