package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// maxStreams leaves room among maxRequests for those that end.
	maxStreams = maxRequests / 2
	// pulseInterval is well within the minute after which proxies commonly give up on a silent response.
	pulseInterval = 15 * time.Second
)

// An eventStream is the pgwire.Result of a request that is answered as it runs, with a line of JSON for each event.
type eventStream struct {
	zone func() types.Zone

	mutex sync.Mutex
	w     http.ResponseWriter
}

// send blocks while the client is slow, and fails if it takes nothing for transferWait.
func (s *eventStream) send(event object) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	control := http.NewResponseController(s.w)
	if err := control.SetWriteDeadline(time.Now().Add(transferWait)); err != nil {
		return err
	}
	if err := json.NewEncoder(s.w).Encode(event); err != nil {
		return err
	}
	return control.Flush()
}

// mention is for an event on which nothing depends. A write that fails also ends the request's context.
func (s *eventStream) mention(event object) { _ = s.send(event) }

func (s *eventStream) Columns(columns []pgwire.Column) error {
	return s.send(object{"columns": columnsOf(columns)})
}

func (s *eventStream) Rows(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	rows := make([][]*string, b.Len)
	for row := range rows {
		rows[row] = TextOf(b, row, s.zone())
	}
	return s.send(object{"rows": rows})
}

func (s *eventStream) pulse(ctx context.Context) {
	for tick := time.Tick(pulseInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.mention(object{})
		}
	}
}

func (a *API) streamSQL(w http.ResponseWriter, r *http.Request) {
	var request sqlRequest
	var statements []binder.Parsed
	err := readBody(w, r, &request)
	if err == nil {
		statements, err = parseSome(request.SQL)
	}
	if err != nil {
		respond(w, nil, err)
		return
	}
	select {
	case a.streams <- struct{}{}:
		defer func() { <-a.streams }()
	default:
		respond(w, nil, sql.Errorf(sql.TooManyConnections, "%d results are being streamed already", maxStreams))
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold events back.
	events := &eventStream{w: w}
	ctx, cancel := context.WithCancel(r.Context())
	var pulsing sync.WaitGroup
	pulsing.Go(func() { events.pulse(ctx) })
	defer pulsing.Wait()
	defer cancel()
	if err := a.stream(r, statements, events); err != nil {
		events.mention(object{"error": sql.AsError(err)})
	}
}

func (a *API) stream(r *http.Request, statements []binder.Parsed, events *eventStream) error {
	session, err := a.engine.Streaming(identityOf(r), func(notice *sql.Error) { events.mention(object{"notice": notice}) })
	if err != nil {
		return err
	}
	defer session.Close()
	events.zone = session.Zone
	for _, statement := range statements {
		tag, err := session.Run(r.Context(), statement, events)
		if err == nil {
			err = events.send(object{"tag": tag})
		}
		if err != nil {
			return err
		}
	}
	return session.Finish()
}
