//go:build linux

package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestBenchServingGivesEveryFigure(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"bench", "serving", "--queries", "5", "--rate", "500", "--for", "100ms"})
	err := root.ExecuteContext(t.Context())
	const times = `, ms: p50 [0-9.]+, p99 [0-9.]+, worst [0-9.]+, of `
	want := regexp.MustCompile(`^start on .*` + times + `5\n5 idle queries: [0-9.]+% of a core, peak [1-9]\d* MB\nstart with 5 .*` + times + `5\n` +
		`.* writer` + times + `50\n.* subscriber with checkpoints every 10 ms` + times + `50\n$`)
	if err != nil || !want.MatchString(out.String()) {
		t.Errorf("got %v\n%s", err, &out)
	}
}

func TestBenchServingRefusesTooManyRows(t *testing.T) {
	root := newRootCommand()
	root.SetArgs([]string{"bench", "serving", "--rate", "2000000000", "--for", "1h"})
	if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "--rate and --for ask for more than") {
		t.Errorf("got %v", err)
	}
}
