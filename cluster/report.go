package cluster

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/cluster/report"
)

// Report returns the figures of the named query, and its diagnosis.
func (c *Cluster) Report(_ context.Context, name string) (*report.Job, error) {
	q, err := c.Query(name)
	if err != nil {
		return nil, err
	}
	return report.New(report.Status{
		Name: q.Name, Graph: q.Graph, At: time.Now(), State: string(q.State), Error: q.Error, Restarts: q.Restarts,
		RowsRead: q.RowsRead, RowsWritten: q.RowsWritten, RejectedRows: q.RejectedRows,
	}, nil), nil
}
