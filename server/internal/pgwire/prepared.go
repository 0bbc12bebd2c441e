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
}

// paramOID returns the type of a parameter as the client knows it.
func (p *Prepared) paramOID(i int) uint32 {
	if i < len(p.paramOIDs) && standIns[p.paramOIDs[i]] != types.Unknown {
		return p.paramOIDs[i]
	}
	return p.Params[i].OID()
}

// PreparedByName holds a session's prepared statements. The Parse message and SQL's PREPARE share the names.
type PreparedByName map[string]*Prepared

// Add fails if the name is taken.
func (all PreparedByName) Add(name string, p *Prepared) error {
	if all[name] != nil {
		return sql.Errorf(sql.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	all[name] = p
	return nil
}

// Find fails if there is no such statement.
func (all PreparedByName) Find(name string) (*Prepared, error) {
	switch p := all[name]; {
	case p != nil:
		return p, nil
	case name == "":
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	default:
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	}
}

// Clear forgets all but the unnamed statement.
func (all PreparedByName) Clear() {
	maps.DeleteFunc(all, func(name string, _ *Prepared) bool { return name != "" })
}

// Prepared implements Client.
func (c *conn) Prepared() PreparedByName { return c.statements }
