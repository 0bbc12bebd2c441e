package pgwire

import (
	"maps"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Prepared statement has a nil Statement if its text holds none.
type Prepared struct {
	Description
	Statement Statement
	text      string
	// paramOIDs are the types that the client declared, which it expects to hear again.
	paramOIDs []uint32
	// bytes is what it counts towards maxKeptBytes.
	bytes int
}

// paramOID returns the type of a parameter as the client knows it.
func (p *Prepared) paramOID(i int) uint32 {
	if i < len(p.paramOIDs) && standIns[p.paramOIDs[i]] != types.Unknown {
		return p.paramOIDs[i]
	}
	return p.Params[i].OID()
}

const (
	// maxKeptBytes bounds the texts of a session's named statements, and apart from that the parameters of its named portals.
	maxKeptBytes = 256 << 20
	// The smallest of each count as this much. A portal may have a statement parked in it.
	leastStatementBytes = 4 << 10
	leastPortalBytes    = 64 << 10
)

// PreparedByName holds a session's prepared statements. The Parse message and SQL's PREPARE share the names.
// The zero value is empty.
type PreparedByName struct {
	byName map[string]*Prepared
	bytes  int
}

// Add fails if the name is taken, or the session keeps too much.
func (all *PreparedByName) Add(name, text string, p *Prepared) error {
	if all.byName[name] != nil {
		return sql.Errorf(sql.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	if name != "" {
		p.bytes = max(leastStatementBytes, len(name)+len(text))
	}
	if all.bytes+p.bytes > maxKeptBytes {
		return sql.Errorf(sql.ProgramLimitExceeded, "the prepared statements of a session can take at most %d MiB", maxKeptBytes>>20).
			WithHint("DEALLOCATE those that are no longer needed.")
	}
	if all.byName == nil {
		all.byName = map[string]*Prepared{}
	}
	all.byName[name], all.bytes = p, all.bytes+p.bytes
	return nil
}

// Find fails if there is no such statement.
func (all *PreparedByName) Find(name string) (*Prepared, error) {
	switch p := all.byName[name]; {
	case p != nil:
		return p, nil
	case name == "":
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	default:
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	}
}

// Remove does nothing if there is no such statement.
func (all *PreparedByName) Remove(name string) {
	if p := all.byName[name]; p != nil {
		all.bytes -= p.bytes
		delete(all.byName, name)
	}
}

// Clear forgets all but the unnamed statement.
func (all *PreparedByName) Clear() {
	maps.DeleteFunc(all.byName, func(name string, _ *Prepared) bool { return name != "" })
	all.bytes = 0
}

// Prepared implements Client.
func (c *conn) Prepared() *PreparedByName { return &c.statements }
