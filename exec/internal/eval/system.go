package eval

import (
	"math"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// systemKernel asks the server for each row's value. Catalogs are small, so it need not be fast.
func systemKernel(e scalar.Expr) kernel {
	args, values := argumentsOf(e), make([]types.Value, len(e.Args))
	return layoutOf(e.Type).produce(func(c *call, row int) types.Value {
		for i := range args {
			values[i] = args[i].at(c, row)
		}
		result, err := e.Compute(values)
		if err != nil {
			c.fail(row, err)
			return types.Value{Null: true}
		}
		return result
	})
}

// oidConversion is conversion for a cast between an oid or a reference, and an oid or an integer.
func oidConversion(from, to types.Kind) kernel {
	narrow := func(oid int64) int64 {
		if to == types.Int4 {
			return int64(int32(oid))
		}
		return oid
	}
	switch {
	case from.IsReference():
		return total(func(encoded string) int64 { return narrow(int64(types.ReferencedOID(encoded))) })
	case from == types.OID:
		return total(narrow)
	default:
		return unary(func(n int64) (int64, error) {
			if n < 0 && from == types.Int8 { // Only the narrower integers wrap.
				n = math.MinInt64
			}
			return types.ToOID(n)
		})
	}
}

// arraySubscripts numbers the elements of an array from its third argument.
func arraySubscripts(t types.Type) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		if c.args[1].ints[row] != 1 {
			return dst, nil
		}
		for i := range countElements(t, c.args[0].texts[row]) {
			position := c.args[2].ints[row] + i
			if position != int64(int32(position)) {
				return nil, errSubscriptRange
			}
			dst = types.AppendElement(dst, integerType, types.Value{Int: position})
		}
		return dst, nil
	})
}
