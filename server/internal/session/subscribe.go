package session

import (
	"cmp"
	"context"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

// inPsql reports a client that prints no result before its end, but prints COPY data as it comes, whatever it asked.
func (s *session) inPsql() bool {
	name, _ := s.settings.Get("application_name")
	return name.Value == "psql"
}

func subscriptionColumns(st *statement.Subscribe) (columns []pgwire.Column) {
	for _, column := range cluster.SubscriptionRows(st.Table).Columns {
		columns = append(columns, pgwire.Column{Name: column.Name, Type: column.Type})
	}
	return columns
}

// subscribe ends only with an error.
func (s *session) subscribe(ctx context.Context, st *statement.Subscribe, result pgwire.Result) error {
	if s.inPsql() {
		header := []statement.Option{{Key: "header", Value: "true"}}
		return s.copySubscription(ctx, st, header, "Changes print as they are committed (into a pipe, only under stdbuf -oL). Press Ctrl-C to stop.")
	}
	return s.follow(ctx, st, result.Rows,
		"This result never ends. If your client waits for the end of a result, use COPY (SUBSCRIBE …) TO STDOUT, or a cursor and FETCH.")
}

func (s *session) copySubscription(ctx context.Context, st *statement.Subscribe, options []statement.Option, hint string) error {
	rows := cluster.SubscriptionRows(st.Table)
	data := s.client.CopyOut(isBinary(options), len(rows.Columns))
	w, err := connector.NewCopyWriter(data, rows, options, s.Zone())
	if err != nil {
		return err
	}
	return s.follow(ctx, st, func(b *batch.Batch) error {
		// A driver waits for copy mode to begin, and the first row may be long in coming.
		_, err := data.Write(nil)
		return cmp.Or(err, w.Write(b), ctx.Err())
	}, hint)
}

// follow emits an empty batch once the subscription has begun, and then sends each change without delay.
// With a hint, it first tells the client what is going on.
func (s *session) follow(ctx context.Context, st *statement.Subscribe, emit func(*batch.Batch) error, hint string) error {
	// A session that cannot be sent an endless result is refused before anything is kept for it.
	if err := s.client.Flush(); err != nil {
		return err
	}
	if s.inBlock() && s.hasUncommitted() {
		return sql.Errorf(sql.ActiveTransaction, "SUBSCRIBE cannot run in a transaction that has changed something").
			WithDetail("It ends only with an error, which would undo those changes.").WithHint("COMMIT first, or use a cursor.")
	}
	subscription, err := s.openSubscription(ctx, st)
	if err != nil {
		return err
	}
	defer subscription.Close()
	if hint != "" {
		s.notify(noticef("subscribed to %q at checkpoint %d", st.Table.Name, subscription.Checkpoint()).WithHint("%s", hint))
	}
	err = emit(batch.New(cluster.SubscriptionRows(st.Table).Types()))
	for err == nil {
		if err = subscription.Read(ctx, emit); err == nil {
			err = s.client.Flush()
		}
		if err == nil {
			err = subscription.Wait(ctx)
		}
		if err == nil {
			err = s.authorize(st) // A user who is dropped must not go on reading for ever.
		}
	}
	return err
}

func (s *session) hasUncommitted() bool { return s.tx.work.Defines() || len(s.tx.work.Changed()) > 0 }

// openSubscription starts from rows that reflect the session's commits.
func (s *session) openSubscription(ctx context.Context, st *statement.Subscribe) (_ *cluster.Subscription, err error) {
	options := cluster.SubscribeOptions{SkipRows: !st.Snapshot, Progress: st.Progress}
	if st.After != nil {
		if options.After, err = s.checkpointOf(ctx, st.After); err != nil {
			return nil, err
		}
	}
	if !s.inBlock() {
		err = s.commitSoFar(ctx, "SUBSCRIBE")
	} else if s.tx.work.Defines() {
		err = sql.Errorf(sql.ActiveTransaction, "SUBSCRIBE cannot run in a transaction that has defined tables").WithHint("COMMIT first.")
	}
	if err != nil {
		return nil, err
	}
	if err := s.await(ctx, &logical.Scan{Table: st.Table}); err != nil {
		return nil, err
	}
	if st.Table.Retention != nil {
		s.notify(noticef("table %q has a retention, and a row that expires is not reported as a change", st.Table.Name))
	}
	return s.engine.Cluster.Subscribe(ctx, st.Table, options)
}

func (s *session) checkpointOf(ctx context.Context, after logical.Node) (checkpoint *table.Seq, err error) {
	rows := 0
	err = s.query(ctx, after, func(b *batch.Batch) error {
		if rows += b.Len; b.Len > 0 && !b.Cols[0].IsNull(0) && b.Cols[0].Ints[0] >= 0 {
			checkpoint = new(table.Seq(b.Cols[0].Ints[0]))
		}
		return nil
	})
	if err == nil && (checkpoint == nil || rows != 1) {
		err = sql.Errorf(sql.InvalidParameterValue, "AFTER needs one checkpoint, which is neither null nor negative")
	}
	return checkpoint, err
}
