package scalar

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the generated part of docs/functions.md")

const (
	docsPath = "../../docs/functions.md"
	marker   = "<!-- The rest is generated from the registry: go test ./sql/scalar -rewrite -->\n"
)

func TestDocsAreCurrent(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), marker)
	var want strings.Builder
	for _, section := range append(slices.Clone(functions), aggregates, generators) {
		fmt.Fprintf(&want, "\n## %s\n\n| Call | Result | T is | Meaning |\n|---|---|---|---|\n", section.title)
		for _, e := range section.entries {
			if e.traits&refused == 0 {
				want.WriteString(e.docsRow())
			}
		}
	}
	if *rewrite {
		if err := os.WriteFile(docsPath, []byte(written+marker+want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != want.String() {
		t.Error("docs/functions.md is stale; run go test ./sql/scalar -rewrite")
	}
}

func (e entry) docsRow() string {
	names, args := strings.Fields(e.names), shortNames(e.args...)
	if e.traits&variadic != 0 {
		args = append(args, "…")
	}
	if at := slices.Index(e.args, optional); at >= 0 {
		args = slices.Delete(args, at, at+1)
		args[at] = "[" + args[at]
		args[len(args)-1] += "]"
	}
	description := e.description
	if len(names) > 1 {
		description += " Other names: `" + strings.ReplaceAll(strings.Join(names[1:], "`, `"), "|", `\|`) + "`."
	}
	over := strings.Join(shortNames(e.over...), ", ")
	switch {
	case slices.Equal(e.over, everyKind):
		over = "any type"
	case slices.Equal(e.over, ordered):
		over = "any number, text, date, time, timestamp, interval or array"
	case slices.Equal(e.over, numbers):
		over = "any number"
	case slices.Equal(e.over, integers):
		over = "any integer"
	}
	call := strings.ReplaceAll(formatCall(names[0], args), "|", `\|`)
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", call, shortNames(e.result)[0], over, description)
}

func shortNames(list ...types.Kind) []string {
	short := map[types.Kind]string{
		kindT: "T", timestamp: "timestamp", timestamptz: "timestamptz", timeOfDay: "time", optional: "optional",
		AnyValue: "any", AnyElement: "E", array: "E[]", TextArray: "text[]", IntArray: "integer[]",
	}
	names := make([]string, len(list))
	for i, k := range list {
		if names[i] = short[k]; names[i] == "" {
			names[i] = k.String()
		}
	}
	return names
}
