package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// share returns a node that can stand for n in several places, and gives the same rows in all of them.
// Filters do not sink into a shared plan, so what is as cheap and as sure to compute again is not shared.
func share(n logical.Node) logical.Node {
	costly := anyNode(n, func(n logical.Node) bool {
		switch n := n.(type) {
		case *logical.Scan:
			// These have no snapshot, so a second reading may find other rows.
			return n.Table.Kind == catalog.External || n.Table.Kind == catalog.Virtual
		case *logical.Shared, *logical.Values, *logical.Filter, *logical.Project:
			return slices.ContainsFunc(exprsOf(n).Args, unsure)
		default:
			return true
		}
	})
	if !costly {
		return n
	}
	return &logical.Shared{Plan: n, Output: n.Columns()}
}

// A survey is what one walk over a plan finds out. The binder gives one node to several readers for grouping sets.
type survey struct {
	readers map[logical.Node]int
	// lastID is the greatest id of any column.
	lastID int
	// branches reports that some node has several inputs.
	branches bool
}

func (s *survey) visit(n logical.Node) {
	if s.readers[n]++; s.readers[n] > 1 {
		return
	}
	s.branches = s.branches || len(n.Inputs()) > 1
	for _, c := range n.Columns() {
		s.lastID = max(s.lastID, c.ID)
	}
	for _, input := range n.Inputs() {
		s.visit(input)
	}
}

// maxNodes bounds a plan once the parts that cannot be shared are written out. Each level of such parts may double it.
const maxNodes = 5000

// shareRepeated shares each part of a plan that has several readers, so that rules do not make copies of it.
func (d *decorrelator) shareRepeated(plan logical.Node, readers map[logical.Node]int) logical.Node {
	done := map[logical.Node]logical.Node{}
	var visit func(logical.Node) logical.Node
	visit = func(n logical.Node) logical.Node {
		if done[n] != nil {
			return done[n]
		}
		result, size := mapInputs(n, visit), 0
		if anyNode(result, func(logical.Node) bool { size++; return size > maxNodes }) {
			d.fail(sql.Errorf(sql.ProgramLimitExceeded, "the query needs more than %d relational operators", maxNodes))
			result = &logical.Values{Output: n.Columns()}
		}
		if readers[n] > 1 && !correlated(result) {
			result = share(d.plan(findGuards(result)))
		}
		done[n] = result
		return result
	}
	return visit(plan)
}

// trimShared trims a plan, then each plan that it shares, for the columns that any of its readers needs.
func trimShared(root logical.Node, columns []logical.Column) logical.Node {
	needed, trimmed := map[logical.Node]columnSet{root: {}}, map[logical.Node]logical.Node{}
	for _, plan := range slices.Backward(sharedFirst(root, map[logical.Node]bool{})) {
		if needed[plan] == nil {
			continue
		}
		if plan != root {
			columns, _ = keep(plan.Columns(), plan.Columns(), needed[plan])
		}
		trimmed[plan] = trim(plan, columns)
		for _, reader := range readersIn(trimmed[plan]) {
			needed[reader.Plan] = needed[reader.Plan].with(idsOf(reader.Output)...)
		}
	}
	return mapPlans(root, func(plan logical.Node) logical.Node { return trimmed[plan] })
}

// mapPlans replaces a plan, and then once each plan that the result shares.
func mapPlans(root logical.Node, replace func(logical.Node) logical.Node) logical.Node {
	linked := map[logical.Node]logical.Node{}
	var link func(logical.Node) logical.Node
	link = func(n logical.Node) logical.Node {
		reader, ok := n.(*logical.Shared)
		if !ok {
			return mapInputs(n, link)
		}
		if linked[reader.Plan] == nil {
			linked[reader.Plan] = link(replace(reader.Plan))
		}
		return &logical.Shared{Plan: linked[reader.Plan], Output: reader.Output}
	}
	return link(replace(root))
}

// sharedFirst lists a plan after all the plans that it shares.
func sharedFirst(plan logical.Node, seen map[logical.Node]bool) (plans []logical.Node) {
	seen[plan] = true
	for _, reader := range readersIn(plan) {
		if !seen[reader.Plan] {
			plans = append(plans, sharedFirst(reader.Plan, seen)...)
		}
	}
	return append(plans, plan)
}

func readersIn(n logical.Node) []*logical.Shared {
	if reader, ok := n.(*logical.Shared); ok {
		return []*logical.Shared{reader}
	}
	return slices.Concat(mapped(n.Inputs(), readersIn)...)
}
