package parser

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the outputs in testdata")

// A golden file has cases between blank lines: any comment lines, the text, a line of ---- and the output.
// The files whose names start with postgres hold only text that PostgreSQL 15 judges as we do.
type goldenCase struct{ comment, text, output string }

const outputMark = "\n----\n"

func goldenFiles(t testing.TB, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

func readGolden(t testing.TB, path string) []goldenCase {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []goldenCase
	for block := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		var c goldenCase
		for strings.HasPrefix(block, "# ") {
			line, rest, _ := strings.Cut(block, "\n")
			c.comment, block = c.comment+line+"\n", rest
		}
		c.text, c.output, _ = strings.Cut(block, outputMark)
		cases = append(cases, c)
	}
	return cases
}

// outcome prints the trees of text or its error, with the text that stands at the error's position.
func outcome(text string) string {
	trees, err := Parse(text)
	var fault *sql.Error
	if !errors.As(err, &fault) {
		return joined(trees, ";\n", showStatement)
	}
	at, _, _ := strings.Cut(text[fault.Pos-1:], "\n")
	return fmt.Sprintf("%s %s\nat %d: %.24q", fault.Code, fault.Message, fault.Pos, at) + when(fault.Hint != "", "\nhint: "+fault.Hint)
}

func TestGolden(t *testing.T) {
	for _, path := range goldenFiles(t, "*.txt") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var blocks []string
			for _, c := range readGolden(t, path) {
				got := outcome(c.text)
				blocks = append(blocks, c.comment+c.text+outputMark+got+"\n")
				if got != c.output && !*rewrite {
					t.Errorf("%s\n got: %s\nwant: %s", c.text, got, c.output)
				}
			}
			if *rewrite {
				if err := os.WriteFile(path, []byte(strings.Join(blocks, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
