package pgcatalog

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A privilegeTest is a function such as has_table_privilege. Every user may read every object,
// every user who is not read-only may change it, and only a superuser may pass that on.
type privilegeTest struct {
	name string
	// kind is that of the object, or Unknown for the database.
	kind             types.Kind
	reading, writing string
}

var privilegeTests = []privilegeTest{
	{"has_table_privilege", types.RegClass, "select", "insert update delete truncate references trigger"},
	{"has_any_column_privilege", types.RegClass, "select", "insert update references"},
	{"has_schema_privilege", types.RegNamespace, "usage", "create"},
	{"has_database_privilege", types.Unknown, "connect", "create temporary temp"},
	{"has_function_privilege", types.RegProcedure, "execute", ""},
	{"has_type_privilege", types.RegType, "usage", ""},
}

var columnPrivilege = privilegeTest{"has_column_privilege", types.RegClass, "select", "insert update references"}

// A roleBody computes a function for a role, given the arguments after it.
type roleBody func(o *objects, who role, args []types.Value) (types.Value, error)

func privilegeFunctions() (all []declaration) {
	for _, byName := range []bool{true, false} {
		object := choose(byName, "text", "oid")
		for _, test := range privilegeTests {
			all = append(all, forRoles(test.name, object+" text", test.ofObject(byName))...)
		}
		all = append(all, forRoles(columnPrivilege.name, object+" text text", ofColumn(byName, true))...)
		all = append(all, forRoles(columnPrivilege.name, object+" int2 text", ofColumn(byName, false))...)
		all = append(all, forRoles("pg_has_role", choose(byName, "name", "oid")+" text", hasRole(byName))...)
	}
	return all
}

// forRoles declares a function for the session's user, and for a first argument that is a role's name or OID.
func forRoles(name, args string, f roleBody) []declaration {
	forName := func(o *objects, name string, args []types.Value) (types.Value, error) {
		who, err := o.findRole(name)
		if err != nil {
			return null, err
		}
		return f(o, who, args)
	}
	return []declaration{
		{name, args, "bool", func(o *objects, args []types.Value) (types.Value, error) { return forName(o, o.User, args) }},
		{name, "name " + args, "bool", func(o *objects, args []types.Value) (types.Value, error) { return forName(o, args[0].Text, args[1:]) }},
		{name, "oid " + args, "bool", func(o *objects, args []types.Value) (types.Value, error) {
			if who, ok := o.roleWithOID(uint32(args[0].Int)); ok {
				return f(o, who, args[1:])
			}
			return no, nil
		}},
	}
}

// find returns the OID of the object, or 0 for an OID that names none.
func (p privilegeTest) find(o *objects, object types.Value, byName bool) (uint32, error) {
	switch oid := uint32(object.Int); {
	case !byName && p.kind == types.Unknown:
		return choose(oid == databaseOID, oid, 0), nil
	case !byName:
		return choose(o.Name(p.kind, oid) != "", oid, 0), nil
	case p.kind == types.Unknown:
		return o.findDatabase(object.Text)
	case p.kind == types.RegNamespace:
		return findNamespace(object.Text)
	default:
		return o.Find(p.kind, object.Text)
	}
}

func (p privilegeTest) ofObject(byName bool) roleBody {
	return func(o *objects, who role, args []types.Value) (types.Value, error) {
		if oid, err := p.find(o, args[0], byName); oid == 0 {
			return null, err
		}
		return p.holds(who, args[1].Text)
	}
}

func ofColumn(tableByName, columnByName bool) roleBody {
	return func(o *objects, who role, args []types.Value) (types.Value, error) {
		oid, err := columnPrivilege.find(o, args[0], tableByName)
		switch r := o.byOID[oid]; {
		case r == nil:
			return null, err
		case columnByName && r.table.ColumnIndex(args[1].Text) < 0:
			return null, sql.Errorf(sql.UndefinedColumn, "column %q of relation %q does not exist", args[1].Text, r.name)
		case !columnByName && (args[1].Int < 1 || int(args[1].Int) > len(r.table.Columns)):
			return null, nil
		}
		return columnPrivilege.holds(who, args[2].Text)
	}
}

// holds reports whether a role has any of a list of privileges.
func (p privilegeTest) holds(who role, list string) (types.Value, error) {
	found := false
	for written := range strings.SplitSeq(list, ",") {
		written = strings.TrimSpace(written)
		privilege, grant := strings.CutSuffix(strings.ToLower(written), " with grant option")
		reads := slices.Contains(strings.Fields(p.reading), privilege)
		if !reads && !slices.Contains(strings.Fields(p.writing), privilege) {
			return null, sql.Errorf(sql.InvalidParameterValue, "unrecognized privilege type: %q", written)
		}
		found = found || (reads || !who.readOnly) && (!grant || who.superuser)
	}
	return truth(found), nil
}

// hasRole is pg_has_role. No role is a member of another, but a superuser counts as a member of all.
func hasRole(byName bool) roleBody {
	return func(o *objects, who role, args []types.Value) (types.Value, error) {
		oid := uint32(args[0].Int)
		if byName {
			other, err := o.findRole(args[0].Text)
			if err != nil {
				return null, err
			}
			oid = other.oid
		}
		held, err := privilegeTest{reading: "member usage"}.holds(who, args[1].Text)
		return truth(held.Bool && (who.superuser || who.oid == oid)), err
	}
}
