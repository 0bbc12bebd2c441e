// Package confine stands between the names that SQL gives and this machine's files and environment variables.
// The zero Policy's methods are the functions of package os. Like the working directory, which it replaces,
// the Current policy belongs to the process, so no connector can be made without it.
//
// A name is resolved, links and all, and judged by where it leads. It is then opened through an os.Root,
// so a link that is swapped in meanwhile cannot lead out of the root either.
package confine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql"
)

// A Policy says what SQL may reach. The zero Policy allows everything.
type Policy struct {
	// Confined limits SQL to Root and Variables.
	Confined bool
	// Root is the folder whose files may be used, and at which relative paths start. If it is empty, none may.
	Root string
	// Variables may be read. A name that ends with * stands for all that start as it does.
	Variables []string
	// Withheld are the server's own files and folders, which stay out of reach even inside Root.
	Withheld []string
	// Savepoints is the URL of the server's own place for savepoints, which SQL may name for that purpose alone.
	Savepoints string
}

var imposed atomic.Pointer[Policy]

// Impose replaces the policy of the process. Root need not exist on a machine that is never asked for a file.
func Impose(policy Policy) error {
	paths := append([]string{policy.Root}, policy.Withheld...)
	for i, path := range paths {
		if path == "" {
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return fmt.Errorf("confining SQL's files: %w", err)
		}
		paths[i] = absolute
	}
	policy.Root, policy.Withheld = paths[0], slices.DeleteFunc(paths[1:], func(path string) bool { return path == "" })
	imposed.Store(&policy)
	return nil
}

// Current returns the policy of the process, with absolute paths.
func Current() Policy {
	if policy := imposed.Load(); policy != nil {
		return *policy
	}
	return Policy{}
}

// ownPrefix starts the variables that hold the server's flags, and so its secrets. No * reaches them.
const ownPrefix = "MILLRACE_"

// Allows reports whether SQL may use what a variable holds.
func (p Policy) Allows(variable string) bool {
	return !p.Confined || slices.ContainsFunc(p.Variables, func(allowed string) bool {
		prefix, wild := strings.CutSuffix(allowed, "*")
		return variable == allowed || wild && strings.HasPrefix(variable, prefix) && !strings.HasPrefix(strings.ToUpper(variable), ownPrefix)
	})
}

// LookupEnv is os.LookupEnv. It refuses a variable that is not allowed, whether or not it is set.
func (p Policy) LookupEnv(variable string) (value string, set bool, _ error) {
	if !p.Allows(variable) {
		return "", false, sql.Errorf(sql.InsufficientPrivilege, "permission denied for the variable %s", variable).
			WithHint("The server must be started with --allow-env %s.", variable)
	}
	value, set = os.LookupEnv(variable)
	return value, set, nil
}

// Under returns a worker's policy once it has joined a JobManager, from which it takes what it was not given itself.
func (p Policy) Under(jobManager Policy) Policy {
	p.Confined, p.Root = p.Confined || jobManager.Confined, cmp.Or(p.Root, jobManager.Root)
	if len(p.Variables) == 0 {
		p.Variables = jobManager.Variables
	}
	p.Withheld = slices.Concat(p.Withheld, jobManager.Withheld)
	return p
}

// Refused reports whether err is a refusal by the policy.
func Refused(err error) bool { return err != nil && sql.AsError(err).Code == sql.InsufficientPrivilege }
