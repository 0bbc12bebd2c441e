package eval

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// A kernel computes c.out from c.args. It may skip the rows that are already NULL in c.out.
// A kernel with state belongs to one call.
type kernel func(c *call)

// A call is a node that evaluates all its arguments and then runs a kernel.
type call struct {
	kernel kernel
	inputs []node
	strict bool

	pass *pass
	rows int
	args []*column
	out  column
}

// strict returns a call whose result is NULL wherever an argument is.
func strict(k kernel, inputs ...node) node {
	return &call{kernel: k, inputs: inputs, strict: true, args: make([]*column, len(inputs))}
}

// lenient returns a call that leaves NULL arguments to its kernel.
func lenient(k kernel, inputs ...node) node {
	return &call{kernel: k, inputs: inputs, args: make([]*column, len(inputs))}
}

func (c *call) eval(p *pass, live bitmap) *column {
	c.pass, c.rows = p, p.batch.Len
	c.out.valid.set(live)
	for i, input := range c.inputs {
		if c.args[i] = input.eval(p, live); c.strict {
			c.out.valid.intersect(c.args[i].valid)
		}
	}
	c.kernel(c)
	return &c.out
}

// wants reports whether the row needs a value.
func (c *call) wants(row int) bool { return c.out.valid.has(row) }

// textOr and intOr return an argument, or the fallback if the call leaves it out or it is NULL.
func (c *call) textOr(arg, row int, fallback string) string {
	if arg >= len(c.args) || !c.args[arg].valid.has(row) {
		return fallback
	}
	return c.args[arg].texts[row]
}

func (c *call) intOr(arg, row int, fallback int64) int64 {
	if arg >= len(c.args) || !c.args[arg].valid.has(row) {
		return fallback
	}
	return c.args[arg].ints[row]
}

// fail reports a row unless it is NULL, so a tight loop can compute every row without looking.
func (c *call) fail(row int, err error) {
	if !c.wants(row) {
		return
	}
	c.out.valid.remove(row)
	switch cause, ok := err.(*sql.Error); { //nolint:errorlint // A shared error is passed on without allocating.
	case cause == errNull:
	case ok:
		c.pass.failures = append(c.pass.failures, Failure{row, cause})
	default:
		c.pass.failures = append(c.pass.failures, Failure{row, sql.AsError(err)})
	}
}

// errNull is how a function says that its result is NULL. It is no failure.
var errNull = sql.Errorf(sql.SuccessfulCompletion, "NULL")

// operands returns the slices of a call with one or two arguments, all equally long.
func operands[A, B, R element](c *call) (a []A, b []B, out []R) {
	return values[A](c.args[0])[:c.rows], values[B](c.args[len(c.args)-1])[:c.rows], resize[R](&c.out, c.rows)
}

// each makes a kernel that calls f for every row that needs a value.
func each[R element](f func(c *call, row int) (R, error)) kernel {
	return func(c *call) {
		out := resize[R](&c.out, c.rows)
		for row := range out {
			if !c.wants(row) {
				continue
			}
			var err error
			if out[row], err = f(c, row); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// unary is like each for a function of one value.
func unary[A, R element](f func(A) (R, error)) kernel {
	return binary(func(a, _ A) (R, error) { return f(a) })
}

// binary is like each for a function of the first and last arguments.
func binary[A, B, R element](f func(A, B) (R, error)) kernel {
	return func(c *call) {
		a, b, out := operands[A, B, R](c)
		for row := range out {
			if !c.wants(row) {
				continue
			}
			var err error
			if out[row], err = f(a[row], b[row]); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// total is unary for a function that cannot fail.
func total[A, R element](f func(A) R) kernel {
	return binary(func(a, _ A) (R, error) { return f(a), nil })
}

// total2 is binary for a function that cannot fail.
func total2[A, B, R element](f func(A, B) R) kernel {
	return binary(func(a A, b B) (R, error) { return f(a, b), nil })
}

// given makes the result of a lenient call NULL wherever one of its first count arguments is.
func given(count int, k kernel) kernel {
	return func(c *call) {
		for _, arg := range c.args[:count] {
			c.out.valid.intersect(arg.valid)
		}
		k(c)
	}
}

// swapped runs a kernel with its two arguments exchanged.
func swapped(k kernel) kernel {
	return func(c *call) {
		c.args[0], c.args[1] = c.args[1], c.args[0]
		k(c)
	}
}

// remember keeps the last result of an expensive function of an argument that is nearly always a constant.
func remember[R any](f func(string) (R, error)) func(string) (R, error) {
	var (
		called bool
		last   string
		result R
		err    error
	)
	return func(text string) (R, error) {
		if !called || text != last {
			called, last = true, strings.Clone(text)
			result, err = f(last)
		}
		return result, err
	}
}
