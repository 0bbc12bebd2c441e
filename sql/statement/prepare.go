package statement

import "github.com/millrace-sql/millrace/sql/types"

// Prepare is the part of a binder.Prepare that is no syntax. Types are those of the first parameters.
type Prepare struct {
	Name  Name
	Types []types.Type
}

// Discard returns the session to how it began if All is set. Its other forms name things that no session has.
type Discard struct {
	Tag string
	All bool
}

func (*Prepare) statement() {}
func (*Discard) statement() {}
