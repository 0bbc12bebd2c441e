package setting

import (
	"slices"
	"time"
)

// The settings that hold the modes of the present transaction. Each starts as the one with "default_" before its name.
const (
	Isolation = "transaction_isolation"
	ReadOnly  = "transaction_read_only"
)

const isolationHint = "Use READ COMMITTED, or REPEATABLE READ for one snapshot throughout the transaction."

var acceptIsolation = oneOf("read committed", "read uncommitted", "repeatable read")

func acceptBoolean(value string) (string, bool) {
	if kept, ok := spellings("on", "true", "yes", "1")(value); ok {
		return kept, true
	}
	return spellings("off", "false", "no", "0")(value)
}

// A change is one assignment within the present transaction.
type change struct {
	definition    definition
	before, after string
	local         bool
	// bytesSoFar is about how much memory this change and the earlier ones take.
	bytesSoFar int
}

func (v *Values) changedBytes() int {
	if len(v.changes) == 0 {
		return 0
	}
	return v.changes[len(v.changes)-1].bytesSoFar
}

// Locally runs assign, and makes what it sets last only until the transaction ends.
func (v *Values) Locally(assign func() error) error {
	mark := v.Mark()
	err := assign()
	for i := range v.changes[mark:] {
		v.changes[mark+i].local = true
	}
	return err
}

// Mark returns the present point in the transaction, for RollBack. Its start is 0.
func (v *Values) Mark() int { return len(v.changes) }

// RollBack undoes what has been set since a mark.
func (v *Values) RollBack(mark int) {
	for _, c := range slices.Backward(v.changes[mark:]) {
		v.store(c.definition, c.before)
	}
	v.changes = v.changes[:mark]
}

// Commit keeps what the transaction has set, except locally, and readies the modes of the next.
func (v *Values) Commit() {
	if len(v.changes) == 0 {
		return
	}
	kept := map[string]string{}
	for _, c := range v.changes {
		if _, known := kept[c.definition.name]; !c.local {
			kept[c.definition.name] = c.after
		} else if !known {
			kept[c.definition.name] = c.before
		}
	}
	for _, c := range v.changes {
		v.store(c.definition, kept[c.definition.name])
	}
	v.changes = nil
	v.current[Isolation], v.current[ReadOnly] = v.current["default_"+Isolation], v.current["default_"+ReadOnly]
}

// IsReadOnly reports whether the present transaction refuses writes.
func (v *Values) IsReadOnly() bool { return v.current[ReadOnly] == "on" }

// IsRepeatable reports whether the present transaction reads one snapshot throughout.
func (v *Values) IsRepeatable() bool { return v.current[Isolation] == "repeatable read" }

// LockTimeout returns 0 if there is none.
func (v *Values) LockTimeout() time.Duration {
	timeout, _ := parseTimeout(v.current["lock_timeout"])
	return timeout
}

// IdleInTransactionTimeout returns 0 if there is none.
func (v *Values) IdleInTransactionTimeout() time.Duration {
	timeout, _ := parseTimeout(v.current["idle_in_transaction_session_timeout"])
	return timeout
}
