package eval

import (
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A scope is some expressions that are evaluated over the same batch. A part that they have twice is computed once.
type scope struct {
	now   time.Time
	parts map[partKey]*part
	// round counts the batches.
	round int
}

// A partKey is an expression with its arguments replaced by the numbers of their parts.
type partKey struct {
	op, operator        scalar.Op
	typ                 types.Type
	column              int
	literal, zone, args string
	hasLiteral          bool
}

// A part is an expression wherever it occurs, and its last result.
type part struct {
	number, occurrences int
	// out holds the rows in live of the batch of that round.
	round int
	live  bitmap
	out   *column
}

func newScope(now time.Time) *scope { return &scope{now: now, parts: map[partKey]*part{}, round: 1} }

// partOf counts an occurrence of e.
func (s *scope) partOf(e scalar.Expr, args []*part) *part {
	var numbers []byte
	for _, arg := range args {
		numbers = append(strconv.AppendInt(numbers, int64(arg.number), 10), ',')
	}
	key := partKey{op: e.Op, operator: e.Operator, typ: e.Type, column: e.Column, zone: e.Zone, args: string(numbers)}
	if e.Literal != nil {
		key.literal, key.hasLiteral = *e.Literal, true
	}
	if signature, _ := e.Signature(); signature.Volatile || e.Op == scalar.OpSystem {
		key.column = len(s.parts) // Each call is one of a kind, and so is all that contains it.
	}
	if s.parts[key] == nil {
		s.parts[key] = &part{number: len(s.parts)}
	}
	s.parts[key].occurrences++
	return s.parts[key]
}

// An occurrence takes the result of an earlier one, if that has all the rows wanted and none failed.
// Each has its own nodes, so computing a part again never overwrites a result that is in use.
type occurrence struct {
	own   node
	part  *part
	scope *scope
}

func (n *occurrence) eval(p *pass, live bitmap) *column {
	known := n.part
	if known.round == n.scope.round && known.live.covers(live) {
		return known.out
	}
	earlier := len(p.failures)
	out := n.own.eval(p, live)
	if known.occurrences > 1 && len(p.failures) == earlier {
		known.round, known.out = n.scope.round, out
		known.live.set(live)
	}
	return out
}
