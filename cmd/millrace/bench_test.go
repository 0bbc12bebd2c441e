package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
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
	// The slow set has more windows, and splits the sessions of q11.
	for name, set := range map[string]string{
		"200k":                           "--events 200000",
		"200k-slow":                      "--events 200000 --rate 500 --seed 2",
		"irregular, on two TaskManagers": "--events 20000 --rate 500 --seed 2 --irregular --taskmanagers 2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := runBench(t, strings.Fields(set+" --runs 0")...)
			if correct := regexp.MustCompile(`(?m)^q\d+ .* correct$`).FindAllString(out, -1); err != nil || len(correct) != 23 {
				t.Errorf("%d of 23 queries are correct: %v\n%s", len(correct), err, out)
			}
		})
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
	mustFail(`no query "q12"`, "q12")
	mustFail("no true answer is known for q0", "q0")
	mustFail("--runs must be at least 1", "--runs", "0", "--check=false", "q0")

	writeFile(t, answers, []byte("q0\t920\t1\n"))
	mustFail("wrong answer: got 920 rows", "--expected", answers, "q0")
	mustFail("no true answer is known for q1", "--expected", answers, "q0", "q1")

	timed := regexp.MustCompile(`(?m)^q0( +[0-9.-]+){4} +unchecked$`)
	if out, err := runBench(t, "--events", "1000", "--data", data, "--check=false", "q0"); err != nil || !timed.MatchString(out) {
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

func TestBenchRepeatsBidsIntoATableAndProfilesThat(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted")
	}
	profiles := filepath.Join(t.TempDir(), "profiles")
	out, err := runBench(t, "--events", "1000", "--check=false", "--repeat", "3", "--into-table", "--profiles", profiles, "q17")
	if err != nil || !regexp.MustCompile(`(?m)^q17 +\d`).MatchString(out) {
		t.Fatalf("got %v\n%s", err, out)
	}
	if info, err := os.Stat(filepath.Join(profiles, "q17.pprof")); err != nil || info.Size() == 0 {
		t.Errorf("the profile is missing or empty: %v", err)
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
}
