// Package objects is the seam for immutable, named byte strings: table segments and state files.
// It stores bytes as they are. Checksums are left to their formats, and what to delete to package store.
package objects

import (
	"context"
	"errors"
	"syscall"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// A Store holds objects. It is safe for concurrent use.
type Store interface {
	table.Objects
	// List returns the names that start with prefix, in no particular order.
	List(ctx context.Context, prefix string) ([]string, error)
	// Delete removes an object, if it is there. A crash may bring it back.
	Delete(ctx context.Context, name string) error
}

// IOError gives a failure of storage its SQLSTATE, unless it has one. The message says what was being done.
func IOError(doing string, err error) error {
	var known *sql.Error
	switch {
	case err == nil || errors.As(err, &known):
		return err
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return sql.Errorf(sql.DiskFull, "could not %s: %v", doing, err).WithHint("Free some space on the data folder's disk.")
	default:
		return sql.Errorf(sql.IOError, "could not %s: %v", doing, err)
	}
}
