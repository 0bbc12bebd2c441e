package explain

import (
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

func joinTitle(*jobgraph.Join) string { return "Join" }

func describeJoin(operator) description { return description{} }
