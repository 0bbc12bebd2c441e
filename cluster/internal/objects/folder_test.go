package objects

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func TestObjectsKeepTheirNames(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "objects")
	f, err := OpenFolder(dir)
	names := []string{"../up", "a", "a,b", "a/%2F c+d", "a/b", "a/b.tmp"}
	for _, name := range names {
		err = errors.Join(err, f.Put(ctx, name, []byte(name)))
	}
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "half"+tempSuffix), nil, 0o600))
	f, reopenErr := OpenFolder(dir)
	if err = errors.Join(err, reopenErr); err != nil {
		t.Fatal(err)
	}
	for prefix, want := range map[string][]string{"": names, "a/": names[3:]} {
		if got, err := f.List(ctx, prefix); err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("under %q: got %q, %v", prefix, got, err)
		}
	}
	for _, name := range names {
		data, err := f.Get(ctx, name)
		if err = errors.Join(err, f.Delete(ctx, name), f.Delete(ctx, name)); err != nil || string(data) != name {
			t.Errorf("%s: got %q, %v", name, data, err)
		}
		if _, err := f.Get(ctx, name); err == nil || sql.AsError(err).Code != sql.UndefinedFile {
			t.Errorf("%s, deleted: got %v", name, err)
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestFullDiskHasItsOwnCode(t *testing.T) {
	for cause, want := range map[error]sql.Code{syscall.ENOSPC: sql.DiskFull, syscall.EIO: sql.IOError} {
		if got := sql.AsError(IOError("write", &os.PathError{Op: "write", Path: "f", Err: cause})).Code; got != want {
			t.Errorf("%v: got %s, want %s", cause, got, want)
		}
	}
}
