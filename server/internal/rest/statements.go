package rest

import (
	"context"
	"net/http"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// resultBytes bounds the rows of one response, which is built in memory. Each value counts valueBytes besides its text.
	resultBytes = 32 << 20
	valueBytes  = 32
)

type sqlRequest struct {
	// SQL is any number of statements. They run in a session of their own, up to the first that fails.
	SQL string `json:"sql"`
}

type jobRequest struct {
	// Definition is the CREATE STREAMING QUERY of which JobGraph is the plan.
	Definition string          `json:"definition"`
	JobGraph   *jobgraph.Graph `json:"job_graph"`
	// TimeZone is the one in which the graph was planned. It is UTC if left out.
	TimeZone string `json:"time_zone,omitempty"`
}

// A Response has a result for each statement that succeeded, and the error of the one that did not.
type Response struct {
	Results []*Result  `json:"results,omitempty"`
	Error   *sql.Error `json:"error,omitempty"`
}

// A Result is the outcome of one statement.
type Result struct {
	Tag string `json:"tag"`
	// Columns is nil unless the statement returns rows. Each value is in PostgreSQL's text form, or nil for NULL.
	Columns []Column     `json:"columns,omitzero"`
	Rows    [][]*string  `json:"rows,omitzero"`
	Notices []*sql.Error `json:"notices,omitempty"`
}

// A Column is one column of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A collector is the pgwire.Result of one request.
type collector struct {
	Response
	current *Result
	bytes   int
	zone    func() types.Zone
}

func (c *collector) notice(notice *sql.Error) { c.current.Notices = append(c.current.Notices, notice) }

func (c *collector) Columns(columns []pgwire.Column) error {
	c.current.Columns, c.current.Rows = columnsOf(columns), [][]*string{}
	return nil
}

func columnsOf(columns []pgwire.Column) []Column {
	return listOf(columns, func(_ int, column pgwire.Column) Column { return Column{column.Name, column.Type.String()} })
}

func (c *collector) Rows(b *batch.Batch) error {
	for row := range b.Len {
		values := TextOf(b, row, c.zone())
		c.bytes += valueBytes * (1 + len(values))
		for _, value := range values {
			if value != nil {
				c.bytes += len(*value)
			}
		}
		if c.bytes > resultBytes {
			return sql.Errorf(sql.ProgramLimitExceeded, "the result is over %d MiB, which is too large for a response", resultBytes>>20).
				WithHint("Add a LIMIT, or use POST /sql/stream or a PostgreSQL client.")
		}
		c.current.Rows = append(c.current.Rows, values)
	}
	return nil
}

// TextOf returns a row as a Result holds it.
func TextOf(b *batch.Batch, row int, zone types.Zone) []*string {
	values := make([]*string, len(b.Cols))
	for i, column := range b.Cols {
		if !column.IsNull(row) {
			values[i] = new(string(column.AppendTextIn(zone, nil, row)))
		}
	}
	return values
}

// collect adds the result of a statement, if run succeeds.
func (c *collector) collect(run func() (tag string, err error)) (err error) {
	c.current = &Result{}
	if c.current.Tag, err = run(); err == nil {
		c.Results = append(c.Results, c.current)
	}
	return err
}

func parseSome(text string) ([]binder.Parsed, error) {
	statements, err := binder.Parse(text)
	if err == nil && len(statements) == 0 {
		err = sql.Errorf(sql.ProtocolViolation, `the request needs a statement in the field "sql"`)
	}
	return statements, err
}

func (a *API) runSQL(r *http.Request, request *sqlRequest) (any, error) {
	return a.run(r.Context(), identityOf(r), request.SQL)
}

func (a *API) run(ctx context.Context, who auth.Identity, text string) (*Response, error) {
	statements, err := parseSome(text)
	if err != nil {
		return nil, err
	}
	var c collector
	session, err := a.engine.Direct(who, c.notice)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	c.zone = session.Zone
	for _, statement := range statements {
		if err := c.collect(func() (string, error) { return session.Run(ctx, statement, &c) }); err != nil {
			return &c.Response, err
		}
	}
	return &c.Response, session.Finish()
}

func (a *API) submitJob(r *http.Request, request *jobRequest) (any, error) {
	statements, err := binder.Parse(request.Definition)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 || request.JobGraph == nil {
		return nil, sql.Errorf(sql.ProtocolViolation, `the request needs one statement in the field "definition", and its plan in "job_graph"`)
	}
	var c collector
	session, err := a.engine.Direct(identityOf(r), c.notice)
	if err == nil {
		err = c.collect(func() (string, error) {
			return session.Submit(r.Context(), statements[0], request.TimeZone, request.JobGraph)
		})
	}
	return &c.Response, err
}
