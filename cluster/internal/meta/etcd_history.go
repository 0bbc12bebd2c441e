package meta

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// etcd keeps every old value until it is told to compact. History is cut into spans, which end at either limit,
// and a span is dropped when the next one ends. So others who read etcd keep at least one span.
const (
	spanBytes = 32 << 20
	spanTime  = time.Minute
	// revisionBytes is about what etcd stores with a value.
	revisionBytes = 128
)

// history counts what the present span has written.
type history struct{ revision, bytes atomic.Int64 }

func (h *history) note(revision int64, ops []Op) {
	bytes := revisionBytes
	for _, op := range ops {
		bytes += revisionBytes + op.size()
	}
	h.revision.Store(revision)
	h.bytes.Add(int64(bytes))
}

func (e *Etcd) compactHistory() {
	var spanStart int64
	for began := time.Now(); pause(e.term.ctx, standbyPoll); {
		if bytes := e.history.bytes.Load(); bytes < spanBytes && (bytes == 0 || time.Since(began) < spanTime) {
			continue
		}
		if spanStart > 0 {
			e.compact(spanStart)
		}
		e.history.bytes.Store(0)
		spanStart, began = e.history.revision.Load(), time.Now()
	}
}

func (e *Etcd) compact(revision int64) {
	err := persist(e.term.ctx, func(ctx context.Context) error {
		_, err := e.client.Compact(ctx, revision)
		return err
	})
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) && e.term.ctx.Err() == nil {
		e.logger.Warn("could not compact etcd's history", "error", e.explain(err))
	}
}
