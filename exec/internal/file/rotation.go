package file

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/sql"
)

// goneWait is how long a deleted file is remembered, in case it is put back.
const goneWait = time.Minute

// A candidate is an open file that a tail may read.
type candidate struct {
	place.Entry
	file place.File
	// packed is set if the file is a compressed copy of the one that was being read.
	packed Compression
	// final reports that the file will get no more records.
	final bool
}

func (t *tail) openCandidate(path string) (*candidate, error) {
	f, now, err := openFile(t.ctx, t.files, path)
	if place.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &candidate{Entry: now, file: f}, nil
}

func (c *candidate) close() {
	if c != nil {
		_ = c.file.Close() // Nothing was written.
	}
}

// continuation opens path if it starts with all that the bookmark's file had. It returns nil if it does not.
func (t *tail) continuation(path string) (*candidate, error) {
	c, err := t.openCandidate(path)
	r := t.mark.Range
	if c == nil || c.ETag != "" && c.ETag == r.ETag {
		return c, err
	}
	if err = r.verify(c.file); isChange(err) && r.Compression == "" && path != t.spec.Path {
		first, _ := readFirst(c.file) // verify has just read them.
		if c.packed = compressionOf(first); c.packed != "" {
			copied := Range{Name: path, Compression: c.packed, FileSize: c.Size}
			err = r.verify(copied.content(c.file))
		}
	}
	if err == nil && (r.Format != Parquet || c.Size == r.FileSize) {
		return c, nil
	}
	if c.close(); isChange(err) {
		err = nil
	}
	return nil, err
}

// find returns the file to read next, or nil if there is none. It clears the bookmark if that is a new one.
func (t *tail) find(w *watch) (*candidate, error) {
	if t.mark.Range == nil {
		c, err := t.openCandidate(t.spec.Path)
		if c == nil && err == nil && !t.reading.ToPresentEnd {
			err = driver.ErrGone
		}
		return c, err
	}
	if t.mark.Range.Path == t.spec.Path {
		if c, err := t.continuation(t.spec.Path); c != nil || err != nil {
			return c, err
		}
	}
	beside, err := t.files.Beside(t.spec.Path)
	if err != nil {
		return nil, err
	}
	if rotated, err := t.findRotated(beside); err != nil {
		return nil, err
	} else if rotated != nil {
		return t.afterRotation(rotated, beside)
	}
	return t.afterLoss(w)
}

// findRotated looks for the bookmark's file under another name in its folder: renamed, copied or compressed.
func (t *tail) findRotated(beside []place.Entry) (*candidate, error) {
	stem, _, _ := strings.Cut(filepath.Base(t.spec.Path), ".")
	var matched []place.Entry
	for _, entry := range beside {
		renamed := entry.Inode == t.mark.Inode && entry.Inode != 0
		if entry.Path == t.spec.Path || !renamed && !strings.HasPrefix(filepath.Base(entry.Path), stem) {
			continue
		}
		c, err := t.continuation(entry.Path)
		if c != nil && matched == nil {
			matched, err = t.files.List(t.ctx, true)
		}
		switch {
		case err != nil:
			c.close()
			return nil, err
		case c == nil:
		case !hasPath(matched, entry.Path):
			return c, nil
		case renamed || c.packed != "":
			c.close()
			return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState,
				`file "%s" has become "%s", which the option path also matches, so its rows would be read twice`, t.spec.Path, entry.Path).
				WithHint("Use a pattern that leaves out rotated files, such as 'logs/*.log', and give unfinished files names that end in .tmp.")
		default:
			c.close() // It is another split, which happens to start the same.
		}
	}
	return nil, nil
}

func hasPath(entries []place.Entry, path string) bool {
	return slices.ContainsFunc(entries, func(e place.Entry) bool { return e.Path == path })
}

// afterRotation keeps to a rotated file until its writer has begun the next, and it has been read to its end.
func (t *tail) afterRotation(rotated *candidate, beside []place.Entry) (*candidate, error) {
	matched, err := t.files.List(t.ctx, true)
	if err != nil {
		rotated.close()
		return nil, err
	}
	var next *place.Entry
	for i, entry := range beside {
		// The file may have been rotated more than once since the last look.
		between := family(entry.Path) == family(rotated.Path) && unpackedName(entry.Path) != unpackedName(rotated.Path) &&
			entry.Modified.After(rotated.Modified) && !hasPath(matched, entry.Path)
		switch {
		case entry.Size == 0:
		case entry.Path == t.spec.Path && next == nil, between && (next == nil || next.Path == t.spec.Path || entry.Modified.Before(next.Modified)):
			next = &beside[i]
		}
	}
	r := t.mark.Range
	rotated.final = next != nil
	if !rotated.final || !t.mark.Drained || r.Growing || r.FileSize != rotated.Size || r.Path != rotated.Path {
		return rotated, nil
	}
	c, err := t.openCandidate(next.Path)
	if c == nil || c.Inode != next.Inode {
		c.close()
		return rotated, err // It is being rotated right now. The next look will find it.
	}
	rotated.close()
	t.mark, c.final = bookmark{Succeeds: true}, c.Path != t.spec.Path
	return c, nil
}

// family returns what the names of a file's rotations share.
func family(path string) string {
	return strings.Join(strings.FieldsFunc(filepath.Base(unpackedName(path)), unicode.IsDigit), "")
}

// afterLoss goes on from a file that was deleted, truncated or replaced, and of which there is no copy.
func (t *tail) afterLoss(w *watch) (*candidate, error) {
	c, err := t.continuation(t.spec.Path)
	if c != nil || err != nil {
		return c, err // It has been put back.
	}
	if c, err = t.openCandidate(t.spec.Path); err != nil {
		return nil, err
	}
	r := t.mark.Range
	// A deleted file can still be read if it was kept open.
	if c == nil && t.file != nil && r.ETag == "" && r.verify(t.file) == nil {
		now, err := t.file.Stat()
		if err != nil || now.Size > r.FileSize || r.Growing || !t.mark.Drained {
			return &candidate{Entry: now, file: t.file, final: true}, err
		}
	}
	t.hold(nil)
	readOut := t.mark.Drained && (!r.Growing || r.End == openEnd || t.mark.At.Next == r.End)
	wasDeleted := !w.goneSince.IsZero() || r.Path != t.spec.Path
	switch {
	case c == nil && !readOut && !t.Follow.Reread:
		return nil, r.changed(sql.UndefinedFile, "has vanished, before it was read to its end,")
	case c == nil && w.goneSince.IsZero():
		w.goneSince = time.Now()
	case c == nil && time.Since(w.goneSince) > goneWait:
		return nil, driver.ErrGone
	case c == nil:
	case t.Follow.Reread || wasDeleted && readOut || t.mark.At.Next == r.Start && readOut:
		t.mark = bookmark{Succeeds: true}
	default:
		c.close()
		return nil, r.changed(sql.DataCorrupted, "has been truncated or replaced").WithHint(
			"Rows may be lost or come twice. Put the file back as it was, or create the query again. To read such a file from its start, set on_replace = 'reread'.")
	}
	return c, nil
}
