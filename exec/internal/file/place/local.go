package place

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// A local is a file, a folder or a pattern on the server's disks.
type local struct{ path string }

// reach returns the absolute form of a path.
func reach(path string) (string, error) { return confine.Current().Abs(path) }

func stat(name string) (path string, info fs.FileInfo, err error) {
	if path, err = reach(name); err == nil {
		info, err = confine.Current().Stat(path)
	}
	return path, info, explain("read", name, err)
}

func readDir(name string) ([]fs.DirEntry, error) {
	path, err := reach(name)
	if err != nil {
		return nil, err
	}
	children, err := confine.Current().ReadDir(path)
	return children, explain("read", name, err)
}

func (l local) List(_ context.Context, mayCome bool) ([]Entry, error) {
	roots, folder := []string{l.path}, filepath.Dir(filepath.Clean(l.path))
	_, _, err := stat(l.path)
	if err != nil && Fixed(l.path) != l.path {
		folder = cmp.Or(Fixed(l.path), ".")
		roots, err = glob(folder, strings.TrimPrefix(l.path, Fixed(l.path)))
		if err == nil && len(roots) == 0 {
			err = withBase(noMatch(l.path), l.path)
		}
	}
	if Missing(err) && mayCome {
		_, _, err = stat(folder)
		return nil, err
	}
	var files []Entry
	for i := 0; i < len(roots) && err == nil; i++ {
		files, err = walk(files, roots[i], nil)
	}
	slices.SortFunc(files, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return files, err
}

// glob returns what a pattern matches in a folder.
func glob(folder, pattern string) ([]string, error) {
	_, err := filepath.Match(pattern, "")
	if err := checkPattern(pattern, err); err != nil {
		return nil, err
	}
	matches := []string{folder}
	for part := range strings.SplitSeq(filepath.Clean(pattern), string(filepath.Separator)) {
		var deeper []string
		for _, parent := range matches {
			children, err := readDir(parent)
			if err != nil && !Missing(err) {
				return nil, err
			}
			for _, child := range children {
				if matched, _ := filepath.Match(part, child.Name()); matched && !skipped(child.Name(), part) {
					deeper = append(deeper, filepath.Join(parent, child.Name()))
				}
			}
		}
		matches = deeper
	}
	return matches, nil
}

// walk appends the files at or under name. It follows links, except into the folders above it.
// It passes over what is removed while it looks.
func walk(files []Entry, name string, above []fs.FileInfo) ([]Entry, error) {
	path, info, err := stat(name)
	switch {
	case Missing(err):
		return files, nil
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return append(files, describe(name, path, info)), nil
	case !info.IsDir():
		return nil, sql.Errorf(sql.WrongObjectType, `"%s" is not a regular file`, name).
			WithHint("A pipe or a device cannot be read again after a restart. Save its data to a file, or use COPY FROM STDIN.")
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return files, nil
	}
	children, err := readDir(name)
	if err != nil && !Missing(err) {
		return nil, err
	}
	for _, child := range children {
		if skipped(child.Name(), "") {
			continue
		}
		if files, err = walk(files, filepath.Join(name, child.Name()), append(above, info)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func describe(name, path string, info fs.FileInfo) Entry {
	return Entry{Name: name, Path: path, Size: info.Size(), Modified: info.ModTime(), Inode: inode(info)}
}

func (local) Beside(path string) ([]Entry, error) {
	children, err := readDir(filepath.Dir(path))
	if Missing(err) {
		return nil, nil
	}
	var files []Entry
	for _, child := range children {
		name := filepath.Join(filepath.Dir(path), child.Name())
		if absolute, info, err := stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, describe(name, absolute, info))
		}
	}
	return files, err
}

type localFile struct {
	*os.File
	path string
}

func (local) Open(_ context.Context, name string) (File, error) {
	path, err := reach(name)
	if err != nil {
		return nil, err
	}
	f, err := confine.Current().Open(path)
	if err != nil {
		return nil, explain("read", name, err)
	}
	return localFile{f, path}, nil
}

func (f localFile) Stat() (Entry, error) {
	info, err := f.File.Stat()
	if err != nil {
		return Entry{}, err
	}
	return describe(f.path, f.path, info), nil
}

// explain names the faults that will not pass by themselves. Any other is not a *sql.Error.
func explain(verb, name string, err error) error {
	switch misplaced := errors.Is(err, syscall.ENOTDIR); {
	case misplaced && verb != "read":
		return sql.Errorf(sql.WrongObjectType, `could not %s "%s": a file stands where a folder is needed`, verb, name).
			WithHint("The path of a table that is written must name a folder.")
	case misplaced || errors.Is(err, fs.ErrNotExist):
		return withBase(sql.Errorf(sql.UndefinedFile, `file or folder "%s" does not exist`, name), name)
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return sql.Errorf(sql.InsufficientPrivilege, `could not %s "%s": permission denied`, verb, name).
			WithHint("The user that runs the server must be able to %s it.", verb)
	case errors.Is(err, syscall.ENAMETOOLONG):
		return sql.Errorf(sql.NameTooLong, `could not %s "%.300s": the name is too long`, verb, name)
	case errors.Is(err, syscall.ENOSPC):
		return sql.Errorf(sql.DiskFull, `could not %s "%s": the disk is full`, verb, name)
	default:
		return err
	}
}

func withBase(err *sql.Error, path string) *sql.Error {
	if absolute, absErr := reach(path); absErr == nil && !filepath.IsAbs(path) {
		return err.WithHint("A relative path starts at the server's --file-root, or else its working directory, so this one means %s.", absolute)
	}
	return err.WithHint("The path is read by the server, not by the client.")
}
