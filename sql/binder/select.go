package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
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

	having   *target
	groupBy  []ast.Expr
	distinct bool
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

func (s *selection) target(e ast.Expr) (target, error) {
	mark := s.grouping.mark()
	o, err := s.expr(e)
	return target{operand: o, name: resultName(o), mentions: s.grouping.mentions[mark:]}, err
}

// selectBody binds FROM, the select list, WHERE and HAVING.
func (b *binder) selectBody(body *ast.Select, outer *scope) (*selection, error) {
	input, from, err := b.from(body.From, outer)
	switch {
	case err != nil:
		return nil, err
	case len(body.DistinctOn) > 0:
		return nil, refuse("DISTINCT ON", start(body.DistinctOn[0]))
	case len(body.Windows) > 0:
		return nil, refuse("a WINDOW clause", body.Windows[0].Name.Pos)
	}
	s := b.newSelection(input, from)
	s.groupBy, s.distinct = body.GroupBy, body.Distinct
	for _, item := range body.Items {
		if err := cmp.Or(s.selectItem(item), checkWidth(s.visible)); err != nil {
			return nil, err
		}
	}
	if s.input, err = b.filter(input, body.Where, from); err != nil || body.Having == nil {
		return s, err
	}
	having, err := s.target(body.Having)
	if err != nil {
		return nil, err
	}
	s.having = &having
	having.Expr, err = b.argumentOf("HAVING", having.operand, boolType)
	return s, err
}

func (s *selection) selectItem(item ast.SelectItem) error {
	star, ok := item.Expr.(*ast.Star)
	if !ok {
		t, err := s.target(item.Expr)
		t.name = cmp.Or(item.Alias.Name, t.name)
		s.show(t)
		return err
	}
	if item.Alias.Name != "" {
		return refuse("an alias for *", item.Alias.Pos)
	}
	columns, err := s.scope.star(star)
	for _, column := range columns {
		s.show(target{operand: operand{column.Ref(), star}, name: column.Name})
	}
	return cmp.Or(err, s.spend(len(columns), star.Pos))
}

// finish binds the remaining clauses and builds the plan.
func (s *selection) finish(q *ast.Query, wanted []types.Type) (relation, error) {
	order, err := s.orderBy(q.OrderBy)
	if err != nil {
		return relation{}, err
	}
	keys, err := s.groupKeys(s.groupBy)
	if err != nil {
		return relation{}, err
	}
	limit, err := s.limit(q, s.scope)
	if err != nil {
		return relation{}, err
	}
	if err := s.typeResults(wanted); err != nil {
		return relation{}, err
	}
	// What only GROUP BY has is computed below the Aggregate, and not again.
	computed := s.visible
	for _, key := range order {
		computed = max(computed, key.target+1)
	}
	if len(keys) > 0 || len(s.grouping.calls) > 0 || s.having != nil {
		if err := s.group(keys, computed); err != nil {
			return relation{}, err
		}
	}
	return s.build(s.targets[:computed], order, limit), nil
}

func (s *selection) typeResults(wanted []types.Type) (err error) {
	for i := range s.visible {
		fallback := textType
		if i < len(wanted) && !s.distinct {
			fallback = types.Of(wanted[i].Kind)
		}
		if s.targets[i].operand, err = s.typed(s.targets[i].operand, fallback); err != nil {
			return err
		}
	}
	return nil
}

// group puts the Aggregate and HAVING on top of the input, and makes the first n targets read them.
func (s *selection) group(keys []int, n int) error {
	r := regrouper{scope: s.scope, keys: s.project(s.guardArguments(s.input, s.grouping.calls))}
	for _, key := range keys {
		if _, ok := r.key(s.targets[key].Expr); !ok {
			r.keys.share(s.targets[key].Expr)
		}
	}
	for i := range n {
		if err := r.rewrite(&s.targets[i]); err != nil {
			return err
		}
	}
	if s.having != nil {
		if err := r.rewrite(s.having); err != nil {
			return err
		}
	}
	s.input = aggregate(r.keys, s.grouping.calls)
	if s.having != nil {
		s.input = &logical.Filter{Input: s.input, Condition: s.having.Expr}
	}
	return nil
}

func (s *selection) build(targets []target, order []orderKey, limit *logical.Limit) relation {
	results := s.project(s.input)
	var sources []ast.Expr
	for _, t := range targets {
		results.add(t.name, t.Expr)
		sources = append(sources, t.source)
	}
	node := results.node()
	if s.distinct {
		node = &logical.Aggregate{Input: node, Keys: results.Output}
	}
	if len(order) > 0 {
		sorted := &logical.Sort{Input: node, Pos: start(order[0].Expr)}
		for _, key := range order {
			sorted.Keys = append(sorted.Keys,
				logical.SortKey{Column: results.Output[key.target].ID, Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
		node = sorted
	}
	if limit != nil {
		limit.Input = node
		node = limit
	}
	return relation{node: s.project(node).pass(results.Output[:s.visible]).node(), sources: sources[:s.visible]}
}
