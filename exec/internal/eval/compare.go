package eval

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func comparisonKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "=", "<>":
		return comparison(layoutOf(e.Args[0].Type).equal, e.Op == "<>")
	case "<", ">=":
		return comparison(layoutOf(e.Args[0].Type).less, e.Op == ">=")
	case ">", "<=":
		return swapped(comparison(layoutOf(e.Args[0].Type).less, e.Op == "<="))
	case scalar.OpNot:
		return not
	default:
		return nil
	}
}

func comparison(test func(out []bool, a, b *column, invert bool), invert bool) kernel {
	return func(c *call) { test(resize[bool](&c.out, c.rows), c.args[0], c.args[1], invert) }
}

func not(c *call) {
	a, _, out := operands[bool, bool, bool](c)
	for row := range out {
		out[row] = !a[row]
	}
}

// nullAwareKernel finds the functions that can give a value for a NULL argument.
func nullAwareKernel(e scalar.Expr) kernel {
	switch e.Op {
	case scalar.OpIsNull, scalar.OpIsNotNull:
		if e.Args[0].Type.Kind == types.Row {
			return rowIsNull(argumentsOf(e)[0], e.Op == scalar.OpIsNotNull)
		}
		return isNull(e.Op == scalar.OpIsNotNull)
	case scalar.OpIsTrue, scalar.OpIsNotTrue:
		return is(true, e.Op == scalar.OpIsNotTrue)
	case scalar.OpIsFalse, scalar.OpIsNotFalse:
		return is(false, e.Op == scalar.OpIsNotFalse)
	case scalar.OpIsNotDistinct, scalar.OpIsDistinct:
		return notDistinct(layoutOf(e.Args[0].Type), e.Op == scalar.OpIsDistinct)
	case "nullif":
		return nullIf(layoutOf(e.Type))
	case "greatest":
		return layoutOf(e.Type).extreme(1)
	case "least":
		return layoutOf(e.Type).extreme(-1)
	case "concat":
		return concat()
	default:
		return nil
	}
}

func isNull(invert bool) kernel {
	return func(c *call) {
		valid, out := c.args[0].valid, resize[bool](&c.out, c.rows)
		for row := range out {
			out[row] = valid.has(row) == invert
		}
	}
}

func is(truth, invert bool) kernel {
	return func(c *call) {
		a, _, out := operands[bool, bool, bool](c)
		for row := range out {
			out[row] = (c.args[0].valid.has(row) && a[row] == truth) != invert
		}
	}
}

func notDistinct(l layout, invert bool) kernel {
	return func(c *call) {
		a, b, out := c.args[0], c.args[1], resize[bool](&c.out, c.rows)
		l.equal(out, a, b, invert)
		for row := range out {
			if hasA, hasB := a.valid.has(row), b.valid.has(row); !hasA || !hasB {
				out[row] = (hasA == hasB) != invert
			}
		}
	}
}

func nullIf(l layout) kernel {
	var scratch column
	identity := l.identity()
	return func(c *call) {
		identity(c)
		equal := resize[bool](&scratch, c.rows)
		l.equal(equal, c.args[0], c.args[1], false)
		for row := range equal {
			if equal[row] && c.args[1].valid.has(row) {
				c.out.valid.remove(row)
			}
		}
	}
}

func require(l layout) kernel {
	identity := l.identity()
	return func(c *call) {
		for row := range min(c.rows, 8*len(c.args[0].valid)) {
			if c.wants(row) && !c.args[0].valid.has(row) {
				c.fail(row, sql.Errorf(sql.NotNullViolation, "%s", c.args[1].texts[row]))
			}
		}
		identity(c)
	}
}

var errManyRows = sql.Errorf(sql.CardinalityViolation, "more than one row returned by a subquery used as an expression")

func onlyRow(l layout) kernel {
	identity := l.identity()
	return func(c *call) {
		for row, count := range c.args[1].ints[:c.rows] {
			if count > 1 && c.args[1].valid.has(row) {
				c.fail(row, errManyRows)
			}
		}
		identity(c)
	}
}

// in searches a list of constants, and compares with any other list item by item.
func in(l layout, args []node) node {
	if !allConstant(args[1:]) {
		return lenient(inColumns(l), args...)
	}
	list := make([]types.Value, len(args)-1)
	for i, item := range args[1:] {
		list[i] = item.(*constant).value
	}
	return strict(l.member(list), args[0])
}

func inColumns(l layout) kernel {
	var scratch column
	return func(c *call) {
		found, equal := resize[bool](&c.out, c.rows), resize[bool](&scratch, c.rows)
		clear(found)
		for _, item := range c.args[1:] {
			l.equal(equal, c.args[0], item, false)
			c.out.valid.intersect(item.valid)
			for row := range found {
				found[row] = found[row] || equal[row] && item.valid.has(row)
			}
		}
		for row := range found {
			if found[row] {
				c.out.valid.add(row)
			}
		}
		c.out.valid.intersect(c.args[0].valid)
	}
}
