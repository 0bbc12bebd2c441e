package binder

import (
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// The functions of the session. Nothing evaluates them but the binder, which finds them again in columns' defaults,
// so these names are part of the stored format.
const (
	opUser     scalar.Op = "current_user"
	opDatabase scalar.Op = "current_database"
	opSchema   scalar.Op = "current_schema"
	opVersion  scalar.Op = "version"
)

// opProctime is the time at which a row is processed.
const opProctime scalar.Op = "proctime"

var sessionFunctions = map[string]scalar.Op{
	"current_user": opUser, "current_role": opUser, "session_user": opUser, "user": opUser,
	"current_database": opDatabase, "current_catalog": opDatabase,
	"current_schema": opSchema, "version": opVersion,
}

// evaluate returns the value of a call that reads the clock or the session, and any other expression as it is.
func (env *Env) evaluate(e scalar.Expr) scalar.Expr {
	var v types.Value
	switch e.Op {
	case "now", opProctime:
		v.Int = env.Now.UnixMicro()
	case "localtimestamp":
		v.Int = env.Zone.ToLocal(env.Now.UnixMicro())
	case "current_date":
		v.Int, _ = types.SplitTimestamp(env.Zone.ToLocal(env.Now.UnixMicro()))
	case opUser:
		v.Text = env.User
	case opDatabase:
		v.Text = env.Database
	case opSchema:
		v.Text = userSchema
	case opVersion:
		v.Text = env.Version
	default:
		return e
	}
	return scalar.Const(e.Type, v)
}
