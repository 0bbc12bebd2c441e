package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A selection is one SELECT on its way to a plan. Its clauses are bound in PostgreSQL's order,
// which decides the types of parameters and which of two faults is reported.
type selection struct {
	// clause binds the select list, HAVING and ORDER BY.
	clause
	input logical.Node
	// targets are the visible results, then the expressions that only ORDER BY or GROUP BY has.
	targets []target
	visible int

	having  *target
	groupBy []ast.Expr
	windows []ast.NamedWindow
	// distinct is set for DISTINCT, but not for DISTINCT ON.
	distinct   bool
	distinctOn []ast.Expr
	// combined is set if the input is a set operation, whose ORDER BY can only name results.
	combined bool
	// untyped, if not nil, takes the results that are bare literals or parameters, as in relation.
	untyped map[int]operand
	// sizeBefore is what binder.size was when the query began.
	sizeBefore int
}

// A target is an expression that a SELECT computes for each row or group.
type target struct {
	operand
	name     string
	mentions []mention
}

func (b *binder) newSelection(input logical.Node, s *scope) *selection {
	return &selection{clause: clause{binder: b, scope: s, grouping: &grouping{}}, input: input}
}

func (s *selection) show(t target) {
	s.targets = append(s.targets, t)
	s.visible++
}

func (c *clause) target(e ast.Expr) (target, error) {
	mark := c.grouping.mark()
	o, err := c.expr(e)
	t := target{operand: o, name: c.resultName(o)}
	if c.grouping != nil {
		t.mentions = c.grouping.mentions[mark:]
	}
	return t, err
}

// selectBody binds FROM, the select list, WHERE and HAVING.
func (b *binder) selectBody(body *ast.Select, outer *scope) (*selection, error) {
	input, from, err := b.from(body.From, outer)
	if err != nil {
		return nil, err
	}
	s := b.newSelection(input, from)
	s.groupBy, s.windows = body.GroupBy, body.Windows
	s.distinct, s.distinctOn = body.Distinct && len(body.DistinctOn) == 0, body.DistinctOn
	for _, item := range body.Items {
		if err := cmp.Or(s.selectItem(item), checkWidth(s.visible)); err != nil {
			return nil, err
		}
	}
	if s.input, err = b.filter(input, body.Where, from); err != nil || body.Having == nil {
		return s, err
	}
	having, err := s.named("HAVING").target(body.Having)
	if err != nil {
		return nil, err
	}
	s.having = &having
	having.Expr, err = b.argumentOf("HAVING", having.operand, boolType)
	return s, err
}

func (s *selection) selectItem(item ast.SelectItem) error {
	expanded, isStar, err := s.expand(item.Expr)
	if !isStar {
		t, err := s.target(item.Expr)
		t.name = cmp.Or(item.Alias.Name, t.name)
		s.show(t)
		return err
	}
	if item.Alias.Name != "" {
		return refuse("an alias for *", item.Alias.Pos)
	}
	for _, t := range expanded {
		s.show(t)
	}
	return err
}

// finish binds the remaining clauses and builds the plan.
func (s *selection) finish(q *ast.Query, wanted []types.Type) (relation, error) {
	order, err := s.orderBy(q.OrderBy)
	if err != nil {
		return relation{}, err
	}
	sets, err := s.groupingSets(s.groupBy)
	if err != nil {
		return relation{}, err
	}
	unique, err := s.distinctKeys(order)
	if err != nil {
		return relation{}, err
	}
	limit, err := s.limit(q, s.scope)
	if err != nil {
		return relation{}, err
	}
	windows, err := s.bindWindows()
	if err := cmp.Or(err, s.typeResults(wanted)); err != nil {
		return relation{}, err
	}
	// What only GROUP BY has is computed below the Aggregate, and not again.
	computed := s.visible
	for _, key := range slices.Concat(order, unique) {
		computed = max(computed, key.target+1)
	}
	if len(s.groupBy) > 0 || len(s.grouping.calls) > 0 || len(s.grouping.groupings) > 0 || s.having != nil {
		if err := s.group(sets, computed, windows); err != nil {
			return relation{}, err
		}
	}
	s.addOvers()
	return s.build(s.targets[:computed], order, unique, limit), nil
}

func (s *selection) typeResults(wanted []types.Type) (err error) {
	for i := range s.visible {
		t, fallback := &s.targets[i], textType
		switch {
		case s.distinct || t.Type.Kind != types.Unknown:
		case s.untyped != nil:
			s.untyped[i], t.Expr = t.operand, scalar.Null(textType)
		case i < len(wanted):
			fallback = wanted[i].Base()
		}
		if t.operand, err = s.typed(t.operand, fallback); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) build(targets []target, order, unique []orderKey, limit *logical.Limit) relation {
	var sources []ast.Expr
	for _, t := range targets {
		s.input, sources = s.provide(s.input, t.Expr), append(sources, t.source)
	}
	results := s.project(s.input)
	for _, t := range targets {
		results.add(t.name, t.Expr)
	}
	node := results.node()
	if s.distinct {
		node = &logical.Aggregate{Input: node, Keys: results.Output}
	}
	if len(unique) > 0 {
		node = s.firstOfEach(node, unique, order)
	}
	keys := sortedBy(order, results.Output)
	if len(order) > 0 {
		node = &logical.Sort{Input: node, Keys: keys, Pos: start(order[0].Expr)}
	}
	if limit != nil {
		limit.Input = node
		node = limit
	}
	return relation{
		node: s.project(node).pass(results.Output[:s.visible]).node(), sources: sources[:s.visible], untyped: s.untyped,
		withKeys: node, order: keys,
	}
}

func sortedBy(order []orderKey, targets []logical.Column) []logical.SortKey {
	var keys []logical.SortKey
	for _, key := range order {
		keys = append(keys, logical.SortKey{Column: targets[key.target].ID, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return keys
}

// firstOfEach is DISTINCT ON. The columns of input are the targets.
func (b *binder) firstOfEach(input logical.Node, unique, order []orderKey) logical.Node {
	targets, number := input.Columns(), b.newColumn("row_number()", bigintType)
	within := slices.DeleteFunc(slices.Clone(order), func(key orderKey) bool { return hasTarget(unique, key.target) })
	numbered := &logical.Over{
		Input: input, Order: sortedBy(within, targets), Results: []logical.Column{number}, Pos: start(unique[0].Expr),
		Calls: []logical.OverCall{{Aggregate: scalar.Aggregate{Func: "row_number", Type: bigintType}, Frame: defaultFrame}},
	}
	for _, key := range unique {
		numbered.Partition = append(numbered.Partition, targets[key.target].ID)
	}
	return b.keep(numbered, boolean("=", number.Ref(), bigint(1)))
}
