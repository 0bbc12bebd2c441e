package rest

import (
	_ "embed"
	"log/slog"
	"net/http"

	"github.com/millrace-sql/millrace/server/internal/session"
)

//go:embed openapi.yaml
var openAPI []byte

// An API serves one term of a leader.
type API struct {
	engine     *session.Engine
	sqlAddress string
	logger     *slog.Logger
	savepoints *savepoints
	streams    chan struct{}
}

// New returns the API of an engine that PostgreSQL clients reach at sqlAddress.
func New(engine *session.Engine, sqlAddress string, logger *slog.Logger) *API {
	return &API{engine, sqlAddress, logger, newSavepoints(), make(chan struct{}, maxStreams)}
}

// Register adds the API's routes, which must be served through Admit.
func (a *API) Register(mux *http.ServeMux) { a.routes().addTo(mux) }

// Close gives up the savepoints in progress, and waits for them to end.
func (a *API) Close() { a.savepoints.close() }

type routeTable map[string]http.Handler

func (t routeTable) addTo(mux *http.ServeMux) {
	for pattern, handler := range t {
		mux.Handle(pattern, handler)
	}
}

func (a *API) routes() routeTable {
	return routeTable{
		"GET /config":        route(a.config),
		"GET /overview":      route(a.overview),
		"GET /taskmanagers":  route(a.taskManagers),
		"GET /jobs":          route(a.jobIDs),
		"POST /jobs":         posted(a.submitJob),
		"GET /jobs/overview": route(a.jobSummaries),

		"GET /jobs/{id}":               a.onJob(a.job),
		"GET /jobs/{id}/plan":          a.onJob(jobPlan),
		"GET /jobs/{id}/diagnosis":     a.onJob(a.diagnosis),
		"GET /jobs/{id}/checkpoints":   a.onJob(checkpoints),
		"GET /jobs/{id}/exceptions":    a.onJob(exceptions),
		"GET /jobs/{id}/rejected-rows": a.onJob(a.rejectedRows),

		"POST /jobs/{id}/pause":               posted(a.pause),
		"POST /jobs/{id}/resume":              posted(a.resume),
		"POST /jobs/{id}/rescale":             posted(a.rescale),
		"POST /jobs/{id}/savepoints":          posted(a.beginSavepoint),
		"GET /jobs/{id}/savepoints/{request}": a.onJob(a.savepoint),

		"POST /sql":         posted(a.runSQL),
		"POST /sql/stream":  http.HandlerFunc(a.streamSQL),
		"GET /catalog":      route(a.catalog),
		"GET /metrics":      http.HandlerFunc(a.serveMetrics),
		"GET /openapi.yaml": http.HandlerFunc(serveOpenAPI),
	}
}

func (a *API) catalog(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.engine.Catalog(identityOf(r).Name)
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // It fails only if the client has gone.
}
