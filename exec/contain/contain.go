// Package contain keeps a bug in one query from ending the process. Every goroutine that works on a query's
// rows, or on what an outside system sends, runs that work through it.
package contain

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// Run calls work. A panic is logged with its stack, and returned as an internal error.
func Run(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("contained a panic", "panic", cause, "stack", string(debug.Stack()))
			summary, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
			err = sql.Errorf(sql.InternalError, "internal error in millrace: panic: %s", summary).
				WithDetail("This is a bug in millrace. No row is lost: a query keeps its last checkpoint.").
				WithHint("Report the bug with the stack trace from the log. ALTER STREAMING QUERY ... RESUME tries a query again.")
		}
	}()
	return work()
}

// Task wraps work in Run, for an errgroup.
func Task(work func() error) func() error {
	return func() error { return Run(work) }
}
