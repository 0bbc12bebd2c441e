package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/millrace-sql/millrace/exec/memory"
)

// openBudget returns the memory of a process's slots. They spill into dataDir, which no other process may be using.
func openBudget(bytes int64, dataDir string) (*memory.Budget, error) {
	// The folder is emptied, so its name must be one that no user would choose.
	return memory.Open(bytes, filepath.Join(dataDir, "millrace.spill"))
}

// A scratchFolder is the data folder of one Worker.
type scratchFolder struct {
	path string
	// lock is nil for a temporary folder.
	lock io.Closer
}

// claimFolder takes path for this Worker alone, or a temporary folder if it is empty.
func claimFolder(path string) (folder scratchFolder, err error) {
	if path == "" {
		folder.path, err = os.MkdirTemp("", "millrace-taskmanager-")
		return folder, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return folder, fmt.Errorf("--data-dir: %w", err)
	}
	lock, err := vfs.Default.Lock(filepath.Join(path, "taskmanager.lock"))
	if err != nil {
		return folder, fmt.Errorf("cannot lock the data folder %q (%w); give each TaskManager a --data-dir of its own", path, err)
	}
	return scratchFolder{path, lock}, nil
}

// release takes the outcome of the work in the folder, and adds its own.
func (f scratchFolder) release(outcome error) error {
	if f.lock == nil {
		return errors.Join(outcome, os.RemoveAll(f.path))
	}
	return errors.Join(outcome, f.lock.Close())
}
