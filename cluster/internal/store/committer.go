package store

import (
	"context"
	"errors"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// A group stops taking requests at either limit. They leave room for the last one in a transaction of etcd's,
// which takes 128 operations and 1.5 MiB.
const (
	groupWrites = 64
	groupBytes  = 768 << 10
)

// A request asks the committer for one atomic change.
type request struct {
	steps []func(*draft) error
	// compaction changes nothing that a read can see, so it takes no Seq and watchers do not hear of it.
	compaction bool

	done   chan struct{}
	commit Commit
	err    error
}

// submit waits for the outcome of a request. Once the committer has taken it, ctx no longer ends the wait.
func (s *Store) submit(ctx context.Context, r *request) (table.Seq, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r.done = make(chan struct{})
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-s.life.Done():
		return 0, errClosed
	}
	<-r.done
	if r.err != nil {
		return 0, r.err
	}
	return r.commit.Seq, nil
}

// A group is the requests that share one sync.
type group struct {
	requests []*request
	state    *state
	writes   []write
	bytes    int
}

func (s *Store) runCommitter() {
	var halted error
	for {
		select {
		case <-s.life.Done():
			return
		case first := <-s.requests:
			if halted != nil {
				first.err = halted
				close(first.done)
			} else {
				halted = s.commit(s.gather(first))
			}
		}
	}
}

// gather takes the requests that are waiting, and waits for none.
func (s *Store) gather(first *request) *group {
	g := &group{state: s.keeper.present()}
	g.add(first, s.options.valueBytes)
	for len(g.writes) < groupWrites && len(g.requests) < groupWrites && g.bytes < groupBytes {
		select {
		case r := <-s.requests:
			g.add(r, s.options.valueBytes)
		default:
			return g
		}
	}
	return g
}

// add applies a request to the group's state. One that fails leaves the group as it was.
func (g *group) add(r *request, valueBytes int) {
	g.requests = append(g.requests, r)
	d := newDraft(g.state)
	if !r.compaction {
		d.Seq++
	}
	if r.err = d.apply(r.steps); r.err != nil {
		return
	}
	r.commit = Commit{Seq: d.Seq, Changed: d.changed}
	next := d.state
	g.state, g.writes = &next, append(g.writes, d.writes...)
	for _, w := range d.writes {
		g.bytes += min(len(w.encoded), valueBytes)
	}
}

func (d *draft) apply(steps []func(*draft) error) error {
	for _, step := range steps {
		if err := step(d); err != nil {
			return err
		}
	}
	if err := d.checkDropped(); err != nil {
		return err
	}
	return encodeAll(d.writes)
}

// commit stores a group and answers its requests. It returns an error only if no commit may follow.
func (s *Store) commit(g *group) (halted error) {
	before := s.keeper.present()
	var err error
	if g.state != before {
		err = s.journal.commit(g.state, g.writes)
	}
	if isFatal(err) {
		halted = sql.Errorf(sql.IOError, "storage has stopped taking commits: %v", err).
			WithHint("Restart millrace, and then check whether the last change is there.")
		err = halted
	}
	for _, r := range g.requests {
		if err != nil {
			// This also replaces an error that a request met only because of one before it in the group.
			r.err = objects.IOError("commit", err)
		} else if r.err == nil && !r.compaction {
			s.notify(r.commit)
			for _, id := range r.commit.Changed {
				s.compactor.noteGrowth(before.tables[id], g.state.tables[id])
			}
		}
		close(r.done)
	}
	return halted
}

// isFatal reports that what is in memory may no longer be what is stored.
func isFatal(err error) bool {
	return errors.Is(err, meta.ErrUncertain) || errors.Is(err, meta.ErrDeposed)
}
