package pgcatalog

import (
	"fmt"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

func relationSize(o *objects, args []types.Value) (types.Value, error) {
	if r := o.byOID[types.ReferencedOID(args[0].Text)]; r != nil {
		return number(o.bytes(r)), nil
	}
	return null, nil
}

// sizeOfAll measures the object that holds every table.
func sizeOfAll(oid int64) body {
	return func(o *objects, args []types.Value) (types.Value, error) {
		var total int64
		for _, r := range o.relations {
			total += o.bytes(r)
		}
		return choose(args[0].Int == oid, number(total), null), nil
	}
}

func databaseSizeByName(o *objects, args []types.Value) (types.Value, error) {
	oid, err := o.findDatabase(args[0].Text)
	if err != nil {
		return null, err
	}
	return sizeOfAll(databaseOID)(o, []types.Value{number(oid)})
}

func (o *objects) findDatabase(name string) (uint32, error) {
	if name != o.Database {
		return 0, sql.Errorf(sql.InvalidCatalogName, "database %q does not exist", name)
	}
	return databaseOID, nil
}

// prettySize moves to the next unit at 10,240 of one, and rounds halves away from zero.
func prettySize(_ *objects, args []types.Value) (types.Value, error) {
	const limit = 10 << 10
	size := args[0].Int
	if size > -limit && size < limit {
		return text(fmt.Sprintf("%d bytes", size)), nil
	}
	units, halves := []string{"kB", "MB", "GB", "TB", "PB"}, size/(1<<9)
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		units, halves = units[1:], halves/(1<<10)
	}
	return text(fmt.Sprintf("%d %s", (halves+choose[int64](halves < 0, -1, 1))/2, units[0])), nil
}

// prettyNumericSize takes a sum of sizes.
func prettyNumericSize(o *objects, args []types.Value) (types.Value, error) {
	size, err := types.Parse(types.Of(types.Int8), string(types.AppendText(nil, types.Of(types.Numeric), args[0])))
	if err != nil {
		return null, sql.Unsupported("pg_size_pretty of a numeric that is not a bigint").WithHint("Round it.")
	}
	return prettySize(o, []types.Value{size})
}
