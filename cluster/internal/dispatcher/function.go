package dispatcher

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// The record function/NAME holds the overloads of a name, as a []catalog.Function in the order of their creation.
const functionPrefix = "function/"

// Functions returns the overloads of a name.
func Functions(view *store.View, name string) (overloads []*catalog.Function, err error) {
	err = record.Get(view, functionPrefix+name, &overloads)
	return overloads, err
}

// AllFunctions returns the functions in the order of their names.
func AllFunctions(view *store.View) (all []*catalog.Function, err error) {
	for _, r := range view.Records(functionPrefix) {
		overloads, err := Functions(view, strings.TrimPrefix(r.Key, functionPrefix))
		if err != nil {
			return nil, err
		}
		all = append(all, overloads...)
	}
	return all, nil
}

// putFunctions stores the overloads of a name, which it picks from all.
func putFunctions(tx *store.Tx, name string, all []*catalog.Function) error {
	overloads := slices.DeleteFunc(slices.Clone(all), func(f *catalog.Function) bool { return f.Name != name })
	if len(overloads) == 0 {
		tx.DeleteRecord(functionPrefix + name)
		return nil
	}
	return record.Put(tx, functionPrefix+name, overloads, nil)
}

// CreateFunction adds a function, or replaces the one that has its signature.
func (d *Dispatcher) CreateFunction(ctx context.Context, f *catalog.Function, orReplace bool) (table.Seq, error) {
	return d.define(ctx, f.Dependencies, func(tx *store.Tx, all *objects) error {
		i := all.functionIndex(f.Signature())
		switch {
		case i < 0:
			return putFunctions(tx, f.Name, append(all.functions, f))
		case !orReplace:
			return sql.Errorf(sql.DuplicateFunction, "function %q already exists with same argument types", f.Name)
		case reflect.DeepEqual(all.functions[i], f):
			return nil
		}
		if err := checkSameInterface(all.functions[i], f); err != nil {
			return err
		}
		if err := all.checkReplaceable(functionObject(f), f.Dependencies); err != nil {
			if old := all.functions[i]; sameObjects(old.Dependencies, f.Dependencies) && old.Definition == f.Definition {
				return nil
			}
			return err
		}
		all.functions[i] = f
		return putFunctions(tx, f.Name, all.functions)
	})
}

// checkSameInterface keeps the calls in stored definitions valid.
func checkSameInterface(old, replacement *catalog.Function) error {
	const hint = "Use DROP FUNCTION %s first."
	if old.Result != replacement.Result {
		return sql.Errorf(sql.InvalidFunctionDefinition, "cannot change return type of existing function").WithHint(hint, old.Signature())
	}
	for i, arg := range old.Args {
		if arg.Name != "" && arg.Name != replacement.Args[i].Name {
			return sql.Errorf(sql.InvalidFunctionDefinition, "cannot change name of input parameter %q", arg.Name).WithHint(hint, old.Signature())
		}
	}
	return nil
}

// DropFunctions removes functions in one commit.
func (d *Dispatcher) DropFunctions(ctx context.Context, drop *statement.DropFunction) (Dropped, error) {
	return d.drop(ctx, drop.Cascade, func(victims *doomed) (missing []string, _ error) {
		for _, name := range drop.Functions {
			switch f, err := victims.findFunction(name); {
			case err == nil:
				victims.add(functionObject(f))
			case err.Code == sql.UndefinedFunction && drop.IfExists:
				missing = append(missing, name.Name.Text)
			default:
				return nil, err.At(name.Name.Pos)
			}
		}
		return missing, nil
	})
}

func (all *objects) functionIndex(signature string) int {
	return slices.IndexFunc(all.functions, func(f *catalog.Function) bool { return f.Signature() == signature })
}

func (all *objects) findFunction(name statement.FunctionName) (*catalog.Function, *sql.Error) {
	found := slices.DeleteFunc(slices.Clone(all.functions), func(f *catalog.Function) bool {
		return f.Name != name.Name.Text || name.Signature != "" && f.Signature() != name.Signature
	})
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, sql.Errorf(sql.AmbiguousFunction, "function name %q is not unique", name.Name.Text).
			WithHint("Specify the argument list to select the function unambiguously.")
	case name.Signature == "":
		return nil, sql.Errorf(sql.UndefinedFunction, "could not find a function named %q", name.Name.Text)
	default:
		return nil, sql.Errorf(sql.UndefinedFunction, "function %s does not exist", name.Signature)
	}
}
