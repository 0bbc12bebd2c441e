package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func runBench(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"bench", "--runs", "1"}, args...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBenchGivesTheTrueAnswers(t *testing.T) {
	t.Parallel()
	out, err := runBench(t, "--events", "200000")
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	for _, name := range []string{"q0", "q1", "q2", "q14", "q15", "q16", "q17"} {
		if !regexp.MustCompile(`(?m)^` + name + `( +[0-9.-]+){4} +correct$`).MatchString(out) {
			t.Errorf("%s has no figures in\n%s", name, out)
		}
	}
	if listed := regexp.MustCompile(`(?m)^q\d+ .*(correct$|refused: .)`).FindAllString(out, -1); len(listed) != 22 {
		t.Errorf("%d of 22 queries are either correct or refused in\n%s", len(listed), out)
	}
}

func TestBenchReportsNoFigureThatItCannotVouchFor(t *testing.T) {
	t.Parallel()
	data, answers := t.TempDir(), filepath.Join(t.TempDir(), "answers.tsv")
	mustFail := func(want string, args ...string) {
		t.Helper()
		out, err := runBench(t, append([]string{"--events", "1000", "--data", data}, args...)...)
		if err == nil || !strings.Contains(err.Error(), want) || regexp.MustCompile(`(?m)^q0 +\d`).MatchString(out) {
			t.Errorf("%q gave %v, want an error with %q and no figures\n%s", args, err, want, out)
		}
	}
	mustFail(`no query "q10"`, "q10")
	mustFail("no true answer is known for q0", "q0")

	writeFile(t, answers, []byte("q0\t920\t1\n"))
	mustFail("wrong answer: got 920 rows", "--expected", answers, "q0")
	mustFail("no true answer is known for q1", "--expected", answers, "q0", "q1")

	if out, err := runBench(t, "--events", "1000", "--data", data, "--check=false", "q0"); err != nil || !strings.HasSuffix(out, "unchecked\n") {
		t.Errorf("--check=false gave %v\n%s", err, out)
	}

	bids := filepath.Join(data, "bid", "part-1.jsonl")
	text, err := os.ReadFile(bids)
	if err != nil {
		t.Fatal(err)
	}
	text[strings.LastIndex(string(text), `"price":`)+len(`"price":`)] = 'x'
	writeFile(t, bids, text)
	mustFail("was rejected (parse)", "--check=false", "q0")
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
}
