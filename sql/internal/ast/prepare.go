package ast

// Prepare is PREPARE Name [(Types)] AS Statement. Any $n in it is a parameter of Statement alone.
type Prepare struct {
	Source
	Name      Ident
	Types     []Type
	Statement Statement
}

// Execute is EXECUTE Name [(Args)].
type Execute struct {
	Source
	Name Ident
	Args []Expr
}

// Discard is DISCARD or UNLISTEN.
type Discard struct {
	Source
	Tag string
	All bool
}
