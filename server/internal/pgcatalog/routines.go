package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A routine is a row of pg_proc.
type routine struct {
	named
	schema string
	args   []uint32
	// argNames is nil if no argument has a name.
	argNames                                []string
	result                                  uint32
	strict, aggregate, returnsSet, variadic bool
	// volatility is a value of provolatile.
	volatility string
	// definition is the statement that made a user's function.
	definition string
}

// routines are in the order of their OIDs.
type routines []routine

func (all routines) withOID(oid uint32) (routine, bool) {
	i, found := slices.BinarySearchFunc(all, oid, func(r routine, oid uint32) int { return int(r.oid) - int(oid) })
	if !found {
		return routine{}, false
	}
	return all[i], true
}

func (o *objects) gatherRoutines() (all routines) {
	for _, b := range scalar.Builtins() {
		r := routine{
			named: named{name: string(b.Name)}, schema: catalogSchema, result: parameterOID(b.Result),
			aggregate: b.Aggregate, returnsSet: b.ReturnsSet, variadic: b.Variadic, volatility: choose(b.Volatile, "v", "i"),
		}
		for _, kind := range b.Args {
			r.args = append(r.args, parameterOID(kind))
		}
		all = append(all, r)
	}
	for _, name := range slices.Sorted(maps.Keys(functions())) {
		for _, f := range functions()[name] {
			r := routineOf(catalogSchema, &f.Function)
			if r.volatility, r.returnsSet = "s", f.returnsSet; f.returnsSet {
				r.result = f.Result.Elem().OID()
			}
			all = append(all, r)
		}
	}
	created, err := o.View.AllFunctions()
	o.note(err)
	for _, f := range created {
		all = append(all, routineOf(userSchema, f))
	}
	hashes := hasher{}
	for i, r := range all {
		all[i].oid = hashes.oid(fmt.Sprint(r.schema, ".", r.name, r.args))
	}
	slices.SortFunc(all, func(a, b routine) int { return int(a.oid) - int(b.oid) })
	return all
}

func routineOf(schema string, f *catalog.Function) routine {
	r := routine{named: named{name: f.Name}, schema: schema, result: f.Result.OID(), strict: f.Strict, volatility: "v", definition: f.Definition}
	for _, arg := range f.Args {
		r.args, r.argNames = append(r.args, arg.Type.OID()), append(r.argNames, arg.Name)
	}
	if strings.Join(r.argNames, "") == "" {
		r.argNames = nil
	}
	return r
}

// parameterOID returns the type that a kind stands for in a built-in's signature.
func parameterOID(kind types.Kind) uint32 {
	switch kind {
	case scalar.AnyValue:
		return anyOID
	case scalar.AnyElement:
		return anyElementOID
	case types.Array:
		return anyArrayOID
	case scalar.TextArray:
		return arrayOf(types.Of(types.Text)).OID()
	case scalar.IntArray:
		return arrayOf(types.Of(types.Int4)).OID()
	default:
		return types.Of(kind).OID()
	}
}

func typeNames(oids []uint32) []string {
	names := make([]string, len(oids))
	for i, oid := range oids {
		names[i] = typeName(oid)
	}
	return names
}

// arguments is pg_get_function_arguments.
func (r routine) arguments() string {
	args := typeNames(r.args)
	for i, name := range r.argNames {
		if name != "" {
			args[i] = scalar.QuoteName(name) + " " + args[i]
		}
	}
	if r.variadic {
		args[len(args)-1] = "VARIADIC " + args[len(args)-1]
	}
	return strings.Join(args, ", ")
}

func listRoutines(o *objects, add func(row)) {
	for _, r := range o.routines() {
		builtIn := r.definition == ""
		proc := row{
			"oid": number(r.oid), "proname": text(r.name), "pronamespace": number(oidOf(namespaces, r.schema)), "proowner": number(ownerOID),
			"prolang": number(choose(builtIn, internalLanguage, sqlLanguage)), "prosrc": text(choose(builtIn, r.name, r.definition)),
			"prokind": text(choose(r.aggregate, "a", "f")), "proisstrict": truth(r.strict), "proretset": truth(r.returnsSet),
			"provolatile": text(r.volatility), "proparallel": text("s"), "procost": {Float: 1}, "prorettype": number(r.result),
			"pronargs": number(len(r.args)), "proargtypes": numbers(r.args), "proargnames": texts(r.argNames),
		}
		if r.variadic {
			proc["provariadic"] = number(r.args[len(r.args)-1])
		}
		add(proc)
	}
}
