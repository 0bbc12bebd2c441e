package file

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// headerWait is how long after its last change a file with none of the columns may still be getting its header.
const headerWait = 3 * time.Second

// A tail reads a followed split. It looks at the file, reads it as far as it was then, and looks again.
type tail struct {
	*follower
	split jobgraph.Split
	spec  followed
	mark  bookmark

	file   place.File
	reader *reader
	// looked and reached count the surveys before the last look, and before the last look that has been read out.
	looked, reached int64
}

// A bookmark is the saved position of a tail.
type bookmark struct {
	// Range is the file as it was at the last look. It is nil until the file shows its layout.
	Range *Range   `json:"range"`
	Inode uint64   `json:"inode,omitempty"`
	At    position `json:"at"`
	// Drained reports that all the whole records of Range have been read.
	Drained bool `json:"drained,omitempty"`
	// Succeeds reports that another file was read under the split's name before this one.
	Succeeds bool `json:"succeeds,omitempty"`
}

func (t *tail) Reached() int64 { return t.reached }

func (t *tail) Position() []byte {
	saved, _ := json.Marshal(t.mark) // It holds only numbers and strings.
	return saved
}

func (t *tail) Read() (*batch.Batch, []driver.BadRecord, error) {
	for {
		if t.reader == nil {
			if t.reading.ToPresentEnd && t.looked >= 0 {
				return nil, nil, io.EOF
			}
			if err := t.look(); err != nil {
				return nil, nil, err
			}
			if t.reader == nil && !t.reading.ToPresentEnd {
				return nil, nil, nil
			}
			continue
		}
		before := t.mark.At
		rows, bad, err := t.reader.read()
		// What was read counts only if the file was not cut and written again meanwhile.
		if r := t.mark.Range; r.ETag == "" && !t.reading.ToPresentEnd && isChange(r.verify(t.file)) {
			t.mark.At = before
			t.closeReader()
			continue
		}
		if !errors.Is(err, io.EOF) {
			return rows, bad, err
		}
		t.closeReader()
		if t.mark.Drained = true; t.mark.Range.Path == t.spec.Path {
			t.reached = t.looked
		}
	}
}

func isChange(err error) bool { return err != nil && sql.AsError(err).Code == sql.DataCorrupted }

// look opens a reader if there is anything new to read.
func (t *tail) look() error {
	surveys, w := t.standing(t.split.Name)
	w.path, t.looked = t.spec.Path, surveys
	found, err := t.find(&w)
	if err != nil || found == nil {
		t.setWatch(t.split.Name, w, err == nil && !w.goneSince.IsZero())
		t.reached = surveys
		return err
	}
	t.hold(found.file)
	growing := !found.final && t.mayGrow(found.Entry)
	fresh, err := t.extend(found, growing)
	undecided := err != nil && growing && sql.AsError(err).Code == sql.UndefinedColumn && time.Since(found.Modified).Abs() < headerWait
	t.setWatch(t.split.Name, watch{path: t.spec.Path}, undecided || found.Path != t.spec.Path || growing && t.Follow.LastLineAfter > 0)
	switch {
	case undecided && !t.reading.ToPresentEnd:
		return nil
	case err != nil && !errors.Is(err, errUnfinished):
		return err
	case fresh:
		t.reader, err = t.newReader(t.file, t.mark.Range, &t.mark.At, t.split.Name)
		return err
	default:
		t.reached = surveys
		return nil
	}
}

// extend brings the bookmark up to the file as it is now, and reports whether there may be records to read.
func (t *tail) extend(found *candidate, growing bool) (bool, error) {
	old := t.mark.Range
	if old != nil && old.FileSize == found.Size && old.Path == found.Path && (growing || !old.Growing) {
		return !t.mark.Drained, nil
	}
	if old == nil || t.mark.At.Next == old.Start {
		// Until a record has been read, more text may show another layout.
		t.mark = bookmark{Succeeds: t.mark.Succeeds}
		r, err := t.inspect(t.file, t.split.Name, found.Entry, growing)
		if err == nil {
			err = t.checkColumns(r, t.reading.Source.Columns)
		}
		if err != nil || r.FileSize == 0 {
			return false, err
		}
		t.mark = bookmark{Range: r, Inode: found.Inode, At: startOf(r), Succeeds: t.mark.Succeeds}
		return true, nil
	}
	r := *old
	r.Path, r.Growing, r.Compression = found.Path, growing, cmp.Or(old.Compression, found.packed)
	if r.Compression != "" {
		r.End = openEnd
	} else if r.Format != Parquet {
		r.End = found.Size
	}
	if err := r.measure(t.file, found.Entry); err != nil {
		return false, err
	}
	t.mark.Range, t.mark.Inode, t.mark.Drained = &r, found.Inode, false
	return true, nil
}

// hold makes f the file to read. It is kept open, so that it can be read to its end even if it is deleted.
func (t *tail) hold(f place.File) {
	if t.file != nil && t.file != f {
		_ = t.file.Close() // Nothing was written.
	}
	t.file = f
}

func (t *tail) closeReader() {
	if t.reader != nil {
		t.reader.records.close()
	}
	t.reader = nil
}

func (t *tail) Close() error {
	if t.reader == nil {
		return t.free()
	}
	return t.park(t.split, t.mark.Range, t)
}

func (t *tail) free() error {
	t.closeReader()
	t.hold(nil)
	return nil
}
