// Package nexmark holds the Nexmark workload: a generator of JSON Lines files, the queries, and their true answers.
// A Set is the same bytes on every platform. Running the queries is left to package bench.
package nexmark

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Nexmark's usual rate, and the seed of the sets whose answers are known.
const (
	DefaultRate = 10_000
	DefaultSeed = 1
)

// A Set names a data set.
type Set struct {
	// Events counts persons, auctions and bids together.
	Events int `json:"events"`
	// Rate is events per second of event time.
	Rate int    `json:"rate"`
	Seed uint64 `json:"seed"`
	// Irregular shuffles the keys of each line, and adds spaces, escapes and nulls.
	Irregular bool `json:"irregular,omitempty"`
}

// String returns the flags that choose s.
func (s Set) String() string {
	flags := fmt.Sprintf("--events %d --rate %d --seed %d", s.Events, s.Rate, s.Seed)
	if s.Irregular {
		flags += " --irregular"
	}
	return flags
}

const labelFile, dataFiles = "set.json", "*/*.jsonl"

// A label says which set a folder holds. Bytes is zero until the files are whole.
type label struct {
	Set
	Bytes int64 `json:"bytes"`
}

// Ensure writes the set into dir unless dir already holds it. It never overwrites another set or other files.
func (s Set) Ensure(dir string) error {
	if s.Events < 1 || s.Rate < 1 {
		return errors.New("--events and --rate must be at least 1")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if whole, err := s.isIn(dir); whole || err != nil {
		return err
	}
	if err := writeLabel(dir, label{Set: s}); err != nil {
		return err
	}
	if err := s.generate(dir); err != nil {
		return err
	}
	size, err := dataBytes(dir)
	if err != nil {
		return err
	}
	return writeLabel(dir, label{s, size})
}

// isIn reports whether dir holds all of s. It fails if dir holds anything else.
func (s Set) isIn(dir string) (bool, error) {
	text, err := os.ReadFile(filepath.Join(dir, labelFile))
	if errors.Is(err, fs.ErrNotExist) {
		entries, err := os.ReadDir(dir)
		if len(entries) > 0 {
			return false, fmt.Errorf("%s is not empty and holds no Nexmark set: choose another folder", dir)
		}
		return false, err
	}
	if err != nil {
		return false, err
	}
	var found label
	if err := json.Unmarshal(text, &found); err != nil {
		return false, fmt.Errorf("reading %s: %w", filepath.Join(dir, labelFile), err)
	}
	if found.Set != s {
		return false, fmt.Errorf("%s holds another set: pass %v, or choose another folder", dir, found.Set)
	}
	size, err := dataBytes(dir)
	return found.Bytes > 0 && size == found.Bytes, err
}

func writeLabel(dir string, l label) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, labelFile), text, 0o644)
}

// RepeatBids fills the new folder dir with links to the set in from, in which each file of bids occurs several times.
func RepeatBids(dir, from string, times int) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(from), dataFiles)
	for _, name := range names {
		table, file := path.Dir(name), path.Base(name)
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, table), 0o755))
		for i := 0; i == 0 || table == "bid" && i < times; i++ {
			err = errors.Join(err, os.Symlink(filepath.Join(from, name), filepath.Join(dir, table, fmt.Sprint(i, "-", file))))
		}
	}
	return err
}

func dataBytes(dir string) (int64, error) {
	folder := os.DirFS(dir)
	names, err := fs.Glob(folder, dataFiles)
	if err != nil {
		return 0, err
	}
	var total int64
	for _, name := range names {
		info, err := fs.Stat(folder, name)
		if err != nil {
			return 0, err
		}
		total += info.Size()
	}
	return total, nil
}
