package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// list returns the files that a path means, in name order.
func list(path string) ([]string, error) {
	roots := []string{path}
	if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?[") {
		if roots, err = glob(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	var files []string
	for _, root := range roots {
		var err error
		if files, err = walk(files, root, nil); err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return files, nil
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// glob leaves out hidden names, unless the pattern spells out how they start.
func glob(pattern string) ([]string, error) {
	if strings.Contains(pattern, "**") {
		return nil, sql.Unsupported("** in a path").WithHint("Name the folder, which is read with all its subfolders, or write * for each level.")
	}
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, `path "%s" is not a valid pattern`, pattern)
	}
	matches = slices.DeleteFunc(matches, func(match string) bool {
		for part := pattern; part != filepath.Dir(part); part, match = filepath.Dir(part), filepath.Dir(match) {
			if hidden(filepath.Base(match)) && !hidden(filepath.Base(part)) {
				return true
			}
		}
		return false
	})
	if len(matches) == 0 {
		return nil, withBase(sql.Errorf(sql.UndefinedFile, `no file matches "%s"`, pattern), pattern)
	}
	return matches, nil
}

// walk appends the files at or under path. It follows links, except into the folders above it.
func walk(files []string, path string, above []fs.FileInfo) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case info.Mode().IsRegular():
		return append(files, path), nil
	case !info.IsDir():
		return nil, sql.Errorf(sql.WrongObjectType, `"%s" is not a regular file`, path).
			WithHint("A pipe or a device cannot be read again after a restart. Save its data to a file, or use COPY FROM STDIN.")
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return files, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	for _, entry := range entries {
		if hidden(entry.Name()) {
			continue
		}
		if files, err = walk(files, filepath.Join(path, entry.Name()), append(above, info)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// unreadable names a file that is missing or forbidden. Any other fault may pass, so it is not a *sql.Error.
func unreadable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return withBase(sql.Errorf(sql.UndefinedFile, `file or folder "%s" does not exist`, path), path)
	case errors.Is(err, fs.ErrPermission):
		return sql.Errorf(sql.InsufficientPrivilege, `could not read "%s": permission denied`, path).
			WithHint("The user that runs the server must be able to read it.")
	default:
		return err
	}
}

func withBase(err *sql.Error, path string) *sql.Error {
	if absolute, absErr := filepath.Abs(path); absErr == nil && !filepath.IsAbs(path) {
		return err.WithHint("A relative path starts at the server's working directory, so this one means %s.", absolute)
	}
	return err.WithHint("The path is read by the server, not by the client.")
}
