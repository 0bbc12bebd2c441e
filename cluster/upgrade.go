package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/planner"
)

// Upgraded is the commit in which a new version of a query took over, and a notice that says how.
type Upgraded = dispatcher.Upgraded

// ReplaceQuery puts spec, whose sources it completes, in the place of the query of that name. It returns once the new
// version has taken over, which may be after reading all of its sources. If anything fails, the old one goes on.
func (c *Cluster) ReplaceQuery(ctx context.Context, spec QuerySpec, choice planner.Upgrade) (Upgraded, error) {
	return c.dispatcher.Replace(ctx, dispatcher.Submission(spec), choice)
}

// ExplainReplaceQuery says in sentences what ReplaceQuery would do, or why it would refuse.
func (c *Cluster) ExplainReplaceQuery(ctx context.Context, spec QuerySpec, choice planner.Upgrade) ([]string, error) {
	return c.dispatcher.ExplainReplace(ctx, dispatcher.Submission(spec), choice)
}
