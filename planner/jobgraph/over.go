package jobgraph

import (
	"cmp"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Over adds one result for each call to each row. It may set FinalAfter only if no call looks ahead.
type Over struct {
	Arrangement
	Calls []logical.OverCall `json:"calls"`
}

// KeepsAllRows reports whether every row is needed until its partition ends. Otherwise the watermark trims
// the rows that no frame can reach, and those that an aggregate from the partition's start has summed up.
func (o *Over) KeepsAllRows() bool {
	summed := []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "first_value", "last_value", "nth_value"}
	return o.FinalAfter == 0 || slices.ContainsFunc(o.Calls, func(c logical.OverCall) bool {
		return c.UsesFrame() && c.Frame.Start.Kind == logical.Unbounded && (c.Distinct || !slices.Contains(summed, c.Func))
	})
}

// FreesPartitions reports whether the watermark leaves nothing of a partition that gets no more rows.
func (o *Over) FreesPartitions() bool {
	return o.Closing != nil || o.FinalAfter != 0 && !slices.ContainsFunc(o.Calls, func(c logical.OverCall) bool {
		return !c.UsesFrame() || !c.Frame.Range || c.Frame.Start.Kind == logical.Unbounded
	})
}

// Check refuses a frame offset or a constant argument that is out of range. It skips those that valueOf does not know.
func (o *Over) Check(valueOf func(scalar.Expr) (types.Value, bool)) (err error) {
	for _, c := range o.Calls {
		err = cmp.Or(err, checkOffset(c.Frame, c.Frame.Start, "starting", valueOf), checkOffset(c.Frame, c.Frame.End, "ending", valueOf))
		code := map[string]sql.Code{"ntile": sql.InvalidArgumentForNtile, "nth_value": sql.InvalidArgumentForNthValue}[c.Func]
		if err != nil || code == "" {
			continue
		}
		if n, known := valueOf(c.Direct[0]); known && !n.Null && n.Int <= 0 {
			err = sql.Errorf(code, "argument of %s must be greater than zero", c.Func)
		}
	}
	return err
}

func checkOffset(frame logical.Frame, b logical.Bound, name string, valueOf func(scalar.Expr) (types.Value, bool)) error {
	if b.Offset == nil {
		return nil
	}
	switch offset, known := valueOf(*b.Offset); {
	case !known:
		return nil
	case offset.Null:
		return sql.Errorf(sql.NullValueNotAllowed, "frame %s offset must not be null", name)
	case !frame.Range && offset.Int < 0:
		return sql.Errorf(sql.InvalidPrecedingOrFollowing, "frame %s offset must not be negative", name)
	case types.Compare(b.Offset.Type, offset, types.Value{}) < 0 || math.IsNaN(offset.Float):
		return sql.Errorf(sql.InvalidPrecedingOrFollowing, "invalid preceding or following size in window function")
	default:
		return nil
	}
}
