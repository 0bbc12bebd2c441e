package place

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"

	"github.com/millrace-sql/millrace/exec/confine"
)

func (l local) below(name string) (string, error) {
	return reach(filepath.Join(l.path, filepath.FromSlash(name)))
}

// Create links a finished file to its name, which fails where a rename would overwrite.
func (l local) Create(_ context.Context, name string, pieces ...[]byte) (err error) {
	path, err := l.below(name)
	if err != nil {
		return err
	}
	defer func() { err = explain("write", path, err) }()
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	draftPath := path + ".draft-" + rand.Text()
	draft, err := confine.Current().CreateNew(draftPath, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = confine.Current().Remove(draftPath) }()
	for i := 0; i < len(pieces) && err == nil; i++ {
		_, err = draft.Write(pieces[i])
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := confine.Current().Link(draftPath, path); errors.Is(err, fs.ErrExist) {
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
	data, err := confine.Current().ReadFile(path)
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
	if err := confine.Current().Rename(from, to); errors.Is(err, fs.ErrNotExist) {
		return err // Another process was at work here. The next try sees what it did.
	} else if err != nil {
		return explain("write", to, err)
	}
	return syncFolder(filepath.Dir(to))
}

func (l local) Remove(_ context.Context, name string) error {
	path, err := l.below(name)
	if err == nil {
		err = confine.Current().Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return explain("remove", path, err)
}

// makeFolder is a durable MkdirAll.
func makeFolder(path string) error {
	err := confine.Current().Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = confine.Current().Mkdir(path, 0o777)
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
	folder, err := confine.Current().Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
