package place

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

func (l local) below(name string) (string, error) {
	return reach(filepath.Join(l.path, filepath.FromSlash(name)))
}

// Create links a finished file to its name, which fails where a rename would overwrite.
func (l local) Create(_ context.Context, name string, data []byte) (err error) {
	path, err := l.below(name)
	if err != nil {
		return err
	}
	defer func() { err = explain("write", path, err) }()
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".draft-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
		return ErrExists
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func (l local) Read(_ context.Context, name string) ([]byte, error) {
	path, err := l.below(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	return data, explain("read", path, err)
}

func (l local) Names(_ context.Context, folder string) ([]string, error) {
	children, err := readDir(filepath.Join(l.path, filepath.FromSlash(folder)))
	if Missing(err) {
		return nil, nil
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.Name()
	}
	return names, err
}

func (l local) Move(_ context.Context, from, to string) (err error) {
	if from, _, err = stat(filepath.Join(l.path, filepath.FromSlash(from))); Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	if to, err = l.below(to); err != nil {
		return err
	}
	if err := makeFolder(filepath.Dir(to)); err != nil {
		return explain("write", to, err)
	}
	if err := os.Rename(from, to); errors.Is(err, fs.ErrNotExist) {
		return err // Another process was at work here. The next try sees what it did.
	} else if err != nil {
		return explain("write", to, err)
	}
	return syncFolder(filepath.Dir(to))
}

func (l local) Remove(_ context.Context, name string) error {
	path, err := l.below(name)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return explain("remove", path, err)
}

// makeFolder is a durable os.MkdirAll.
func makeFolder(path string) error {
	err := os.Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = os.Mkdir(path, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
