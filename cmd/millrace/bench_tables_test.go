package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestBenchTablesGivesEveryFigure(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"bench", "tables", "--rows", "300", "--insert-for", "20ms"})
	err := root.ExecuteContext(t.Context())
	if lines := regexp.MustCompile(`(?m)(s|ms)( +\d+\.\d+){2}$`).FindAllString(out.String(), -1); err != nil || len(lines) != 8 {
		t.Errorf("got %d of 8 figures: %v\n%s", len(lines), err, &out)
	}
}
