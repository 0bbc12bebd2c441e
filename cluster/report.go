package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// figuresWait is how long a report waits for a TaskManager, or for storage, before it goes without.
const figuresWait = time.Second

// Report returns the figures of the named query, and its diagnosis. It asks each of the query's TaskManagers once,
// and waits for no subtask and no checkpoint. Its errors are those of Query.
func (c *Cluster) Report(ctx context.Context, name string) (*report.Job, error) {
	q, err := c.Query(name)
	if err != nil {
		return nil, err
	}
	measurement := c.dispatcher.Measure(q.job)
	status := report.Status{
		Name: q.Name, Graph: q.Graph, State: string(q.State), Error: q.Error, Restarts: q.Restarts,
		Since: measurement.Since, Live: measurement.Live, Restored: measurement.Restored,
		RowsRead: q.RowsRead, RowsWritten: q.RowsWritten, RejectedRows: q.RejectedRows, Stalled: c.stalledUpstream(q),
	}
	for _, failure := range q.Failures() {
		status.Failures = append(status.Failures, report.Failure(failure))
	}

	ctx, cancel := context.WithTimeout(ctx, figuresWait)
	defer cancel()
	var subtasks []report.Subtask
	for _, reading := range measurement.Readings {
		all, answered := reading.Await(ctx)
		if !answered {
			status.Silent = append(status.Silent, reading.TaskManager)
		}
		for _, figures := range all {
			subtasks = append(subtasks, report.Subtask{Subtask: figures, TaskManager: reading.TaskManager})
			if last := figures.Rejection; last.Reason != "" && (status.Rejection == nil || last.At.After(status.Rejection.At)) {
				status.Rejection = &last
			}
		}
	}
	if status.Rejection == nil && q.RejectedRows > 0 {
		status.Rejection = c.firstRejection(ctx, q.Rejected)
	}
	status.At = time.Now()
	return report.New(status, subtasks), nil
}

func (c *Cluster) stalledUpstream(q Query) (stalled []report.Upstream) {
	for _, job := range c.dispatcher.Jobs() {
		read := slices.IndexFunc(q.Inputs, func(t *catalog.Table) bool { return t != nil && t.ID == job.Output })
		if read >= 0 && (job.Trouble() != nil || State(job.Phase) == Paused) {
			stalled = append(stalled, report.Upstream{Name: job.Name, State: string(job.Phase), Table: q.Inputs[read].Name})
		}
	}
	return stalled
}

// firstRejection returns nil if none can be read, since a report is wanted most when storage is in trouble.
func (c *Cluster) firstRejection(ctx context.Context, rejected *catalog.Table) *gauge.Rejection {
	view := c.View()
	defer view.Release()
	scan := table.Scan{Table: rejected}
	for _, name := range []string{"source", "split", "reason", "detail", "raw", "rejected_at"} {
		scan.Columns = append(scan.Columns, rejected.ColumnIndex(name))
	}
	rows, err := view.Scan(ctx, scan)
	if err != nil {
		return nil
	}
	defer rows.Close()
	b, err := rows.Next(ctx)
	if err != nil || b.Len == 0 {
		return nil
	}
	text := func(column int) string { return b.Cols[column].Value(0).Text }
	return new(gauge.Rejection{
		Source: text(0), Split: text(1), Reason: text(2), Detail: text(3), Raw: text(4), At: time.UnixMicro(b.Cols[5].Ints[0]),
	}.Abridged())
}
