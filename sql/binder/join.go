package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxJoinedTables keeps planning quick, as its time grows with the cube of a chain of joins.
const maxJoinedTables = 100

var joinKinds = map[ast.JoinKind]logical.JoinKind{
	ast.CrossJoin: logical.InnerJoin, ast.InnerJoin: logical.InnerJoin,
	ast.LeftJoin: logical.LeftJoin, ast.RightJoin: logical.RightJoin, ast.FullJoin: logical.FullJoin,
}

var alwaysTrue = scalar.Const(boolType, types.Value{Bool: true})

// newJoin joins every row of left with every row of right, which is the plan of e.
func (b *binder) newJoin(kind logical.JoinKind, left, right logical.Node, e ast.TableExpr, leftScope *scope, pos int) (*logical.Join, error) {
	if tables := slices.DeleteFunc(allItems(leftScope.items), func(item *fromItem) bool { return item.members != nil }); len(tables) >= maxJoinedTables {
		return nil, sql.Errorf(sql.StatementTooComplex, "a FROM clause can join at most %d tables", maxJoinedTables).At(pos)
	}
	join := &logical.Join{Left: left, Right: right, Kind: kind, Condition: alwaysTrue, Pos: pos}
	join.Lateral = hasAny(left, freeColumns(right))
	if table, ok := e.(*ast.TableName); ok && table.AsOf != nil {
		if err := b.asOf(join, table, leftScope); err != nil {
			return nil, err
		}
	}
	return join, b.spend(queryCost+len(join.Columns()), pos)
}

// listed joins an entry of a FROM list with those before it.
func (b *binder) listed(left, right logical.Node, e ast.TableExpr, earlier *scope) (logical.Node, error) {
	return b.newJoin(logical.InnerJoin, left, right, e, earlier.lateral(), e.Position())
}

func (b *binder) join(e *ast.Join, earlier *scope) (logical.Node, *fromItem, error) {
	left, leftItem, err := b.tableExpr(e.Left, earlier)
	if err != nil {
		return nil, nil, err
	}
	withLeft := earlier.beside(leftItem)
	if e.Kind == ast.RightJoin || e.Kind == ast.FullJoin {
		withLeft.barred = append(slices.Clone(withLeft.barred), leftItem)
	}
	right, rightItem, err := b.joinable(e.Right, withLeft, true)
	if err != nil {
		return nil, nil, err
	}
	if err := checkDistinctNames([]*fromItem{leftItem}, rightItem, e.Right.Position()); err != nil {
		return nil, nil, err
	}
	join, err := b.newJoin(joinKinds[e.Kind], left, right, e.Right, earlier.with(leftItem), e.Pos)
	if err != nil {
		return nil, nil, err
	}
	item := &fromItem{members: []*fromItem{leftItem, rightItem}, columns: slices.Concat(leftItem.columns, rightItem.columns)}
	leftItem.pad(e.Kind == ast.RightJoin || e.Kind == ast.FullJoin)
	rightItem.pad(e.Kind == ast.LeftJoin || e.Kind == ast.FullJoin)
	if e.On == nil {
		node, err := b.joinUsing(join, item, e)
		return node, item, err
	}
	condition, err := b.in("JOIN conditions", earlier.with(leftItem, rightItem)).condition("JOIN/ON", e.On)
	if err != nil {
		return nil, nil, err
	}
	node, err := b.joinOn(join, condition)
	return node, item, err
}

func (item *fromItem) pad(padded bool) {
	if padded {
		for _, part := range allItems([]*fromItem{item}) {
			part.padded = true
		}
	}
}

// joinOn gives a join its condition, and finds a place for each subquery in that.
func (b *binder) joinOn(join *logical.Join, condition scalar.Expr) (logical.Node, error) {
	if len(b.awaited(condition)) == 0 {
		join.Condition = condition
		return join, nil
	}
	if join.Kind != logical.InnerJoin {
		join.Condition = condition
		for _, sub := range b.awaited(condition) {
			if err := b.placeInOuterJoin(join, sub); err != nil {
				return nil, err
			}
		}
		return join, nil
	}
	var plain, rest []scalar.Expr
	for _, conjunct := range condition.Conjuncts() {
		if len(b.awaited(conjunct)) == 0 {
			plain = append(plain, conjunct)
		} else {
			rest = append(rest, conjunct)
		}
	}
	if len(plain) > 0 {
		join.Condition = scalar.And(plain...)
	}
	return b.keep(join, scalar.And(rest...)), nil
}

// placeInOuterJoin computes a subquery on the side that it reads. One that reads both sides goes on the side
// that is padded with NULLs, which then depends on the other.
func (b *binder) placeInOuterJoin(join *logical.Join, sub *deferred) error {
	result := sub.results[0].Ref()
	reads := b.reads(result)
	readsLeft := hasAny(join.Left, reads)
	switch {
	case !hasAny(join.Right, reads):
		join.Left = b.provide(join.Left, result)
		return nil
	case join.AsOf != 0:
		return refuse("a subquery that reads the versioned table in the ON of a temporal LEFT JOIN", sub.pos).
			WithHint("Test it in the select list or in WHERE.")
	case readsLeft && join.Kind == logical.FullJoin:
		return refuse("a subquery that reads both sides in the ON of a FULL JOIN", sub.pos).
			WithHint("Write a LEFT JOIN, and add the unmatched rows of the right side with UNION ALL.")
	case readsLeft && join.Kind == logical.RightJoin:
		join.Left, join.Right, join.Kind = join.Right, join.Left, logical.LeftJoin
	}
	join.Right, join.Lateral = b.provide(join.Right, result), join.Lateral || readsLeft
	return nil
}

// joinUsing equates the columns of USING or NATURAL, and has the join's item offer each pair as one, ahead of the rest.
func (b *binder) joinUsing(join *logical.Join, item *fromItem, e *ast.Join) (logical.Node, error) {
	left, right := item.members[0].columns, item.members[1].columns
	var (
		tests  []scalar.Expr
		merged []logical.Column
	)
	output := b.project(join).pass(join.Columns())
	for _, name := range commonNames(e, item) {
		if slices.ContainsFunc(merged, named(name.Name)) {
			return nil, sql.Errorf(sql.DuplicateColumn, "column name %q appears more than once in USING clause", name.Name).At(name.Pos)
		}
		l, leftErr := usingColumn(left, name, "left")
		r, rightErr := usingColumn(right, name, "right")
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		test, value, err := b.mergePair(join.Kind, l, r, name)
		if err != nil {
			return nil, err
		}
		column := output.share(value)
		column.Name = name.Name
		tests, merged = append(tests, test), append(merged, column)
	}
	if len(tests) == 0 {
		return join, nil
	}
	join.Condition = scalar.And(tests...)
	item.columns = slices.Concat(merged, slices.DeleteFunc(item.columns, func(c logical.Column) bool {
		return slices.ContainsFunc(merged, named(c.Name))
	}))
	return output.node(), nil
}

func named(name string) func(logical.Column) bool {
	return func(c logical.Column) bool { return c.Name == name }
}

func commonNames(e *ast.Join, item *fromItem) []ast.Ident {
	if !e.Natural {
		return e.Using
	}
	var names []ast.Ident
	for _, column := range item.members[0].columns {
		if slices.ContainsFunc(item.members[1].columns, named(column.Name)) {
			names = append(names, ast.Ident{Pos: e.Pos, Name: column.Name})
		}
	}
	return names
}

func usingColumn(columns []logical.Column, name ast.Ident, side string) (operand, error) {
	i := slices.IndexFunc(columns, named(name.Name))
	switch {
	case i < 0:
		return operand{}, sql.Errorf(sql.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name.Name, side).At(name.Pos)
	case slices.ContainsFunc(columns[i+1:], named(name.Name)):
		return operand{}, sql.Errorf(sql.AmbiguousColumn, "common column name %q appears more than once in %s table", name.Name, side).At(name.Pos)
	}
	return operand{columns[i].Ref(), &ast.ColumnRef{Pos: name.Pos, Parts: []string{name.Name}}}, nil
}

// mergePair returns the test that two columns of one name are equal, and the value that stands for both.
func (b *binder) mergePair(kind logical.JoinKind, left, right operand, name ast.Ident) (test, value scalar.Expr, err error) {
	both, common, err := b.unify("JOIN/USING", []operand{left, right})
	if err != nil {
		return test, value, err
	}
	switch {
	case kind == logical.FullJoin:
		value = scalar.Expr{Op: scalar.OpCoalesce, Type: common, Args: both}
	case kind == logical.RightJoin, kind == logical.InnerJoin && both[0].Op != scalar.OpColumn && both[1].Op == scalar.OpColumn:
		value = both[1]
	default:
		value = both[0]
	}
	test, err = b.in("JOIN conditions", nil).call("=", name.Pos, left, right)
	return test, value, err
}

// asOf makes a join temporal: each left row meets the version of the table that held at a time that the row gives.
func (b *binder) asOf(join *logical.Join, table *ast.TableName, left *scope) error {
	if join.Kind != logical.InnerJoin && join.Kind != logical.LeftJoin {
		return misplacedAsOf(table)
	}
	if !readsOneTable(join.Right) {
		return refuse("FOR SYSTEM_TIME AS OF on a view or a WITH query that does more than compute columns of one table", table.Pos).
			WithHint("Make it a streaming query, and join with its sink table. " +
				"For versions by event time, write it INTO a table with a PRIMARY KEY and a WATERMARK.")
	}
	moment, err := b.in("FOR SYSTEM_TIME AS OF", left).expr(table.AsOf)
	if err != nil {
		return err
	}
	if moment, err = b.typed(moment, types.Of(types.Timestamptz)); err != nil {
		return err
	}
	if kind := moment.Type.Kind; kind != types.Timestamp && kind != types.Timestamptz {
		return sql.Errorf(sql.DatatypeMismatch, "argument of FOR SYSTEM_TIME AS OF must be type timestamp or timestamptz, not type %s", kind).
			At(moment.start())
	}
	timed := b.extend(join.Left, moment.Expr)
	join.AsOf = timed.share(moment.Expr).ID
	join.Left = timed.node()
	return nil
}

func readsOneTable(node logical.Node) bool {
	if project, ok := node.(*logical.Project); ok {
		return readsOneTable(project.Input)
	}
	_, ok := node.(*logical.Scan)
	return ok
}

func misplacedAsOf(table *ast.TableName) error {
	return refuse("FOR SYSTEM_TIME AS OF anywhere but on the right of an inner or left join", start(table.AsOf)).
		WithHint("Write FROM events e JOIN %s FOR SYSTEM_TIME AS OF e.time ON ….", table.Name.Name)
}
