//go:build integration

package server_test

import (
	"testing"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
)

func TestPostgresTutorialRunsAsPrinted(t *testing.T) {
	t.Parallel()
	runTutorial(t, "cdc", postgrestest.NewDatabase(t).URL)
}
