package server_test

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/slt"
)

// networkScripts send every type, changes, watermarks and rejected rows across exchanges. -all-variants runs the rest too.
var networkScripts = []string{
	"aggregate_types.slt", "changes.slt", "files.slt", "join_temporal.slt", "joins.slt", "lateness.slt",
	"nested_types.slt", "rejected_rows.slt", "top_n.slt", "windows.slt",
}

// localScripts expect a single TaskManager.
var localScripts = []string{"explain.slt", "queries.slt"}

// A networked is a JobManager with two TaskManagers, each of which runs half of every job.
type networked struct{ *server.Server }

func (n networked) URL() string {
	return "postgres://millrace@" + n.Addr() + "/millrace?sslmode=disable"
}

func (networked) Restart() error { return nil }

func TestScriptsOverTwoTaskManagers(t *testing.T) {
	for name, script := range loadScripts(t) {
		if slices.Contains(localScripts, name) || !*allVariants && !slices.Contains(networkScripts, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := onFreePorts(t, server.Config{RPC: "127.0.0.1:0", HeartbeatTimeout: patientHeartbeats, Parallelism: 2, BatchRows: 3})
			config.Logger = slog.New(slog.DiscardHandler)
			jobManager, err := server.Start(config)
			if err != nil {
				t.Fatal(err)
			}
			defer jobManager.Close()
			addWorker(t, jobManager, "a", 200)
			addWorker(t, jobManager, "b", 200)
			if err := script.Run(t.Context(), networked{jobManager}, slt.Options{Dir: t.TempDir()}); err != nil {
				t.Error(err)
			}
		})
	}
}
