package eval

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/scalar"
)

// A connective is AND or OR.
type connective struct {
	args []node
	// guarded marks the arguments that can fail. Only they are worth hiding the decided rows from.
	guarded []bool
	// decisive is the value that settles a row: false for AND, true for OR.
	decisive bool

	undecided, usable bitmap
	out               column
}

func newConnective(e scalar.Expr, args []node) node {
	n := &connective{args: args, guarded: make([]bool, len(args)), decisive: e.Op == scalar.OpOr}
	for i := 1; i < len(args); i++ {
		n.guarded[i] = e.Args[i].CanFail()
	}
	return n
}

func (n *connective) eval(p *pass, live bitmap) *column {
	// Until the end, out holds whether each row is decided.
	decided, earlier := resize[bool](&n.out, p.batch.Len), len(p.failures)
	clear(decided)
	n.out.valid.set(nil)
	for i, arg := range n.args {
		n.undecided.set(live)
		if n.guarded[i] {
			n.hideDecided(decided)
		}
		before := len(p.failures)
		result := arg.eval(p, n.undecided)
		n.usable.set(result.valid)
		for _, failure := range p.failures[before:] {
			n.usable.remove(failure.Row)
		}
		n.absorb(decided, result.bools[:len(decided)])
	}
	kept := slices.DeleteFunc(p.failures[earlier:], func(f Failure) bool { return decided[f.Row] })
	p.failures = p.failures[:earlier+len(kept)]
	n.finish(decided)
	return &n.out
}

func (n *connective) hideDecided(decided []bool) {
	n.undecided.extend((len(decided) + 7) / 8)
	for row, done := range decided {
		n.undecided[row>>3] &^= byte(boolToInt(done)) << (row & 7)
	}
}

func (n *connective) absorb(decided, arg []bool) {
	decisive, usable := n.decisive, n.usable
	if len(usable) == 0 {
		for row, done := range decided {
			decides := arg[row] == decisive
			decided[row] = done || decides
		}
		return
	}
	n.out.valid.intersect(usable)
	for row, done := range decided {
		decides := arg[row] == decisive
		decided[row] = usable.has(row) && decides || done
	}
}

// finish turns decided into the result. A decided row is not NULL, whatever the other arguments were.
func (n *connective) finish(decided []bool) {
	for row, done := range decided[:min(len(decided), 8*len(n.out.valid))] {
		n.out.valid[row>>3] |= byte(boolToInt(done)) << (row & 7)
	}
	if !n.decisive {
		for row, done := range decided {
			decided[row] = !done
		}
	}
}

// A choice takes each row from one of several arguments, and evaluates each only for the rows that reach it.
type choice struct {
	args   []node
	layout layout

	pending, taken []int32
	live           bitmap
	out            column
}

func (n *choice) begin(p *pass, live bitmap) {
	n.layout.resize(&n.out, p.batch.Len)
	n.out.valid.set(live)
	n.pending = n.pending[:0]
	for row := range p.batch.Len {
		if live.has(row) {
			n.pending = append(n.pending, int32(row))
		}
	}
}

func (n *choice) evalFor(p *pass, arg node, rows []int32) *column {
	n.live.setOnly(rows, p.batch.Len)
	return arg.eval(p, n.live)
}

// take moves to taken the pending rows that are in valid and, if there is a condition, meet it.
func (n *choice) take(valid bitmap, condition []bool) {
	pending, taken := n.pending, slices.Grow(n.taken[:0], len(n.pending))[:len(n.pending)]
	count := 0
	// Each row is written to both lists, since a branch on a condition is often mispredicted.
	for i, row := range pending {
		pending[i-count], taken[count] = row, row
		meets := boolToInt(valid.has(int(row)))
		if condition != nil {
			meets &= boolToInt(condition[row])
		}
		count += int(meets)
	}
	n.pending, n.taken = pending[:len(pending)-count], taken[:count]
}

func (n *choice) fill(p *pass, arg node, rows []int32) {
	if len(rows) > 0 {
		n.layout.copyRows(&n.out, n.evalFor(p, arg, rows), rows)
	}
}

type caseWhen struct{ choice }

func (n *caseWhen) eval(p *pass, live bitmap) *column {
	n.begin(p, live)
	for args := n.args; len(args) > 1 && len(n.pending) > 0; args = args[2:] {
		condition := n.evalFor(p, args[0], n.pending)
		n.take(condition.valid, condition.bools)
		n.fill(p, args[1], n.taken)
	}
	n.fill(p, n.args[len(n.args)-1], n.pending)
	return &n.out
}

type coalesce struct{ choice }

func (n *coalesce) eval(p *pass, live bitmap) *column {
	n.begin(p, live)
	for args := n.args; len(args) > 1 && len(n.pending) > 0; args = args[1:] {
		candidate := n.evalFor(p, args[0], n.pending)
		n.take(candidate.valid, nil)
		n.layout.copyRows(&n.out, candidate, n.taken)
	}
	n.fill(p, n.args[len(n.args)-1], n.pending)
	return &n.out
}
