package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// overlayBytes is how much memory a commit spends on remembering its own rows, over all its tables.
const overlayBytes = 32 << 20

// A commit takes a snapshot or some whole transactions into a mirror's tables, together with the place that they reach.
type commit struct {
	store *store.Store
	plan  *plan
	tx    *store.Tx
	edits []*edit
	begun time.Time
}

func (p *plan) begin(ctx context.Context, s *store.Store, overlayBytes int) (*commit, error) {
	tx, view, err := s.BeginExclusive(ctx, p.Tables...)
	if err != nil {
		return nil, err
	}
	c := &commit{store: s, plan: p, tx: tx, begun: time.Now()}
	for i, id := range p.Tables {
		desc := view.TableByID(id)
		c.edits = append(c.edits, &edit{
			overlay: newOverlay(s, p, desc), name: p.Capture.Tables[i].Name, tx: tx, view: view,
			overlayBytes: overlayBytes / len(p.Tables), out: batch.New(desc.Types()),
		})
	}
	return c, nil
}

func (c *commit) add(ctx context.Context, change connector.Change) error {
	return c.edits[change.Table].add(ctx, change)
}

// addSnapshot writes the rows that jobgraph.MirrorMarkerRows describes, then all that read lends it for each table.
func (c *commit) addSnapshot(ctx context.Context, read func(context.Context, int, func(*batch.Batch) error) error) error {
	for i, e := range c.edits {
		marker, nulls := batch.New(e.desc.Types()), slices.Repeat([]types.Value{{Null: true}}, len(e.desc.Columns))
		marker.AppendValues(nulls...)
		marker.AppendValues(nulls...)
		marker.Weights = []int64{1, -1}
		write := func(b *batch.Batch) error { return c.tx.Write(ctx, e.desc.ID, b) }
		if err := write(marker); err != nil {
			return err
		}
		if err := read(ctx, i, write); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) finish(ctx context.Context, place connector.LSN) (table.Seq, error) {
	defer c.abort()
	for _, e := range c.edits {
		if err := e.settle(ctx); err != nil {
			return 0, err
		}
		if err := e.flush(ctx); err != nil {
			return 0, err
		}
	}
	// This also drops what an abandoned commit left.
	if err := c.plan.dropScratch(c.store, c.tx); err != nil {
		return 0, err
	}
	if err := record.Put(c.tx, c.plan.placeKey(), uint64(place), nil); err != nil {
		return 0, err
	}
	return c.tx.Commit(ctx)
}

// abort does nothing for a commit that is nil or finished.
func (c *commit) abort() {
	if c != nil {
		c.tx.Abort()
	}
}
