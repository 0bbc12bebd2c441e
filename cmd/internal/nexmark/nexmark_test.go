package nexmark

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ensure(t *testing.T, s Set, dir string) {
	t.Helper()
	if err := s.Ensure(dir); err != nil {
		t.Fatal(err)
	}
}

func hashOfFiles(dir string) string {
	hash := sha256.New()
	for _, name := range must(filepath.Glob(filepath.Join(dir, "*", "*.jsonl"))) {
		hash.Write(must(os.ReadFile(name)))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// The stored answers hold only while the generator writes the bytes that they were computed from.
func TestGeneratorIsFrozen(t *testing.T) {
	const want = "037fb75b28bb5d0b34e840d331e1e0a24955af01b11f46e3db92759d818a3cd8"
	dir := t.TempDir()
	ensure(t, Set{Events: 200_000, Rate: 500, Seed: 2}, dir)
	if got := hashOfFiles(dir); got != want {
		t.Errorf("the files hash to %s, want %s", got, want)
	}
}

func TestEnsureKeepsAWholeSetAndMendsAShortOne(t *testing.T) {
	dir, set := t.TempDir(), Set{Events: 500, Rate: 100, Seed: 1}
	ensure(t, set, dir)
	whole, bids, longAgo := hashOfFiles(dir), filepath.Join(dir, "bid", "part-0.jsonl"), time.Unix(1e9, 0)
	if err := os.Chtimes(bids, longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	ensure(t, set, dir)
	if !must(os.Stat(bids)).ModTime().Equal(longAgo) {
		t.Error("a whole set was written again")
	}
	if err := os.Truncate(bids, 10); err != nil {
		t.Fatal(err)
	}
	ensure(t, set, dir)
	if hashOfFiles(dir) != whole {
		t.Error("a short file was not written again")
	}
}

func TestEnsureOverwritesNothingElse(t *testing.T) {
	dir := t.TempDir()
	ensure(t, Set{Events: 500, Rate: 100, Seed: 1}, dir)
	for folder, want := range map[string]string{
		dir:                       "pass --events 500 --rate 100 --seed 1",
		filepath.Join(dir, "bid"): "is not empty",
	} {
		if err := (Set{Events: 600, Rate: 100, Seed: 1}).Ensure(folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRepeatBidsRepeatsNothingElse(t *testing.T) {
	from, dir, set := t.TempDir(), t.TempDir(), Set{Events: 500, Rate: 100, Seed: 1}
	ensure(t, set, from)
	if err := RepeatBids(dir, from, 3); err != nil {
		t.Fatal(err)
	}
	lines := 0
	for _, name := range must(filepath.Glob(filepath.Join(dir, dataFiles))) {
		lines += strings.Count(string(must(os.ReadFile(name))), "\n")
	}
	if want := 10 + 30 + 3*460; lines != want+sideInputRows {
		t.Errorf("there are %d lines, want %d", lines, want+sideInputRows)
	}
}

func TestEveryKnownSetAnswersEveryQuery(t *testing.T) {
	queries := must(Queries())
	if len(queries) != 29 {
		t.Errorf("found %d queries, want 23 and 6 scans", len(queries))
	}
	for set := range answerFiles {
		answers := must(set.Answers())
		for _, q := range queries {
			if answers[q.Name].Rows == 0 {
				t.Errorf("%v has no answer for %s", set, q.Name)
			}
		}
	}
}

func TestDigest(t *testing.T) {
	var d Digest
	d.Add([][]byte{[]byte("1"), nil, {}})
	d.Add([][]byte{[]byte("a")})
	// The MD5s of "1|NULL|" and "a" start with these.
	if want := (Digest{2, 0x371ad45a + 0x0cc175b9}); d != want {
		t.Errorf("got %v, want %v", d, want)
	}
}
