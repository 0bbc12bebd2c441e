package binder

import (
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// An orderKey sorts by one of a selection's targets.
type orderKey struct {
	ast.OrderItem
	target int
}

func (s *selection) orderBy(items []ast.OrderItem) ([]orderKey, error) {
	var keys []orderKey
	for _, item := range items {
		i, err := s.keyTarget("ORDER BY", item.Expr, true)
		switch {
		case err != nil:
			return nil, err
		case s.distinct && i >= s.visible:
			return nil, sql.Errorf(sql.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list").At(start(item.Expr))
		case s.combined && i >= s.visible:
			return nil, sql.Errorf(sql.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").At(start(item.Expr)).
				WithDetail("Only result column names can be used, not expressions or functions.").
				WithHint("Add the expression to every SELECT, or move the UNION into a FROM clause.")
		case !hasTarget(keys, i):
			keys = append(keys, orderKey{item, i})
		}
	}
	return keys, nil
}

func hasTarget(keys []orderKey, target int) bool {
	return slices.ContainsFunc(keys, func(key orderKey) bool { return key.target == target })
}

// distinctKeys binds DISTINCT ON, whose expressions must come before any others in ORDER BY.
func (s *selection) distinctKeys(order []orderKey) ([]orderKey, error) {
	var keys []orderKey
	for _, e := range s.distinctOn {
		i, err := s.keyTarget("DISTINCT ON", e, true)
		if err != nil {
			return nil, err
		}
		if !hasTarget(keys, i) {
			keys = append(keys, orderKey{ast.OrderItem{Expr: e}, i})
		}
	}
	generated := func(key orderKey) bool { return s.grouping.generates(s.targets[key.target].Expr) }
	if len(keys) > 0 && s.grouping.generator != nil && !slices.ContainsFunc(slices.Concat(keys, order), generated) {
		return nil, refuse("DISTINCT ON with a set-returning function that it does not sort by", s.grouping.generator.Pos).WithHint(moveGenerator)
	}
	other := slices.IndexFunc(order, func(key orderKey) bool { return !hasTarget(keys, key.target) })
	for _, key := range keys {
		if other >= 0 && !hasTarget(order[:other], key.target) {
			return nil, sql.Errorf(sql.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions").At(start(key.Expr))
		}
	}
	return keys, nil
}

// groupKey returns the target that an expression in GROUP BY stands for.
func (s *selection) groupKey(e ast.Expr) (int, error) {
	// Unlike ORDER BY, GROUP BY prefers a column of the input to a result of the same name.
	i, err := s.keyTarget("GROUP BY", e, len(columnsNamed(s.scope.items, bareName(e))) == 0)
	if err != nil {
		return 0, err
	}
	for _, m := range s.targets[i].mentions {
		switch {
		case m.expr.Op != scalar.OpColumn:
		case s.grouping.isAggregate(m.expr.Column):
			return 0, misplacedAggregate("GROUP BY", m.pos)
		case s.grouping.isGrouping(m.expr.Column):
			return 0, misplacedGrouping("GROUP BY", m.pos)
		case s.grouping.isOver(m.expr.Column):
			return 0, misplacedOver("GROUP BY", m.pos)
		}
	}
	return i, nil
}

// bareName returns the name of a column that has no qualifier, or else nothing.
func bareName(e ast.Expr) string {
	if ref, ok := e.(*ast.ColumnRef); ok && len(ref.Parts) == 1 {
		return ref.Parts[0]
	}
	return ""
}

// keyTarget returns the target that an item of ORDER BY or GROUP BY stands for.
func (s *selection) keyTarget(clause string, e ast.Expr, byName bool) (int, error) {
	i, err := s.namedTarget(clause, e, byName)
	if err == nil && i < 0 {
		i, err = s.equalTarget(e)
	}
	if err != nil {
		return 0, err
	}
	s.targets[i].operand, err = s.typed(s.targets[i].operand, textType)
	return i, err
}

// namedTarget returns the result that e gives the position or the name of, or -1.
func (s *selection) namedTarget(clause string, e ast.Expr, byName bool) (int, error) {
	if _, constant := e.(*ast.Literal); constant {
		switch n, ok := integerLiteral(e); {
		case !ok:
			return 0, sql.Errorf(sql.SyntaxError, "non-integer constant in %s", clause).At(e.Position())
		case n < 1 || n > s.visible:
			return 0, sql.Errorf(sql.InvalidColumnReference, "%s position %d is not in select list", clause, n).At(e.Position())
		default:
			return n - 1, nil
		}
	}
	found, name := -1, bareName(e)
	for i, t := range s.targets[:s.visible] {
		switch {
		case !byName || t.name != name:
		case found < 0:
			found = i
		case !t.Equal(s.targets[found].Expr):
			return 0, sql.Errorf(sql.AmbiguousColumn, "%s %q is ambiguous", clause, name).At(e.Position())
		}
	}
	return found, nil
}

// equalTarget returns the target that computes e, adding a hidden one if there is none.
func (s *selection) equalTarget(e ast.Expr) (int, error) {
	t, err := s.target(e)
	if err != nil {
		return 0, err
	}
	same := func(other target) bool {
		// Each subquery has a column of its own, so only their syntax shows two to be the same.
		return other.Equal(t.Expr) || len(s.awaited(t.Expr)) > 0 && sameSyntax(reflect.ValueOf(other.source), reflect.ValueOf(e))
	}
	if i := slices.IndexFunc(s.targets, same); i >= 0 {
		return i, nil
	}
	s.targets = append(s.targets, t)
	return len(s.targets) - 1, checkWidth(len(s.targets))
}
