package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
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
		case !slices.ContainsFunc(keys, func(key orderKey) bool { return key.target == i }):
			keys = append(keys, orderKey{item, i})
		}
	}
	return keys, nil
}

// groupKeys returns the targets that the items of a GROUP BY stand for.
func (s *selection) groupKeys(items []ast.Expr) ([]int, error) {
	var keys []int
	for _, item := range items {
		more, err := s.groupKey(item)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

func (s *selection) groupKey(item ast.Expr) ([]int, error) {
	if row, ok := item.(*ast.Row); ok {
		if len(row.Fields) == 0 {
			return nil, refuse("an empty grouping set", row.Pos)
		}
		return s.groupKeys(row.Fields)
	}
	// Unlike ORDER BY, GROUP BY prefers a column of the input to a result of the same name.
	i, err := s.keyTarget("GROUP BY", item, len(columnsNamed(s.scope.items, bareName(item))) == 0)
	if err != nil {
		return nil, err
	}
	for _, m := range s.targets[i].mentions {
		if s.grouping.isResult(m.expr) {
			return nil, misplacedAggregate("GROUP BY", m.pos)
		}
	}
	return []int{i}, nil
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
	if i := slices.IndexFunc(s.targets, func(other target) bool { return other.Equal(t.Expr) }); i >= 0 {
		return i, nil
	}
	s.targets = append(s.targets, t)
	return len(s.targets) - 1, checkWidth(len(s.targets))
}
