package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// jobID has the form of Flink's. Every job has its own table of rejected rows, and the store never reuses a table's id.
func jobID(q cluster.Query) string { return fmt.Sprintf("%032x", q.Rejected.ID) }

// findJob returns the job that the path names. The id comes first, so that a job of any name can be reached.
func (a *API) findJob(r *http.Request) (cluster.Query, error) {
	id, queries := r.PathValue("id"), a.engine.Cluster.Queries()
	i := slices.IndexFunc(queries, func(q cluster.Query) bool { return jobID(q) == id })
	if i < 0 {
		i = slices.IndexFunc(queries, func(q cluster.Query) bool { return q.Name == id })
	}
	if i < 0 {
		return cluster.Query{}, noSuchJob(id)
	}
	return queries[i], nil
}

func noSuchJob(id string) error {
	return statusError{http.StatusNotFound, sql.Errorf(sql.UndefinedTable, "no streaming query has the id or name %q", id)}
}

func (a *API) onJob(serve func(*http.Request, cluster.Query) (any, error)) route {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		q, err := a.findJob(r)
		if err != nil {
			return nil, err
		}
		return serve(r, q)
	}
}

// An observed job has its status, and the figures from a moment later.
type observed struct {
	cluster.Query
	figures *report.Job
}

func (a *API) observe(ctx context.Context, q cluster.Query) (observed, error) {
	figures, err := a.engine.Cluster.Report(ctx, q.Name)
	if err != nil && (sql.AsError(err).Code == sql.UndefinedTable || sql.AsError(err).Code == sql.WrongObjectType) {
		err = noSuchJob(q.Name)
	}
	return observed{q, figures}, err
}

// observeAll asks about every job at once, so that a silent TaskManager is waited for only once.
// It leaves out a job that is dropped meanwhile.
func (a *API) observeAll(ctx context.Context) ([]observed, error) {
	queries := a.engine.Cluster.Queries()
	jobs, errs := make([]observed, len(queries)), make([]error, len(queries))
	var asking sync.WaitGroup
	for i, q := range queries {
		asking.Go(func() { jobs[i], errs[i] = a.observe(ctx, q) })
	}
	asking.Wait()
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil || statusOf(err) == http.StatusNotFound })
	return slices.DeleteFunc(jobs, func(j observed) bool { return j.figures == nil }), errors.Join(errs...)
}

func (a *API) jobIDs(http.ResponseWriter, *http.Request) (any, error) {
	return object{"jobs": listOf(a.engine.Cluster.Queries(), func(_ int, q cluster.Query) object {
		return object{"id": jobID(q), "status": q.State}
	})}, nil
}

func (a *API) jobSummaries(_ http.ResponseWriter, r *http.Request) (any, error) {
	jobs, err := a.observeAll(r.Context())
	return object{"jobs": listOf(jobs, func(_ int, j observed) object { return j.summary() })}, err
}

func (j observed) summary() object {
	summary := object{"jid": jobID(j.Query), "name": j.Name, "state": j.State, "parallelism": j.Parallelism, "restarts": j.Restarts, "metrics": j.metrics()}
	if j.Error != nil {
		summary["error"] = j.Error
	}
	return summary
}

func (j observed) metrics() object {
	totals, live := j.figures.Totals(), j.figures.Live
	lag := func(unit gauge.Unit) *int64 {
		lag, is := totals.Lag[unit]
		return known(lag, live && is)
	}
	return object{
		"read-records": j.RowsRead, "write-records": j.RowsWritten, "rejected-records": j.RejectedRows,
		"read-rate": known(totals.ReadPerSecond, live), "write-rate": known(totals.WrittenPerSecond, live),
		"state-bytes": known(totals.StateBytes, live), "backpressure": known(totals.Backpressure, live),
		"source-lag": lag(gauge.Records), "source-lag-bytes": lag(gauge.Bytes),
		"watermark": watermarkMillis(j.Watermark), "watermark-lag": j.watermarkLagMillis(), "open-windows": j.OpenWindows,
	}
}

func (j observed) watermarkLagMillis() *int64 {
	watermark := watermarkMillis(j.Watermark)
	if watermark == nil {
		return nil
	}
	return new(j.figures.At.UnixMilli() - *watermark)
}

func (a *API) job(r *http.Request, q cluster.Query) (any, error) {
	j, err := a.observe(r.Context(), q)
	if err != nil {
		return nil, err
	}
	details := j.summary()
	maps.Copy(details, object{
		"maxParallelism": jobgraph.KeyGroups, "now": j.figures.At.UnixMilli(), "definition": q.Definition,
		"inputs": listOf(q.Inputs, func(_ int, t *catalog.Table) string { return t.Name }),
		"output": q.Output.Name, "subscribable": q.Output.Kind != catalog.External,
		"vertices": listOf(j.figures.Tasks, j.vertex), "plan": planOf(q, j.figures.Graph),
	})
	return details, nil
}

func (a *API) diagnosis(r *http.Request, q cluster.Query) (any, error) {
	j, err := a.observe(r.Context(), q)
	if err != nil {
		return nil, err
	}
	return object{"findings": listOf(j.figures.Findings, func(_ int, f report.Finding) object {
		return object{
			"kind": f.Kind, "problem": f.Problem, "message": f.Text, "remedy": f.Remedy, "operator": known(f.Operator, f.Operator != report.NoOperator),
		}
	})}, nil
}
