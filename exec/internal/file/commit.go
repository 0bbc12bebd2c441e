package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// logFolder is hidden from readers by its name. It has a folder for each writer id.
	logFolder     = "_millrace"
	commitEnding  = ".commit"
	commitVersion = 1
	// movers is how many files are published at once.
	movers = 8
)

var partName = regexp.MustCompile(`(^|[/\\])part-[a-z0-9_]+-\d{12}-\d{4,}\.[a-z.]+$`)

// isPartName reports whether a writer of this package named a file.
func isPartName(name string) bool { return partName.MatchString(name) }

// A commitLog makes the files of one writer id appear exactly once.
//
// Files are staged in the log's folder. Creating the next numbered commit, which lists them, decides that they count,
// and only one writer can create it. They are then moved into place, by the next writer if this one dies.
// A new writer fences the old by taking the next number. Every name in the folder starts with the number of its commit.
type commitLog struct {
	files place.Folder
	id    string
	// number is that of the last commit.
	number uint64
	last   commit
}

type commit struct {
	Version int       `json:"version"`
	UpTo    table.Seq `json:"up_to"`
	// Files holds the final name of each staged file.
	Files []string `json:"files,omitempty"`
}

var errFenced = sql.Errorf(sql.SerializationFailure, "another writer has taken over the query's files")

func (l *commitLog) folder() string { return path.Join(logFolder, l.id) }

func (l *commitLog) name(number uint64, ending string) string {
	return fmt.Sprintf("%s/%012d%s", l.folder(), number, ending)
}

func (l *commitLog) stagedName(number uint64, file int) string {
	return l.name(number, fmt.Sprintf(".staged-%d", file))
}

func (l *commitLog) finalName(folder string, file int, ending string) string {
	return fmt.Sprintf("%spart-%s-%012d-%04d%s", folder, l.id, l.number+1, file, ending)
}

// survey returns the names in the folder, and the number of the last commit among them or 0.
func (l *commitLog) survey(ctx context.Context) (names []string, last uint64, _ error) {
	names, err := l.files.Names(ctx, l.folder())
	for _, name := range names {
		if strings.HasSuffix(name, commitEnding) {
			last = max(last, numberOf(name))
		}
	}
	return names, last, err
}

func numberOf(name string) uint64 {
	digits, _, _ := strings.Cut(name, ".")
	number, _ := strconv.ParseUint(digits, 10, 64) // A stray file counts as an old one.
	return number
}

// takeOver finishes the last commit, and fences its writer.
func (l *commitLog) takeOver(ctx context.Context) (err error) {
	if _, l.number, err = l.survey(ctx); err != nil {
		return err
	}
	if l.number > 0 {
		data, err := l.files.Read(ctx, l.name(l.number, commitEnding))
		if place.Missing(err) {
			return errFenced
		} else if err != nil {
			return err
		}
		var ok bool
		if l.last, ok = decodeCommit(data); !ok {
			return sql.Errorf(sql.DataCorrupted, `file "%s" in the table's folder is damaged, or comes from a later release`, l.name(l.number, commitEnding))
		}
		if err := l.publish(ctx); err != nil {
			return err
		}
	}
	return l.append(ctx, l.last.UpTo, nil)
}

// append commits the staged files, publishes them, and clears away all that is older.
func (l *commitLog) append(ctx context.Context, upTo table.Seq, files []string) error {
	next := commit{Version: commitVersion, UpTo: upTo, Files: files}
	if err := l.create(ctx, l.name(l.number+1, commitEnding), encodeCommit(next)); err != nil {
		return err
	}
	l.number, l.last = l.number+1, next
	names, last, err := l.survey(ctx)
	if err != nil {
		return err
	}
	if last != l.number {
		return errFenced // The number may have been free only because a later writer had cleared it away.
	}
	if err := l.publish(ctx); err != nil {
		return err
	}
	return l.remove(ctx, slices.DeleteFunc(names, func(name string) bool {
		// Of this number, only what a fenced writer staged is left over.
		return numberOf(name) > l.number || numberOf(name) == l.number && (len(files) > 0 || strings.HasSuffix(name, commitEnding))
	}))
}

// create knows that another writer is at work if the name is taken, or if the unfinished file is cleared away.
func (l *commitLog) create(ctx context.Context, name string, pieces ...[]byte) error {
	err := l.files.Create(ctx, name, pieces...)
	if errors.Is(err, place.ErrExists) || place.Missing(err) {
		return errFenced
	}
	return err
}

func (l *commitLog) publish(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(movers)
	for file, name := range l.last.Files {
		group.Go(func() error { return l.files.Move(ctx, l.stagedName(l.number, file), name) })
	}
	return group.Wait()
}

func (l *commitLog) remove(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := l.files.Remove(ctx, path.Join(l.folder(), name)); err != nil {
			return err
		}
	}
	return nil
}

// encodeCommit returns a line of JSON, and its checksum on a second line.
func encodeCommit(c commit) []byte {
	line, _ := json.Marshal(c) // It holds only numbers and strings.
	return fmt.Appendf(line, "\n%016x\n", xxh3.Hash(line))
}

func decodeCommit(data []byte) (c commit, ok bool) {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	ok = json.Unmarshal(line, &c) == nil && c.Version == commitVersion && bytes.Equal(data, encodeCommit(c))
	return c, ok && !slices.ContainsFunc(c.Files, func(name string) bool { return !filepath.IsLocal(name) })
}
