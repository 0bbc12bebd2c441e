package objects

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func TestFolderIsAStore(t *testing.T) { testStore(t, t.TempDir()) }

func TestFileURLIsAStore(t *testing.T) { testStore(t, "file://"+t.TempDir()) }

func TestOnlyTheSoleUserOfAFolderTidiesIt(t *testing.T) {
	dir := t.TempDir()
	half := filepath.Join(dir, "half"+tempSuffix)
	check(t, os.WriteFile(half, nil, 0o600))
	wantNames(t, open(t, dir), "")
	wantNames(t, open(t, filepath.Join(dir, "typo")), "")
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("Open left %v, %v", files, err)
	}
	_, err := OpenFolder(dir)
	check(t, err)
	if _, err := os.Stat(half); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("OpenFolder left the file: %v", err)
	}
}

func TestFullDiskHasItsOwnCode(t *testing.T) {
	for cause, want := range map[error]sql.Code{syscall.ENOSPC: sql.DiskFull, syscall.EIO: sql.IOError} {
		if got := sql.AsError(IOError("write", &os.PathError{Op: "write", Path: "f", Err: cause})).Code; got != want {
			t.Errorf("%v: got %s, want %s", cause, got, want)
		}
	}
}
