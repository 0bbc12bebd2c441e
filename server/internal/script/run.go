package script

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/auth"
	"github.com/millrace-sql/millrace/server/internal/session"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
)

// watchInterval is how soon a change in a query's state is noticed.
const watchInterval = 50 * time.Millisecond

// Run runs the statements, and then waits until the queries have committed and delivered all that there is to read.
// With an endless source that is never, so it ends only when a query fails or ctx ends.
//
// Each statement that changes anything stores, in its own commit, how far the script has come. So a second Run
// on the same data repeats none of those and loses none, wherever the first one stopped.
//
// slotsMayCome says that workers are in other processes, so a query that lacks slots is waited for, and is no error.
func (s *Script) Run(ctx context.Context, engine *session.Engine, slotsMayCome bool, out Output) error {
	r := run{Script: s, engine: engine, jobs: engine.Cluster, slotsMayCome: slotsMayCome, out: out}
	if out.Progress != nil {
		defer showProgress(r.jobs, out.Progress)()
	}
	if err := r.runStatements(ctx); err != nil {
		return err
	}
	err := r.awaitSlots(ctx)
	if err == nil {
		err = r.awaitEnd(ctx)
	}
	if err != nil {
		return withDetail(sql.AsError(err))
	}
	return nil
}

type run struct {
	*Script
	engine       *session.Engine
	jobs         *cluster.Cluster
	slotsMayCome bool
	out          Output
}

// bookmarks returns, for each statement that changes anything, a digest of all such up to it. The others have none,
// and may be edited between runs.
func (s *Script) bookmarks() [][]byte {
	marks, digest := make([][]byte, len(s.statements)), sha256.New()
	for i, statement := range s.statements {
		if effect := statement.Effect(); effect == binder.Changes || effect == binder.CreatesQuery || effect == binder.EndsTransaction {
			digest.Write([]byte(strings.ReplaceAll(statement.Text(), "\r\n", "\n") + "\x00"))
			marks[i] = digest.Sum(nil)
		}
	}
	return marks
}

func (r run) runStatements(ctx context.Context) error {
	marks := r.bookmarks()
	done, err := r.resume(marks)
	if err != nil {
		return err
	}
	direct, err := r.engine.Direct(auth.Owner(), r.out.notice)
	if err != nil {
		return err
	}
	defer direct.Close()
	for i, statement := range r.statements {
		// Transactions that are done are begun and ended again, for the sake of the settings in them.
		effect := statement.Effect()
		if i < done && effect != binder.SetsSession && effect != binder.Transacts && effect != binder.EndsTransaction {
			continue
		}
		if i < done || direct.InBlock() && effect != binder.EndsTransaction {
			marks[i] = nil
		}
		if err := r.awaitSlots(ctx); err != nil {
			return err
		}
		p := newPrinter(r.out.Results)
		p.zone = direct.Zone
		var tag string
		err := r.jobs.Bookmarked(ctx, marks[i], func(ctx context.Context) (err error) {
			tag, err = direct.Run(ctx, statement, p)
			return err
		})
		if err == nil {
			err = p.finish(tag)
		}
		if err != nil {
			return r.locate(err, statement.Pos())
		}
	}
	return direct.Finish()
}

// resume returns how many statements earlier runs have dealt with, and gives the queries that failed in those another try.
func (r run) resume(marks [][]byte) (done int, _ error) {
	stored := r.jobs.Bookmark()
	if stored == nil {
		return 0, nil
	}
	if done = 1 + slices.IndexFunc(marks, func(mark []byte) bool { return bytes.Equal(mark, stored) }); done == 0 {
		return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s does not begin with the statements that have already been run on this data", r.name).
			WithHint("To resume, put those back as they were, and add statements only after them. To start afresh, use another --data-dir.")
	}
	fmt.Fprintf(r.out.Messages, "Resuming %s after statement %d.\n", r.name, done)
	for _, q := range r.jobs.Queries() {
		if q.State == cluster.Failed {
			if _, err := r.jobs.ResumeQuery(q.Name); err != nil {
				return 0, err
			}
		}
	}
	return done, nil
}

// awaitSlots keeps the next statement from reading a query that has not yet had the chance to run.
func (r run) awaitSlots(ctx context.Context) error {
	return r.watch(ctx, "Waiting for TaskManagers with slots for %s.\n", func(q cluster.Query) (bool, error) {
		return r.slotsMayCome && q.State == cluster.Created, nil
	})
}

func (r run) awaitEnd(ctx context.Context) error {
	err := r.watch(ctx, "Running %s until Ctrl-C, since a source has no end.\n", func(q cluster.Query) (bool, error) {
		if q.State == cluster.Failed || q.State == cluster.Created && !r.slotsMayCome && q.Error != nil {
			return false, r.jobs.Flush(ctx, q.Name) // It fails with the cause.
		}
		return q.State != cluster.Paused && q.State != cluster.Finished && q.Endless(), nil
	})
	if err != nil {
		return err
	}
	return r.jobs.FlushAll(ctx)
}

// watch returns once no query is pending. It first names those that are, in the given format.
func (r run) watch(ctx context.Context, format string, pending func(cluster.Query) (bool, error)) error {
	for told := false; ; told = true {
		var names []string
		for _, q := range r.jobs.Queries() {
			if waits, err := pending(q); err != nil {
				return err
			} else if waits {
				names = append(names, q.Name)
			}
		}
		if len(names) == 0 {
			return nil
		}
		if !told {
			fmt.Fprintf(r.out.Messages, format, strings.Join(names, ", "))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchInterval):
		}
	}
}
