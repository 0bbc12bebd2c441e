package file

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A followed is the spec of a followed split: a name, under which one file may come after another.
type followed struct {
	Path string `json:"path"`
	// Planned is the file as Plan found it, so that its loss is noticed even before it is opened.
	Planned bookmark `json:"planned,omitzero"`
}

func followedSplit(entry place.Entry, planned bookmark) jobgraph.Split {
	split, _ := driver.NewSplit(entry.Name, entry.Size, followed{entry.Path, planned}) // It holds only numbers and strings.
	return split
}

// A follower implements driver.Follower. A file may shrink, so the End of its extent is not its size,
// but the number of the last survey to find it changed.
type follower struct {
	*session

	mu      sync.Mutex
	surveys int64
	listed  map[string]listing
	// watches holds, by name, the splits that every survey is to wake, since a listing does not show when they change.
	watches map[string]watch
}

type listing struct {
	place.Entry
	extent driver.Extent
}

type watch struct {
	path string
	// goneSince is when the split was first found to have no file, if it has none.
	goneSince time.Time
}

func newFollower(s *session) *follower { return &follower{session: s, watches: map[string]watch{}} }

func (f *follower) SurveyInterval() time.Duration { return f.Follow.Interval }

func (f *follower) Confirm(map[string][]byte) {}

func (f *follower) Survey(ctx context.Context) ([]driver.Extent, error) {
	entries, err := f.files.List(ctx, true)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.surveys++
	listed, extents := make(map[string]listing, len(entries)), make([]driver.Extent, 0, len(entries))
	for _, entry := range entries {
		l, known := f.listed[entry.Name]
		if _, watched := f.watches[entry.Name]; watched || !known || !sameState(l.Entry, entry) {
			l = listing{entry, driver.Extent{Split: followedSplit(entry, bookmark{}), End: f.surveys}}
		}
		listed[entry.Name], extents = l, append(extents, l.extent)
	}
	for name, w := range f.watches {
		if _, has := listed[name]; !has {
			extents = append(extents, driver.Extent{Split: followedSplit(place.Entry{Name: name, Path: w.path}, bookmark{}), End: f.surveys})
		}
	}
	f.listed = listed
	return extents, nil
}

func sameState(a, b place.Entry) bool {
	return a.Size == b.Size && a.Modified.Equal(b.Modified) && a.Inode == b.Inode && a.ETag == b.ETag
}

// standing returns the number of surveys so far, and the watch on a split.
func (f *follower) standing(name string) (int64, watch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.surveys, f.watches[name]
}

func (f *follower) setWatch(name string, w watch, on bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.watches, name); on {
		f.watches[name] = w
	}
}

func (f *follower) Open(split jobgraph.Split, saved []byte, _ func()) (driver.Reader, error) {
	if parked := f.unpark(split, saved); parked != nil {
		return parked, nil
	}
	t := &tail{follower: f, split: split, reached: -1, looked: -1}
	if err := driver.DecodeSpec(split, &t.spec); err != nil {
		return nil, err
	}
	if len(saved) == 0 {
		t.mark = t.spec.Planned
	} else if json.Unmarshal(saved, &t.mark) != nil {
		return nil, damagedPosition(split.Name)
	}
	if r := t.mark.Range; r != nil {
		if r.Name = split.Name; r.Version != rangeVersion {
			return nil, damagedPosition(split.Name)
		}
	}
	return t, nil
}
