package ast

import "github.com/millrace-sql/millrace/sql/statement"

// Subscribe is SUBSCRIBE Table [AFTER After] [WITH (Options)].
type Subscribe struct {
	Source
	Table   Name
	After   Expr
	Options []statement.Option
}

// CopySubscription is COPY (SUBSCRIBE …) TO STDOUT. Options are as in CopyFrom.
type CopySubscription struct {
	Source
	Subscribe *Subscribe
	Options   []statement.Option
}

// Declare is DECLARE Name CURSOR FOR a *QueryStatement or a *Subscribe.
type Declare struct {
	Source
	Name Ident
	Hold bool
	For  Statement
}

// Fetch is FETCH or MOVE. Every way to write a direction is reduced to that of statement.Fetch.
type Fetch struct {
	Source
	Cursor    Ident
	Direction statement.Direction
	Count     int64
	Move      bool
	Options   []statement.Option
}

// Close is CLOSE Cursor, or CLOSE ALL if that is nil.
type Close struct {
	Source
	Cursor *Ident
}
