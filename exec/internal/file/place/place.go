// Package place lists, reads and writes the files at a path, on a local disk or in S3.
//
// A missing file is a *sql.Error with the code sql.UndefinedFile. What files hold is left to package file.
package place

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// A Place is what the option path names. It is safe for concurrent use.
type Place interface {
	// List returns the files that the path means, in name order. It leaves out hidden and unfinished ones.
	// A path that names nothing is Missing. With mayCome, it is so only if there is no folder for the files to come to.
	List(ctx context.Context, mayCome bool) ([]Entry, error)
	// Open opens the Path of an Entry. ctx lasts until the File is closed.
	Open(ctx context.Context, path string) (File, error)
	// Beside returns the files in the same folder as the Path of an Entry, where files can be renamed.
	Beside(path string) ([]Entry, error)

	Folder
}

// A Folder writes files whole, durably and in one step. Names are relative to the path, with slashes.
type Folder interface {
	// Create makes a file of the pieces, end to end. It returns ErrExists if the name is taken.
	Create(ctx context.Context, name string, pieces ...[]byte) error
	Read(ctx context.Context, name string) ([]byte, error)
	// Names returns what lies directly in a subfolder, in order. One that does not exist is empty.
	Names(ctx context.Context, folder string) ([]string, error)
	// Move does nothing if from does not exist.
	Move(ctx context.Context, from, to string) error
	// Remove removes a file or an empty folder, if it exists.
	Remove(ctx context.Context, name string) error
}

// ErrExists is the error of Create.
var ErrExists = errors.New("the file exists already")

// An Entry describes a file at some moment.
type Entry struct {
	// Name is the path as the user would write it, and Path is absolute.
	Name, Path string
	Size       int64
	Modified   time.Time
	// Inode follows a local file through renames, and may be reused after it. It is 0 where there is none.
	Inode uint64
	// ETag is set only for an object in S3, which is never half-written.
	ETag string
}

// A File is open for reading. One goroutine makes every call.
type File interface {
	io.ReaderAt
	io.Closer
	// Stat describes what ReadAt reads, even if another file has taken its name.
	Stat() (Entry, error)
}

// Open makes no request. settings apply to a path in S3.
func Open(path string, settings bucket.Settings) (Place, error) {
	if !strings.HasPrefix(path, bucket.Scheme) {
		return local{path}, nil
	}
	settings.Untrusted = !confine.Current().Allows(bucket.KeyVariable)
	b, err := bucket.Open(path, settings)
	if err != nil {
		return nil, err
	}
	return s3{b}, nil
}

// Missing reports whether err says that a file does not exist.
func Missing(err error) bool { return err != nil && sql.AsError(err).Code == sql.UndefinedFile }

// Fixed returns the folders of a pattern that come before its first wildcard, or all of a path that has none.
func Fixed(path string) string {
	wildcard := strings.IndexAny(path, "*?[")
	if wildcard < 0 {
		return path
	}
	return path[:strings.LastIndexAny(path[:wildcard], `/\`)+1]
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// UnfinishedEndings are what programs add to the name of a file until they have written all of it.
var UnfinishedEndings = []string{".tmp", ".part", ".partial", ".crdownload", ".filepart"}

// skipped reports whether a name is left out where it is found by a pattern, or in a folder for the pattern "".
func skipped(name, pattern string) bool {
	return hidden(name) && !hidden(pattern) ||
		slices.ContainsFunc(UnfinishedEndings, func(end string) bool { return strings.HasSuffix(name, end) && !strings.HasSuffix(pattern, end) })
}

func checkPattern(pattern string, matchErr error) error {
	if strings.Contains(pattern, "**") {
		return sql.Unsupported("** in a path").WithHint("Name the folder, which is read with all its subfolders, or write * for each level.")
	}
	if matchErr != nil {
		return sql.Errorf(sql.InvalidParameterValue, `path "%s" is not a valid pattern`, pattern)
	}
	return nil
}

func noMatch(pattern string) *sql.Error {
	return sql.Errorf(sql.UndefinedFile, `no file matches "%s"`, pattern)
}
