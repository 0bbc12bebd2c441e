package source

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// bridgedLog puts the changes of a jobgraph.Bridge before the first that a source reads of its table.
// No barrier falls within one range of changes, so each checkpoint has all of the bridge or none.
type bridgedLog struct {
	table.Log
	bridge *jobgraph.Bridge
	// reflected is jobgraph.Source.ReflectsUpTo.
	reflected table.Seq
}

func (l bridgedLog) Changes(ctx context.Context, id catalog.TableID, columns []int, after, upTo table.Seq) (table.Reader, table.Progress, error) {
	rest, progress, err := l.Log.Changes(ctx, id, columns, max(after, min(l.reflected, upTo)), upTo)
	if err != nil || l.bridge == nil || after != table.Seq(l.bridge.After) {
		return rest, progress, err
	}
	first, _, err := l.Log.Changes(ctx, l.bridge.Queue, columns, after, upTo)
	if err != nil {
		return nil, progress, errors.Join(err, rest.Close())
	}
	return &twoReaders{first: first, rest: rest}, progress, nil
}

type twoReaders struct {
	first, rest table.Reader
	firstEnded  bool
}

func (r *twoReaders) Next(ctx context.Context) (*batch.Batch, error) {
	if !r.firstEnded {
		b, err := r.first.Next(ctx)
		if r.firstEnded = errors.Is(err, io.EOF); !r.firstEnded {
			return b, err
		}
	}
	return r.rest.Next(ctx)
}

func (r *twoReaders) Close() error { return errors.Join(r.first.Close(), r.rest.Close()) }
