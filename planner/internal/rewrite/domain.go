package rewrite

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var errComputedLimit = sql.Unsupported("a computed or negative LIMIT or OFFSET in a correlated subquery").WithHint("Write it as a number.")

// A domain is the distinct values of the outer columns that a query reads. Joined to the query's leaves and carried
// up through every node, it computes the query for all of them at once. The method is Neumann and Kemper's,
// from "Unnesting Arbitrary Queries" (2015).
type domain struct {
	*decorrelator
	// outer has the columns, and distinct has each value of them once.
	outer, distinct logical.Node
	columns         []logical.Column
}

// A pushed is a query computed for a whole domain. It has the query's columns, and a copy of each of the domain's.
type pushed struct {
	plan   logical.Node
	domain []logical.Column
}

type pusher func(*domain, logical.Node) pushed

// newDomain takes the outer rows that pass the guard.
// It tells equal values apart by their text too, because a query can: 1.5 and 1.50 have different lengths.
func (d *decorrelator) newDomain(outer logical.Node, ids []int, guard scalar.Expr) *domain {
	columns, _ := keep(outer.Columns(), outer.Columns(), columnSet{}.with(ids...))
	spelled := passThrough(outer, outer.Columns())
	for _, c := range columns {
		if !c.Type.HasOneForm() {
			text := scalar.Expr{Op: scalar.OpCast, Type: types.Of(types.Text), Args: []scalar.Expr{c.Ref()}}
			columns = append(columns, d.compute(spelled, c.Name+"::text", text))
		}
	}
	outer = share(spelled)
	return &domain{d, outer, share(&logical.Aggregate{Input: filtered(outer, []scalar.Expr{guard}), Keys: columns}), columns}
}

func sameValues(a, b []logical.Column) []scalar.Expr {
	conditions := make([]scalar.Expr, len(a))
	for i := range a {
		conditions[i] = test(scalar.OpIsNotDistinct, a[i].Ref(), b[i].Ref())
	}
	return conditions
}

// values returns the domain under ids of its own.
func (m *domain) values() pushed {
	project := &logical.Project{Input: m.distinct}
	for _, c := range m.columns {
		m.compute(project, c.Name, c.Ref())
	}
	return pushed{project, project.Output}
}

// bind says where a pushed plan has each outer column.
func (m *domain) bind(p pushed) definitions {
	bound := definitions{}
	for i, c := range m.columns {
		bound[c.ID] = p.domain[i].Ref()
	}
	return bound
}

// over returns n reading a pushed form of its first input, and that input's domain in place of the outer columns.
func (m *domain) over(n logical.Node, below pushed) logical.Node {
	bound, inputs := m.bind(below), slices.Clone(n.Inputs())
	if inputs[left] = below.plan; len(inputs) > 1 {
		inputs[right] = rebind(inputs[right], bound.without(lent(n, right)))
	}
	return mapExprs(n, bound.without(inputColumns(n)).expand).WithInputs(inputs)
}

func (m *domain) push(n logical.Node) pushed {
	if !correlated(n) {
		values := m.values()
		if !isOneEmptyRow(n) {
			values.plan = pairing{outer: n, inner: values.plan, pos: m.pos}.join(logical.InnerJoin)
		}
		return values
	}
	switch n := n.(type) {
	case *logical.Values:
		return m.push(unionOf(n))
	case *logical.Union:
		return m.pushUnion(n)
	case *logical.Join:
		return m.pushJoin(n)
	case *logical.Aggregate:
		return m.pushAggregate(n)
	case *logical.Sort:
		return m.push(n.Input)
	case *logical.Limit:
		input, order := m.ordered(n.Input)
		below := m.push(input)
		return pushed{m.limitEach(n, below.plan, below.domain, order), below.domain}
	}
	below := m.push(n.Inputs()[0])
	switch n := m.over(n, below).(type) {
	case *logical.Filter, *logical.Generate, *logical.Subquery:
		return pushed{n, below.domain}
	case *logical.Project:
		project := widened(n, n.Input)
		return pushed{project, mapped(below.domain, func(c logical.Column) logical.Column { return m.compute(project, c.Name, c.Ref()) })}
	case *logical.Over:
		return pushed{partitioned(n, below.plan, below.domain), below.domain}
	case *logical.Window:
		window := *n
		if n.Kind == logical.Session {
			window.Partition = slices.Concat(n.Partition, idsOf(below.domain))
		}
		return pushed{&window, below.domain}
	default:
		m.fail(sql.Unsupported(fmt.Sprintf("%T in a correlated subquery", n)))
		return below
	}
}

func (m *domain) pushUnion(n *logical.Union) pushed {
	copies := m.values().domain
	return pushed{&logical.Union{
		Output: slices.Concat(n.Output, copies),
		Branches: mapped(n.Branches, func(branch logical.Node) logical.Node {
			below := m.push(branch)
			return passThrough(below.plan, slices.Concat(branch.Columns(), below.domain))
		}),
	}, copies}
}

// pushGroups passes an Aggregate. If that has no keys, it comes to have no row where its input has none.
func (m *domain) pushGroups(n logical.Node) pushed {
	aggregate := *n.(*logical.Aggregate)
	below := m.push(aggregate.Input)
	aggregate.Input, aggregate.Keys = below.plan, slices.Concat(aggregate.Keys, below.domain)
	return pushed{&aggregate, below.domain}
}

// pushAggregate gives an Aggregate with no keys its row for every value of the domain.
func (m *domain) pushAggregate(n *logical.Aggregate) pushed {
	if len(n.Keys) > 0 {
		return m.pushGroups(n)
	}
	total, results := m.evenOverNoRows(n)
	values, groups := m.values(), m.pushGroups(total)
	join := pairing{values.plan, groups.plan, sameValues(values.domain, groups.domain), m.pos}.join(logical.LeftJoin)
	return pushed{define(join, slices.Concat(n.Results, values.domain), results), values.domain}
}

// pushJoin gives the domain to each input that reads it, or whose unmatched rows are wanted.
func (m *domain) pushJoin(n *logical.Join) pushed {
	if n.Lateral || !keepsUnmatched(n.Kind, right) && !correlated(n.Right) {
		below := m.push(n.Left)
		return pushed{m.over(n, below), below.domain}
	}
	join, r := *n, m.push(n.Right)
	join.Right = r.plan
	if (n.Kind == logical.InnerJoin || n.Kind == logical.RightJoin) && !correlated(n.Left) {
		join.Condition = m.bind(r).without(inputColumns(n)).expand(n.Condition)
		return pushed{&join, r.domain}
	}
	l := m.push(n.Left)
	join.Left = l.plan
	join.Condition = allOf(append(sameValues(l.domain, r.domain), m.bind(l).without(inputColumns(n)).expand(n.Condition)))
	switch n.Kind {
	case logical.RightJoin:
		return pushed{&join, r.domain}
	case logical.FullJoin:
		project, either := passThrough(&join, n.Columns()), make([]logical.Column, len(l.domain))
		for i, c := range l.domain {
			either[i] = m.compute(project, c.Name, scalar.Expr{Op: scalar.OpCoalesce, Type: c.Type, Args: []scalar.Expr{c.Ref(), r.domain[i].Ref()}})
		}
		return pushed{project, either}
	default:
		return pushed{&join, l.domain}
	}
}
