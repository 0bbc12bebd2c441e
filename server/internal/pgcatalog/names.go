package pgcatalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// Name implements catalog.System. The name has its schema only if it needs one.
func (s *Snapshot) Name(kind types.Kind, oid uint32) string {
	quoted := func(name string) string { return choose(name == "", "", scalar.QuoteName(name)) }
	switch kind {
	case types.RegType:
		return typeName(oid)
	case types.RegNamespace:
		return quoted(nameOf(namespaces, oid))
	case types.RegRole:
		r, _ := s.objects().roleWithOID(oid)
		return quoted(r.name)
	case types.RegClass:
		if r := s.objects().byOID[oid]; r != nil {
			return choose(s.objects().visible(r), quoted(r.name), r.qualifiedName())
		}
		return ""
	}
	switch r, ok := s.objects().routines().withOID(oid); {
	case oid == arrayInput.oid:
		return arrayInput.name
	case ok && kind == types.RegProcedure:
		return quoted(r.name) + "(" + strings.Join(typeNames(r.args), ",") + ")"
	default:
		return quoted(r.name)
	}
}

// relationNamed looks for a name with no schema as the binder does.
func (o *objects) relationNamed(schema, name string) *relation {
	if schema != "" {
		return o.byName[[2]string{schema, name}]
	}
	return cmp.Or(o.relationNamed(catalogSchema, name), o.relationNamed(userSchema, name))
}

// visible reports whether a relation's name alone finds it.
func (o *objects) visible(r *relation) bool { return o.relationNamed("", r.name) == r }

// Find implements catalog.System.
func (s *Snapshot) Find(kind types.Kind, written string) (uint32, error) {
	switch kind {
	case types.RegType:
		return findTypeNamed(written)
	case types.RegProc, types.RegProcedure:
		return s.objects().findRoutine(written, kind == types.RegProcedure)
	}
	schema, name, err := s.qualifiedName(written)
	switch {
	case err != nil:
		return 0, err
	case kind == types.RegClass:
		if r := s.objects().relationNamed(schema, name); r != nil {
			return r.oid, nil
		}
		return 0, sql.Errorf(sql.UndefinedTable, "relation %q does not exist", strings.TrimPrefix(schema+"."+name, "."))
	case schema != "":
		return 0, errNameSyntax
	case kind == types.RegNamespace:
		return findNamespace(name)
	default:
		r, err := s.objects().findRole(name)
		return r.oid, err
	}
}

var errNameSyntax = sql.Errorf(sql.InvalidName, "invalid name syntax")

func findNamespace(name string) (uint32, error) {
	if oid := oidOf(namespaces, name); oid != 0 {
		return oid, nil
	}
	return 0, sql.Errorf(sql.InvalidSchemaName, "schema %q does not exist", name)
}

func (o *objects) findRole(name string) (role, error) {
	if r, ok := o.roleNamed(name); ok {
		return r, nil
	}
	return role{}, sql.Errorf(sql.UndefinedObject, "role %q does not exist", name)
}

func findTypeNamed(written string) (uint32, error) {
	name := strings.TrimPrefix(written, catalogSchema+".")
	if t, ok := findType(func(t types.Type) bool { return t.CatalogName() == name && t.Kind != types.Char }); ok {
		return t.OID(), nil
	}
	if oid := oidOf(pseudoTypes, strings.Trim(name, `"`)); oid != 0 {
		return oid, nil
	}
	list, err := binder.ParseTypes(written)
	switch {
	case err != nil && sql.AsError(err).Code == sql.FeatureNotSupported:
		return 0, sql.Errorf(sql.UndefinedObject, "type %q does not exist", written)
	case err != nil:
		return 0, sql.AsError(err).At(0)
	case len(list) > 1:
		return 0, sql.Errorf(sql.SyntaxError, "invalid type name %q", written)
	}
	return list[0].OID(), nil
}

// findRoutine takes a name that only one function has or, if withArgs is set, a name and the types of the arguments.
func (o *objects) findRoutine(written string, withArgs bool) (uint32, error) {
	head, args := written, []uint32(nil)
	if withArgs {
		var err error
		if head, args, err = splitSignature(written); err != nil {
			return 0, err
		}
	}
	schema, name, err := o.qualifiedName(head)
	if err != nil {
		return 0, err
	}
	found := slices.DeleteFunc(append(slices.Clone(o.routines()), routine{named: arrayInput, schema: catalogSchema}), func(r routine) bool {
		return r.name != name || schema != "" && r.schema != schema || withArgs && !slices.Equal(r.args, args)
	})
	switch len(found) {
	case 0:
		return 0, sql.Errorf(sql.UndefinedFunction, "function %q does not exist", written)
	case 1:
		return found[0].oid, nil
	default:
		return 0, sql.Errorf(sql.AmbiguousFunction, "more than one function named %q", written)
	}
}

func splitSignature(written string) (name string, args []uint32, err error) {
	name, list, _ := strings.Cut(written, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !closed {
		return "", nil, sql.Errorf(sql.InvalidTextRepresentation, "expected the types of the arguments in parentheses: %q", written)
	}
	if strings.TrimSpace(list) == "" {
		return name, nil, nil
	}
	parsed, err := binder.ParseTypes(list)
	if err != nil {
		return "", nil, sql.AsError(err).At(0)
	}
	for _, t := range parsed {
		args = append(args, t.OID())
	}
	return name, args, nil
}

// qualifiedName reads [[database.]schema.]name.
func (s *Snapshot) qualifiedName(written string) (schema, name string, err error) {
	parts, rest := splitName(written, looseName)
	if len(parts) == 3 && parts[0] == s.Database {
		parts = parts[1:]
	}
	if len(parts) == 0 || len(parts) > 2 || rest != "" {
		return "", "", errNameSyntax
	}
	if len(parts) == 2 {
		schema = parts[0]
		_, err = findNamespace(schema)
	}
	v, _ := types.Parse(types.Of(types.Name), parts[len(parts)-1]) // Any text can be cut to a name.
	return schema, v.Text, err
}

const spaces = " \t\n\r\f"

// A name without quotes is an identifier to parse_ident, and nearly any text to regclass.
var (
	identifier = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*`)
	looseName  = regexp.MustCompile(`^[^.\s]+`)
)

// splitName reads names between dots, and returns what follows them. There are none if one is missing or unclosed.
func splitName(written string, plainName *regexp.Regexp) (parts []string, rest string) {
	rest = written
	for more := true; more; rest, more = strings.CutPrefix(strings.TrimLeft(rest, spaces), ".") {
		var part []byte
		rest = strings.TrimLeft(rest, spaces)
		quoted := strings.HasPrefix(rest, `"`)
		for strings.HasPrefix(rest, `"`) {
			piece, after, closed := strings.Cut(rest[1:], `"`)
			if !closed {
				return nil, written
			}
			if part, rest = append(part, piece...), after; strings.HasPrefix(rest, `"`) {
				part = append(part, '"')
			}
		}
		if !quoted {
			for _, c := range []byte(plainName.FindString(rest)) {
				part = append(part, choose(c-'A' < 26, c|0x20, c))
			}
			rest = rest[len(part):]
		}
		if len(part) == 0 {
			return nil, written
		}
		parts = append(parts, string(part))
	}
	return parts, rest
}
