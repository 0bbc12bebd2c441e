package main

import (
	"encoding/json"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"google.golang.org/grpc/grpclog"
)

// stderrLines runs millrace in a process of its own, which must fail.
func stderrLines(t *testing.T, args ...string) []string {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("millrace %s gave %v and\n%s", args, err, &stderr)
	}
	return strings.Split(strings.TrimSpace(stderr.String()), "\n")
}

const failingScript = `DROP TABLE IF EXISTS nothing;
	CREATE TABLE t (n int) WITH (connector = 'datagen', 'fields.n.min' = 0, 'fields.n.max' = 0);
	CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 1 / n FROM t`

func TestEveryLineOfAJSONLogIsARecord(t *testing.T) {
	t.Parallel()
	type record struct{ Level, Msg, Query, SQLState string }
	logged := func(flags ...string) map[record]bool {
		records := map[record]bool{}
		for _, line := range stderrLines(t, runArgs(t, failingScript, append(flags, "--log-format", "json")...)...) {
			var r record
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				t.Errorf("%q is no record: %v", line, err)
			}
			records[r] = true
		}
		return records
	}
	all, severe := logged(), logged("--log-level", "error")
	exiting := record{Level: "ERROR", Msg: "exiting"}
	for _, want := range []record{
		{Level: "INFO", Msg: `NOTICE: table "nothing" does not exist, skipping`}, {"WARN", "query failed", "q", "22012"}, exiting,
	} {
		if !all[want] {
			t.Errorf("%+v is not among %+v", want, all)
		}
	}
	if len(severe) != 1 || !severe[exiting] {
		t.Errorf("the level error gave %+v", severe)
	}
}

func TestTheProcessHasOneLog(t *testing.T) {
	const inChild = "log-after-main"
	if os.Args[len(os.Args)-1] == inChild {
		os.Args = []string{"millrace", "version", "--log-format", "json"}
		main()
		slog.Warn("from slog")
		log.Print("from log")
		grpclog.Error("from gRPC")
		os.Exit(1)
	}
	t.Parallel()
	lines := stderrLines(t, "-test.run=^"+t.Name()+"$", inChild)
	for i, want := range []string{"from slog", "from log", "from gRPC"} {
		if len(lines) != 3 || !json.Valid([]byte(lines[i])) || !strings.Contains(lines[i], want) {
			t.Fatalf("want a record %s in %q", want, lines)
		}
	}
}

func TestLogFlagsNameTheirValues(t *testing.T) {
	wantFailure(t, `--log-format takes text or json, not "xml"`, "version", "--log-format", "xml")
	t.Setenv("MILLRACE_LOG_LEVEL", "loud")
	wantFailure(t, `--log-level takes debug, info, warn or error, not "loud"`, "version")
}
