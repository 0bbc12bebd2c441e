package confine

import (
	"os"
	"path/filepath"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// maxLinks ends a loop of links, which the system then refuses in its own words.
	maxLinks = 40
	// maxPathBytes is Linux's limit. Resolving takes time quadratic in it.
	maxPathBytes = 4096
)

// Abs is filepath.Abs, but starts at the root if there is one. It does not say that the path may be used.
func (p Policy) Abs(name string) (string, error) {
	if p.Root != "" && !filepath.IsAbs(name) {
		return filepath.Join(p.Root, name), nil
	}
	return filepath.Abs(name)
}

// Resolve returns where a name leads, if SQL may go there. It is for libraries that open files by themselves.
func (p Policy) Resolve(name string) (string, error) {
	if !p.Confined {
		return name, nil
	}
	inside, err := p.locate(name, true)
	if err != nil {
		return "", err
	}
	return filepath.Join(p.Root, inside), nil
}

// locate returns a name's path from the root. Its refusal is the same whether or not the file exists.
// Without followLast, a link at the end stands for itself.
func (p Policy) locate(name string, followLast bool) (string, error) {
	denied := sql.Errorf(sql.InsufficientPrivilege, `permission denied for "%.300s"`, name)
	if p.Root == "" {
		return "", denied.WithDetail("SQL may use no files on this server.").
			WithHint("Start the server with --file-root, and keep the files in that folder.")
	}
	if len(name) > maxPathBytes {
		return "", sql.Errorf(sql.NameTooLong, `the path "%.300s" is too long`, name)
	}
	path, err := p.Abs(name)
	if err != nil {
		return "", err
	}
	if followLast {
		path = follow(path)
	} else {
		path = filepath.Join(follow(filepath.Dir(path)), filepath.Base(path))
	}
	inside, ok := within(follow(p.Root), path)
	if !ok {
		return "", denied.WithDetail("It leads outside the server's --file-root.").WithHint("Name a path within %s.", p.Root)
	}
	for _, withheld := range p.Withheld {
		if holds(withheld, path) {
			return "", denied.WithDetail("It holds the server's own data or secrets.")
		}
	}
	return inside, nil
}

// follow resolves the links in an absolute path, even those that lead to nothing.
func follow(path string) string {
	for range maxLinks {
		existing, rest := path, ""
		for !exists(existing) && existing != filepath.Dir(existing) {
			existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
		}
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, rest)
		}
		target, err := os.Readlink(existing)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(follow(filepath.Dir(existing)), target)
		}
		path = filepath.Join(target, rest)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func within(folder, path string) (relative string, _ bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// holds compares files and not names, of which a disk that ignores case has many.
func holds(withheld, path string) bool {
	own, err := os.Stat(withheld)
	if err != nil {
		_, inside := within(follow(withheld), path)
		return inside
	}
	for {
		if info, err := os.Stat(path); err == nil && os.SameFile(own, info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
}
