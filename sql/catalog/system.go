package catalog

import "github.com/millrace-sql/millrace/sql/types"

// A SystemFunction is one overload of a function that the server computes from its catalog or the session.
// Only an ad-hoc statement can call one.
type SystemFunction struct {
	Function
	// ReturnsSet makes the function give each element of its Result, which is an array.
	ReturnsSet bool
	// Compute borrows the arguments. None is NULL if the function is Strict.
	Compute func(args []types.Value) (types.Value, error)
}

// A System answers for the server's catalog, as of one moment.
type System interface {
	// Functions returns the overloads of a name in pg_catalog.
	Functions(name string) []SystemFunction
	// Find returns the OID that a name has as a regclass or one of its kin.
	Find(kind types.Kind, name string) (uint32, error)
	// Name is the inverse of Find. It returns "" if there is no such object.
	Name(kind types.Kind, oid uint32) string
}
