package ast

import "github.com/millrace-sql/millrace/sql/statement"

// ManageUsers is CREATE, ALTER or DROP of a USER or ROLE, in which there is nothing to bind.
type ManageUsers struct {
	Source
	statement.ManageUsers
}
