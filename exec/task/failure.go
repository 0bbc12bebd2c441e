package task

import (
	"errors"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/sql"
)

// Passing reports whether an error may go away by itself, so that the job should restart rather than fail.
func Passing(err error) bool { return driver.Passing(err) }

// Cause gives an error the form in which it is sent and stored, and keeps whether it is Passing.
// One with no SQLSTATE comes from the system or a library, and counts as an I/O error.
func Cause(err error) *sql.Error {
	if _, known := errors.AsType[*sql.Error](err); known {
		return sql.AsError(err)
	}
	return sql.Errorf(sql.IOError, "%v", err)
}
