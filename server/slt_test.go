package server_test

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/slt"
)

var (
	rewriteScripts = flag.Bool("rewrite", false, "save each query's output into its script; read the diff before you commit it")
	allVariants    = flag.Bool("all-variants", false, "run each script in every combination of settings")
)

// A variant is one way to run a script. A batchRows of 0 is the default.
type variant struct {
	batchRows, parallelism int
	extended, restart      bool
	// spill leaves no memory for state, so that all of it lies on disk.
	spill bool
	// rescale changes the parallelism of each query between statements.
	rescale bool
}

func (v variant) String() string {
	return fmt.Sprintf("batch=%d,parallelism=%d,extended=%t,restart=%t,spill=%t,rescale=%t",
		v.batchRows, v.parallelism, v.extended, v.restart, v.spill, v.rescale)
}

func variants() []variant {
	switch {
	case *rewriteScripts:
		return []variant{{parallelism: 1}}
	case !*allVariants:
		return []variant{
			{parallelism: 1},
			{batchRows: 1, parallelism: 2, extended: true},
			{batchRows: 3, parallelism: 3},
			{parallelism: 2, extended: true, restart: true},
			{parallelism: 1, restart: true, spill: true},
			{parallelism: 2, rescale: true},
		}
	}
	var all []variant
	for _, batchRows := range []int{0, 1, 3} {
		for parallelism := 1; parallelism <= 3; parallelism++ {
			for bits := range 16 {
				all = append(all, variant{batchRows, parallelism, bits&1 != 0, bits&2 != 0, bits&4 != 0, bits&8 != 0})
			}
		}
	}
	return all
}

func TestScripts(t *testing.T) {
	for name, script := range loadScripts(t) {
		for _, v := range variants() {
			t.Run(name+"/"+v.String(), func(t *testing.T) {
				t.Parallel()
				options := slt.Options{Dir: t.TempDir(), Extended: v.extended, Restart: v.restart, Rescale: v.rescale, Rewrite: *rewriteScripts}
				if err := script.Run(t.Context(), startRestartable(t, v), options); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func loadScripts(t *testing.T) map[string]*slt.Script {
	paths, err := filepath.Glob("../testdata/sql/*.slt")
	if len(paths) == 0 {
		t.Fatal("found no scripts", err)
	}
	scripts := map[string]*slt.Script{}
	for _, path := range paths {
		if scripts[filepath.Base(path)], err = slt.Load(path); err != nil {
			t.Fatal(err)
		}
	}
	return scripts
}

// A restartable is a server in this process that lives as long as its test.
type restartable struct {
	config  server.Config
	running *server.Server
}

func startRestartable(t *testing.T, v variant) *restartable {
	r := &restartable{config: server.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", BatchRows: v.batchRows, Parallelism: v.parallelism,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	if v.spill {
		r.config.Memory = 64 // A byte or more for each slot that a script takes.
	}
	if err := r.Restart(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *restartable) URL() string {
	return fmt.Sprintf("postgres://millrace@%s/millrace?sslmode=disable", r.running.Addr())
}

func (r *restartable) Restart() (err error) {
	if err := r.stop(); err != nil {
		return err
	}
	r.running, err = server.Start(r.config)
	return err
}

func (r *restartable) stop() error {
	running := r.running
	if r.running = nil; running == nil {
		return nil
	}
	return running.Close()
}

// A runner that overlooked a mismatch would make every script pass.
func TestScriptRunnerFindsEachKindOfMismatch(t *testing.T) {
	server := startRestartable(t, variant{parallelism: 1})
	run := func(text string, options slt.Options) (saved string, err error) {
		path := filepath.Join(t.TempDir(), "script.slt")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		script, err := slt.Load(path)
		if err != nil {
			return "", err
		}
		options.Dir = t.TempDir()
		if err := script.Run(t.Context(), server, options); err != nil {
			return "", err
		}
		content, err := os.ReadFile(path)
		return string(content), err
	}
	for text, want := range map[string]string{
		"statement okay\nSELECT 1":                            `not "okay"`,
		"statement ok\nSELECT 1 / 0":                          "failed with (22012)",
		"statement count 2\nSELECT 1":                         "want a count of 2",
		"statement error (22012)\nSELECT 1":                   "succeeded",
		"statement error (22003)\nSELECT 1 / 0":               "got the error (22012)",
		"statement error (22012) overflow\nSELECT 1 / 0":      "got the error (22012)",
		"position 1\nstatement error (42703)\nSELECT x":       "character 8, want 1",
		"notice skipping\nstatement ok\nSELECT 1":             "want one that matches",
		"notice none\nstatement ok\nDROP TABLE IF EXISTS t":   "want none",
		"query TT\nSELECT 1\n----\n1":                         "got 1 columns",
		"query T\nSELECT ''\n----\nNULL":                      "got\n(empty)\nwant\nNULL",
		"query T\nVALUES (2), (1)\n----\n1\n2":                "got\n2\n1\n",
		"query T match\nVALUES ('a'), ('b')\n----\n^b$\n^a$":  `lacks "^a$"`,
		"query T colnames\nSELECT 1 AS n\n----\nn:int8\n1":    "got\nn:int4",
		"statement ok\nSELECT 1\n\nstatement ok\nSELECT oops": "script.slt:4:",
	} {
		if _, err := run(text, slt.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want an error with %q", text, err, want)
		}
	}

	const stale = "# kept\nquery T\nVALUES (1), (2)\n----\n\nquery T\nSELECT 3\n----\nold\nolder\n"
	const fresh = "# kept\nquery T\nVALUES (1), (2)\n----\n1\n2\n\nquery T\nSELECT 3\n----\n3\n"
	if saved, err := run(stale, slt.Options{Rewrite: true}); saved != fresh {
		t.Errorf("rewriting gave %v and\n%s", err, saved)
	}
}
