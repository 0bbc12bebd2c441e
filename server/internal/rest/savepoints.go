package rest

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// rememberedSavepoints bounds the requests that can be asked about, and so those in progress.
const rememberedSavepoints = 100

type savepointRequest struct {
	Target    string `json:"target-directory"`
	CancelJob bool   `json:"cancel-job"`
}

// savepoints runs those that outlive their requests.
type savepoints struct {
	ctx     context.Context
	cancel  func()
	running sync.WaitGroup

	mutex sync.Mutex
	// triggers has the oldest first.
	triggers []*trigger
}

type trigger struct {
	id, job string
	// outcome is nil while the savepoint is in progress.
	outcome object
}

func newSavepoints() *savepoints {
	ctx, cancel := context.WithCancel(context.Background())
	return &savepoints{ctx: ctx, cancel: cancel}
}

func (s *savepoints) begin(job string, take func(context.Context) object) (id string, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ctx.Err() != nil {
		return "", sql.Errorf(sql.AdminShutdown, "the server is shutting down")
	}
	if len(s.triggers) == rememberedSavepoints {
		oldest := slices.IndexFunc(s.triggers, func(t *trigger) bool { return t.outcome != nil })
		if oldest < 0 {
			return "", sql.Errorf(sql.InsufficientResources, "%d savepoints are in progress already", rememberedSavepoints)
		}
		s.triggers = slices.Delete(s.triggers, oldest, oldest+1)
	}
	t := &trigger{id: rand.Text(), job: job}
	s.triggers = append(s.triggers, t)
	s.running.Go(func() {
		outcome := take(s.ctx)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		t.outcome = outcome
	})
	return t.id, nil
}

func (s *savepoints) find(job, id string) (outcome object, found bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i := slices.IndexFunc(s.triggers, func(t *trigger) bool { return t.id == id && t.job == job })
	if i < 0 {
		return nil, false
	}
	return s.triggers[i].outcome, true
}

func (s *savepoints) close() {
	s.mutex.Lock()
	s.cancel()
	s.mutex.Unlock()
	s.running.Wait()
}

func (a *API) beginSavepoint(r *http.Request, request *savepointRequest) (any, error) {
	q, err := a.findJob(r)
	if err != nil {
		return nil, err
	}
	who, action := identityOf(r), "SAVEPOINT"
	// The statement checks this too, but only after the answer has gone.
	if err := a.engine.Users().Authorize(who, &statement.AlterQuery{Action: statement.Savepoint}); err != nil {
		return nil, err
	}
	if request.CancelJob {
		return nil, sql.Unsupported("cancel-job").WithHint("Pause the query, take the savepoint, and then DROP it.")
	}
	if request.Target != "" {
		action += " TO " + quoteText(request.Target)
	}
	id, err := a.savepoints.begin(jobID(q), func(ctx context.Context) (outcome object) {
		if err := contain.Run(func() error {
			response, err := a.alter(ctx, who, q, action)
			if err == nil {
				outcome = object{"location": response.Results[0].Rows[0][0]}
			}
			return err
		}); err != nil {
			a.logger.Warn("savepoint failed", "query", q.Name, "error", err)
			outcome = object{"failure-cause": sql.AsError(err)}
		}
		return outcome
	})
	return accepted{"request-id": id}, err
}

func (a *API) savepoint(r *http.Request, q cluster.Query) (any, error) {
	switch outcome, found := a.savepoints.find(jobID(q), r.PathValue("request")); {
	case !found:
		return nil, statusError{http.StatusNotFound, sql.Errorf(sql.UndefinedObject, "streaming query %q has no savepoint request %q", q.Name, r.PathValue("request")).
			WithDetail("A JobManager remembers the last %d since it began to lead.", rememberedSavepoints)}
	case outcome == nil:
		return object{"status": object{"id": "IN_PROGRESS"}}, nil
	default:
		return object{"status": object{"id": "COMPLETED"}, "operation": outcome}, nil
	}
}
