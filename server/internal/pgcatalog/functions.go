package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A body computes a function.
type body func(o *objects, args []types.Value) (types.Value, error)

type function struct {
	catalog.Function
	returnsSet bool
	body       body
}

// A declaration gives functions one body. Spaces separate the names and the arguments, and a | the overloads.
type declaration struct {
	names, args, result string
	body                body
}

func declarations() []declaration {
	return slices.Concat([]declaration{
		{"format_type", "oid int4", "text", formatType},
		{"oidvectortypes", "oidvector", "text", vectorTypes},
		{"pg_get_expr", "text oid | text oid bool", "text", firstArgument},
		{"pg_get_viewdef", "oid | oid bool | oid int4", "text", ofRelation((*objects).queryText)},
		{"pg_get_viewdef", "text | text bool", "text", byName(ofRelation((*objects).queryText))},
		{"pg_get_indexdef", "oid | oid int4 bool", "text", indexDefinition},
		{"pg_get_constraintdef", "oid | oid bool", "text", constraintDefinition},
		{"pg_get_userbyid", "oid", "name", userByID},
		{"pg_get_function_arguments pg_get_function_identity_arguments", "oid", "text", ofRoutine(routine.arguments)},
		{"pg_get_function_result", "oid", "text", ofRoutine(func(r routine) string { return choose(r.returnsSet, "SETOF ", "") + typeName(r.result) })},
		{"pg_get_functiondef", "oid", "text", functionDefinition},
		{"obj_description", "oid | oid name", "text", objectDescription},
		{"col_description", "oid int4", "text", columnDescription},

		// Each of these describes a kind of object that does not exist here.
		{"pg_get_function_sqlbody pg_get_partkeydef pg_get_partition_constraintdef pg_get_statisticsobjdef pg_get_statisticsobjdef_columns", "oid", "text", constant(null)},
		{"pg_get_ruledef pg_get_triggerdef", "oid | oid bool", "text", constant(null)},
		{"shobj_description", "oid name", "text", constant(null)},
		{"pg_get_serial_sequence", "text text", "text", byName(constant(null))},
		{"pg_partition_ancestors", "regclass", "setof regclass", constant(text(""))},
		{"pg_relation_is_publishable", "regclass", "bool", constant(no)},
		{"pg_opclass_is_visible pg_statistics_obj_is_visible", "oid", "bool", constant(null)},
		{"pg_is_other_temp_schema", "oid", "bool", constant(no)},
		{"pg_my_temp_schema", "", "oid", constant(number(0))},
		{"pg_tablespace_location", "oid", "text", constant(text(""))},
		{"pg_available_extensions", "", "setof row(name name, default_version text, comment text)", constant(text(""))},
		{"pg_is_in_recovery", "", "bool", constant(no)},

		{"pg_table_is_visible", "oid", "bool", ofRelation(func(o *objects, r *relation) types.Value { return truth(o.visible(r)) })},
		{"pg_type_is_visible", "oid", "bool", ifExists(types.RegType)},
		{"pg_function_is_visible", "oid", "bool", ifExists(types.RegProc)},
		{"pg_collation_is_visible", "oid", "bool", collationIsVisible},
		{"current_schemas", "bool", "name[]", currentSchemas},

		{"pg_table_size pg_relation_size pg_total_relation_size", "regclass", "int8", relationSize},
		{"pg_indexes_size", "regclass", "int8", constant(number(0))},
		{"pg_database_size", "name", "int8", databaseSizeByName},
		{"pg_database_size", "oid", "int8", sizeOfAll(databaseOID)},
		{"pg_tablespace_size", "oid", "int8", sizeOfAll(tablespaceOID)},
		{"pg_size_pretty", "int8", "text", prettySize},
		{"pg_size_pretty", "numeric", "text", prettyNumericSize},

		{"pg_encoding_to_char", "int4", "name", encodingName},
		{"parse_ident", "text | text bool", "text[]", parseIdent},
		{"pg_options_to_table", "text[]", "setof " + optionType.String(), optionsToTable},
		{"pg_get_keywords", "", "setof " + keywordType.String(), keywords},
	}, lookups(), privilegeFunctions())
}

var (
	declareOnce sync.Once
	declared    map[string][]function
)

// functions returns the overloads of each name.
func functions() map[string][]function {
	declareOnce.Do(func() {
		declared = map[string][]function{}
		for _, d := range declarations() {
			for name := range strings.FieldsSeq(d.names) {
				for args := range strings.SplitSeq(d.args, "|") {
					declared[name] = append(declared[name], d.overload(name, args))
				}
			}
		}
	})
	return declared
}

func (d declaration) overload(name, args string) function {
	result, returnsSet := strings.CutPrefix(d.result, "setof ")
	f := function{catalog.Function{Name: name, Result: typeNamed(result), Strict: name != "format_type"}, returnsSet, d.body}
	if returnsSet {
		f.Result = arrayOf(f.Result)
	}
	for arg := range strings.FieldsSeq(args) {
		f.Args = append(f.Args, types.Field{Type: typeNamed(arg)})
	}
	return f
}

// Functions implements catalog.System.
func (s *Snapshot) Functions(name string) (overloads []catalog.SystemFunction) {
	for _, f := range functions()[name] {
		overloads = append(overloads, catalog.SystemFunction{
			Function: f.Function, ReturnsSet: f.returnsSet,
			Compute: func(args []types.Value) (types.Value, error) {
				result, err := f.body(s.objects(), args)
				return result, cmp.Or(s.objects().fault, err)
			},
		})
	}
	return overloads
}

func constant(v types.Value) body {
	return func(*objects, []types.Value) (types.Value, error) { return v, nil }
}

// firstArgument is pg_get_expr, as the catalogs hold expressions as SQL.
func firstArgument(_ *objects, args []types.Value) (types.Value, error) { return args[0], nil }

// ofRelation makes a function of a relation's OID, which is NULL if there is no such relation.
func ofRelation(f func(*objects, *relation) types.Value) body {
	return func(o *objects, args []types.Value) (types.Value, error) {
		if r := o.byOID[uint32(args[0].Int)]; r != nil {
			return f(o, r), nil
		}
		return null, nil
	}
}

// byName lets a function of a relation's OID take its name.
func byName(f body) body {
	return func(o *objects, args []types.Value) (types.Value, error) {
		oid, err := o.Find(types.RegClass, args[0].Text)
		if err != nil {
			return null, err
		}
		return f(o, []types.Value{number(oid)})
	}
}

func ofRoutine(f func(routine) string) body {
	return func(o *objects, args []types.Value) (types.Value, error) {
		if r, ok := o.routines().withOID(uint32(args[0].Int)); ok {
			return text(f(r)), nil
		}
		return null, nil
	}
}

// ifExists is true for any object of a kind, and otherwise NULL.
func ifExists(kind types.Kind) body {
	return func(o *objects, args []types.Value) (types.Value, error) {
		return choose(o.Name(kind, uint32(args[0].Int)) != "", yes, null), nil
	}
}

func collationIsVisible(_ *objects, args []types.Value) (types.Value, error) {
	return choose(nameOf(collations, uint32(args[0].Int)) != "", yes, null), nil
}

// lookups declares to_regclass and its kin, which give NULL for a name that a cast would not find.
func lookups() (all []declaration) {
	missing := []sql.Code{sql.UndefinedTable, sql.UndefinedObject, sql.UndefinedFunction, sql.AmbiguousFunction, sql.InvalidSchemaName}
	for kind := types.RegClass; kind.IsReference(); kind++ {
		all = append(all, declaration{"to_" + kind.String(), "text", kind.String(), func(o *objects, args []types.Value) (types.Value, error) {
			oid, err := o.Find(kind, args[0].Text)
			if err != nil && slices.Contains(missing, sql.AsError(err).Code) {
				return null, nil
			}
			return types.Reference(oid, o.Name(kind, oid)), err
		}})
	}
	return all
}

func formatType(o *objects, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return null, nil
	}
	return text(o.formatType(uint32(args[0].Int), choose(args[1].Null, -1, int32(args[1].Int)))), nil
}

func vectorTypes(o *objects, args []types.Value) (types.Value, error) {
	var names []string
	for oids := types.OIDVector.Elements(args[0].Text); oids.More(); {
		names = append(names, o.formatType(uint32(oids.Next().Int), -1))
	}
	return text(strings.Join(names, ", ")), nil
}

// indexDefinition takes an index and, optionally, the number of one column, and whether to leave out the schema.
func indexDefinition(o *objects, args []types.Value) (types.Value, error) {
	switch r := o.byOID[uint32(args[0].Int)]; {
	case r == nil || r.kind != index:
		return null, nil
	case len(args) == 1 || args[1].Int == 0 && !args[2].Bool:
		return text(r.indexDefinition(r.indexed.qualifiedName())), nil
	case args[1].Int == 0:
		return text(r.indexDefinition(o.Name(types.RegClass, r.indexed.oid))), nil
	case args[1].Int < 0 || int(args[1].Int) > len(r.table.Columns):
		return text(""), nil
	default:
		return text(scalar.QuoteName(r.table.Columns[args[1].Int-1].Name)), nil
	}
}

func constraintDefinition(o *objects, args []types.Value) (types.Value, error) {
	if key := o.byOID[uint32(args[0].Int)-1]; key != nil && key.isPrimary() {
		return text("PRIMARY KEY (" + key.columnList() + ")"), nil
	}
	return null, nil
}

func functionDefinition(o *objects, args []types.Value) (types.Value, error) {
	switch r, ok := o.routines().withOID(uint32(args[0].Int)); {
	case !ok:
		return null, nil
	case r.definition == "":
		return null, sql.Errorf(sql.WrongObjectType, "%q is a built-in function", r.name)
	default:
		return text(r.definition + "\n"), nil
	}
}

func userByID(o *objects, args []types.Value) (types.Value, error) {
	r, _ := o.roleWithOID(uint32(args[0].Int))
	return text(cmp.Or(r.name, fmt.Sprintf("unknown (OID=%d)", args[0].Int))), nil
}

func objectDescription(o *objects, args []types.Value) (types.Value, error) {
	if len(args) > 1 && args[1].Text != "pg_class" {
		return null, nil
	}
	return columnDescription(o, []types.Value{args[0], number(0)})
}

func columnDescription(o *objects, args []types.Value) (types.Value, error) {
	return ofRelation(func(_ *objects, r *relation) types.Value { return optional(r.description(int(args[1].Int))) })(o, args)
}

func currentSchemas(_ *objects, args []types.Value) (types.Value, error) {
	return texts(choose(args[0].Bool, []string{catalogSchema, userSchema}, []string{userSchema})), nil
}

func encodingName(_ *objects, args []types.Value) (types.Value, error) {
	if args[0].Int != utf8Encoding {
		return null, sql.Unsupported("an encoding other than UTF8")
	}
	return text("UTF8"), nil
}

// parseIdent takes a name and, optionally, whether nothing may follow it.
func parseIdent(_ *objects, args []types.Value) (types.Value, error) {
	parts, rest := splitName(args[0].Text, identifier)
	if len(parts) == 0 || rest != "" && (len(args) == 1 || args[1].Bool) {
		return null, sql.Errorf(sql.InvalidParameterValue, "string is not a valid identifier: %q", args[0].Text)
	}
	return texts(parts), nil
}

var (
	optionType  = typeNamed("row(option_name text, option_value text)")
	keywordType = typeNamed(`row(word text, catcode "char", barelabel boolean)`)
)

func optionsToTable(_ *objects, args []types.Value) (types.Value, error) {
	var options []string
	for list := arrayOf(types.Of(types.Text)).Elements(args[0].Text); list.More(); {
		options = append(options, list.Next().Text)
	}
	return elements(optionType, options, func(option string) types.Value {
		name, value, hasValue := strings.Cut(option, "=")
		return record(optionType, text(name), choose(hasValue, text(value), null))
	}), nil
}

// keywords lists the words that need quotes somewhere.
func keywords(*objects, []types.Value) (types.Value, error) {
	return elements(keywordType, scalar.Keywords, func(word string) types.Value {
		column, function, bareLabel := binder.KeywordUse(word)
		return record(keywordType, text(word), text(choose(column, "C", choose(function, "T", "R"))), truth(bareLabel))
	}), nil
}
