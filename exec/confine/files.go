package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inRoot does one thing to the place that a name leads to, or with followLast false, to the name itself.
func inRoot[T any](p Policy, name string, followLast bool, do func(*os.Root, string) (T, error)) (none T, _ error) {
	inside, err := p.locate(name, followLast)
	if err != nil {
		return none, err
	}
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return none, err
	}
	defer root.Close()
	return do(root, inside)
}

func (p Policy) change(name string, followLast bool, do func(*os.Root, string) error) error {
	_, err := inRoot(p, name, followLast, func(root *os.Root, inside string) (any, error) { return nil, do(root, inside) })
	return err
}

func (p Policy) changeBoth(from, to string, do func(root *os.Root, from, to string) error) error {
	to, err := p.locate(to, false)
	if err != nil {
		return err
	}
	return p.change(from, false, func(root *os.Root, from string) error { return do(root, from, to) })
}

// Open is os.Open. The file's Name may be that of a link's target.
func (p Policy) Open(name string) (*os.File, error) {
	if !p.Confined {
		return os.Open(name)
	}
	return inRoot(p, name, true, (*os.Root).Open)
}

// CreateNew opens for writing a file that does not yet exist.
func (p Policy) CreateNew(name string, mode fs.FileMode) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if !p.Confined {
		return os.OpenFile(name, flags, mode)
	}
	return inRoot(p, name, false, func(root *os.Root, inside string) (*os.File, error) { return root.OpenFile(inside, flags, mode) })
}

// ReadFile is os.ReadFile.
func (p Policy) ReadFile(name string) ([]byte, error) {
	if !p.Confined {
		return os.ReadFile(name)
	}
	return inRoot(p, name, true, (*os.Root).ReadFile)
}

// Stat is os.Stat.
func (p Policy) Stat(name string) (fs.FileInfo, error) {
	if !p.Confined {
		return os.Stat(name)
	}
	return inRoot(p, name, true, (*os.Root).Stat)
}

// ReadDir is os.ReadDir.
func (p Policy) ReadDir(name string) ([]fs.DirEntry, error) {
	if !p.Confined {
		return os.ReadDir(name)
	}
	return inRoot(p, name, true, func(root *os.Root, inside string) ([]fs.DirEntry, error) {
		// The dot fails for what is not a folder, where opening a pipe would wait.
		folder, err := root.Open(inside + string(filepath.Separator) + ".")
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		children, err := folder.ReadDir(-1)
		slices.SortFunc(children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return children, err
	})
}

// Mkdir is os.Mkdir.
func (p Policy) Mkdir(name string, mode fs.FileMode) error {
	if !p.Confined {
		return os.Mkdir(name, mode)
	}
	return p.change(name, true, func(root *os.Root, inside string) error { return root.Mkdir(inside, mode) })
}

// MkdirAll is os.MkdirAll.
func (p Policy) MkdirAll(name string, mode fs.FileMode) error {
	if !p.Confined {
		return os.MkdirAll(name, mode)
	}
	return p.change(name, true, func(root *os.Root, inside string) error { return root.MkdirAll(inside, mode) })
}

// Remove is os.Remove.
func (p Policy) Remove(name string) error {
	if !p.Confined {
		return os.Remove(name)
	}
	return p.change(name, false, (*os.Root).Remove)
}

// Rename is os.Rename.
func (p Policy) Rename(from, to string) error {
	if !p.Confined {
		return os.Rename(from, to)
	}
	return p.changeBoth(from, to, (*os.Root).Rename)
}

// Link is os.Link.
func (p Policy) Link(from, to string) error {
	if !p.Confined {
		return os.Link(from, to)
	}
	return p.changeBoth(from, to, (*os.Root).Link)
}
