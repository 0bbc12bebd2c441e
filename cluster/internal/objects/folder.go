package objects

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

const tempSuffix = ".tmp"

// A Folder is a Store that keeps each object as one file.
type Folder struct {
	dir string
	// onDemand says that the folder need not exist before the first Put.
	onDemand bool
}

// OpenFolder opens or creates a folder, and removes what a crash left half written. No other process may be using it.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	if err := f.prepare(); err != nil {
		return nil, IOError("open the folder of objects", err)
	}
	return f, nil
}

func (f *Folder) create() error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	return syncDir(filepath.Dir(filepath.Clean(f.dir)))
}

func (f *Folder) prepare() error {
	if err := f.create(); err != nil {
		return err
	}
	files, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), tempSuffix) {
			if err := os.Remove(filepath.Join(f.dir, file.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, fileName(name)) }

// Put implements table.Objects.
func (f *Folder) Put(ctx context.Context, name string, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return IOError("write object "+name, f.put(name, data))
}

func (f *Folder) put(name string, data []byte) error {
	temp, err := f.createTemp()
	if err != nil {
		return err
	}
	if _, err = temp.Write(data); err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), f.path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncDir(f.dir)
}

func (f *Folder) createTemp() (*os.File, error) {
	temp, err := os.CreateTemp(f.dir, "*"+tempSuffix)
	if !f.onDemand || !errors.Is(err, fs.ErrNotExist) {
		return temp, err
	}
	if err := f.create(); err != nil {
		return nil, err
	}
	return os.CreateTemp(f.dir, "*"+tempSuffix)
}

// Get implements table.Objects.
func (f *Folder) Get(ctx context.Context, name string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sql.Errorf(sql.UndefinedFile, "file %q is missing", f.path(name))
	}
	return data, IOError("read object "+name, err)
}

// List implements Store. It leaves out files that are not objects.
func (f *Folder) List(_ context.Context, prefix string) ([]string, error) {
	files, err := os.ReadDir(f.dir)
	if err != nil && (!f.onDemand || !errors.Is(err, fs.ErrNotExist)) {
		return nil, IOError("list objects", err)
	}
	var names []string
	for _, file := range files {
		if name, ok := objectName(file.Name()); ok && strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Delete implements Store.
func (f *Folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return IOError("delete object "+name, err)
	}
	return nil
}

// syncDir makes the names in a directory durable. Windows has no call for that.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
