package catalog

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// A Function describes one overload of CREATE FUNCTION.
type Function struct {
	Name string `json:"name"`
	// Args may lack names. Neither their types nor Result have modifiers.
	Args   []types.Field `json:"args,omitempty"`
	Result types.Type    `json:"result"`
	// Strict makes the result NULL if any argument is.
	Strict bool `json:"strict,omitempty"`
	// Definition is the statement that created the function, and holds its body.
	Definition   string       `json:"definition"`
	Dependencies []Dependency `json:"dependencies,omitempty"`
}

// Signature tells the function from all others, as in "add(integer, integer)".
func (f *Function) Signature() string {
	names := make([]string, len(f.Args))
	for i, arg := range f.Args {
		names[i] = arg.Type.String()
	}
	return f.Name + "(" + strings.Join(names, ", ") + ")"
}

// Dependency returns how a definition that calls f refers to it.
func (f *Function) Dependency() Dependency { return Dependency{Function: f.Signature()} }

// A Dependency is a table, a view or a function that a definition names, and that cannot be dropped without it.
type Dependency struct {
	Table TableID `json:"table,omitempty"`
	// Columns is how many the table had then. It can gain more.
	Columns int `json:"columns,omitempty"`
	// Function is a Signature.
	Function string `json:"function,omitempty"`
}
