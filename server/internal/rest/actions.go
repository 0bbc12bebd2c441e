package rest

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/sql"
)

type rescaleRequest struct {
	Parallelism *int `json:"parallelism"`
}

func (a *API) pause(r *http.Request, _ *struct{}) (any, error)  { return a.act(r, "PAUSE") }
func (a *API) resume(r *http.Request, _ *struct{}) (any, error) { return a.act(r, "RESUME") }

func (a *API) rescale(r *http.Request, request *rescaleRequest) (any, error) {
	if request.Parallelism == nil {
		return nil, sql.Errorf(sql.ProtocolViolation, `the request needs a number in the field "parallelism"`)
	}
	return a.act(r, "SET (parallelism = "+quoteText(strconv.Itoa(*request.Parallelism))+")")
}

func (a *API) act(r *http.Request, action string) (any, error) {
	q, err := a.findJob(r)
	if err != nil {
		return nil, err
	}
	return a.alter(r.Context(), identityOf(r), q, action)
}

// alter goes through SQL, so that rights, checks and notices are those of the statement.
func (a *API) alter(ctx context.Context, who auth.Identity, q cluster.Query, action string) (*Response, error) {
	response, err := a.run(ctx, who, "ALTER STREAMING QUERY "+pgx.Identifier{q.Name}.Sanitize()+" "+action)
	if err != nil {
		return nil, sql.AsError(err).At(0) // The client has not seen the text.
	}
	return response, nil
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
