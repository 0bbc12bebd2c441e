package objects

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

const tempSuffix = ".tmp"

// A Folder is a Store that keeps each object as one file.
type Folder struct {
	dir string
	// onDemand says that the folder need not exist before the first Put.
	onDemand bool
	// disk confines a folder that SQL has named.
	disk confine.Policy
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
	if err := f.disk.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	return f.syncDir(filepath.Dir(filepath.Clean(f.dir)))
}

func (f *Folder) prepare() error {
	if err := f.create(); err != nil {
		return err
	}
	files, err := f.disk.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), tempSuffix) {
			if err := f.disk.Remove(filepath.Join(f.dir, file.Name())); err != nil {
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
	tempPath := filepath.Join(f.dir, rand.Text()+tempSuffix)
	temp, err := f.createTemp(tempPath)
	if err != nil {
		return err
	}
	if _, err = temp.Write(data); err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = f.disk.Rename(tempPath, f.path(name))
	}
	if err != nil {
		return errors.Join(err, f.disk.Remove(tempPath))
	}
	return f.syncDir(f.dir)
}

func (f *Folder) createTemp(path string) (*os.File, error) {
	temp, err := f.disk.CreateNew(path, 0o600)
	if !f.onDemand || !errors.Is(err, fs.ErrNotExist) {
		return temp, err
	}
	if err := f.create(); err != nil {
		return nil, err
	}
	return f.disk.CreateNew(path, 0o600)
}

// Get implements table.Objects.
func (f *Folder) Get(ctx context.Context, name string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	data, err := f.disk.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sql.Errorf(sql.UndefinedFile, "file %q is missing", f.path(name))
	}
	return data, IOError("read object "+name, err)
}

// List implements Store. It leaves out files that are not objects.
func (f *Folder) List(_ context.Context, prefix string) ([]string, error) {
	files, err := f.disk.ReadDir(f.dir)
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
	if err := f.disk.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return IOError("delete object "+name, err)
	}
	return nil
}

// syncDir makes the names in a directory durable. Windows has no call for that.
func (f *Folder) syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := f.disk.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
