package physical

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// Build adds the operators of a whole plan.
func (b *Builder) Build(plan logical.Node) (Stream, error) {
	b.lowered, b.sources = map[logical.Node]Stream{}, map[catalog.TableID]*jobgraph.Source{}
	b.gatherScans(plan, map[logical.Node]bool{})
	return b.Lower(plan)
}

// Lower adds the operators that compute a part of the plan.
func (b *Builder) Lower(n logical.Node) (Stream, error) {
	switch n := n.(type) {
	case *logical.Scan:
		return b.scan(n, nil), nil
	case *logical.Shared:
		return b.shared(n)
	case *logical.Values:
		return b.add(jobgraph.Operator{Values: &jobgraph.Values{Rows: n.Rows}}, Stream{Columns: n.Output, AppendOnly: true}), nil
	case *logical.Filter:
		return b.calc(n, n.Columns(), nil)
	case *logical.Project:
		return b.calc(n.Input, n.Output, n.Exprs)
	case *logical.Window:
		return b.window(n)
	case *logical.Aggregate:
		return b.aggregate(n)
	case *logical.Sort:
		return b.sort(n, nil)
	case *logical.Limit:
		return b.limit(n)
	case *logical.Union:
		return b.union(n)
	case *logical.Generate:
		return b.generate(n)
	case *logical.Join:
		return b.join(n, nil)
	case *rankedJoin:
		return b.join(n.Join, n)
	case *logical.TopN:
		return b.topN(n)
	case *logical.Over:
		return b.over(n)
	default:
		return Stream{}, fmt.Errorf("the planner has no operator for %T", n)
	}
}
