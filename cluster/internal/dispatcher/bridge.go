package dispatcher

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// bridge finds the changes that lead from a table as the savepoint reflects it to the table in the view.
// The history between the two is gone, or lies in another cluster, so they come from comparing rows.
func (s *Seed) bridge(ctx context.Context, view *store.View, id int, source *jobgraph.Source) error {
	t, saved := view.TableByID(source.Table.ID), s.saved.Inputs[id]
	// The query reads no column that has been added since.
	t = new(*t)
	if t.Columns = t.Columns[:min(len(t.Columns), len(saved.Columns))]; !slices.Equal(t.Types(), saved.Columns) {
		return s.misfit("table %q has other columns than the one that the saved query read", t.Name)
	}
	prefix := fmt.Sprintf("%sbridge/%d/", s.prefix, id)
	added := newRowWriter(ctx, s.store.Objects(), prefix+"added/", saved.Columns)
	removed := newRowWriter(ctx, s.store.Objects(), prefix+"removed/", saved.Columns)
	unmatched := rowCounts{counts: map[xxh3.Uint128]int64{}}
	err := saved.visit(ctx, s.files, unmatched.add)
	if err == nil {
		err = scanAll(ctx, view, t, func(b *batch.Batch) error { return added.add(unmatched.match(b)) })
	}
	// Retention drops rows and retracts nothing, and only it takes rows from an append-only table.
	if err == nil && (!t.AppendOnly || !view.Expired(t.ID)) {
		err = saved.visit(ctx, s.files, func(b *batch.Batch) error { return removed.add(unmatched.retract(b)) })
	}
	for _, w := range []*rowWriter{added, removed} {
		if err == nil {
			err = w.cut()
		}
	}
	if t.Retention != nil {
		s.Notices = append(s.Notices, fmt.Sprintf("rows that came to table %q after the savepoint, and have passed its retention, are not read", t.Name))
	}
	// Retractions come first, so that no two rows ever share a key.
	changes := slices.Concat(removed.parts, added.parts)
	if err != nil || len(changes) == 0 {
		return err
	}
	return s.addBridge(view, saved, source, changes)
}

func (s *Seed) addBridge(view *store.View, saved *savedRows, source *jobgraph.Source, changes []table.Part) error {
	t := source.Table
	var gained, lost int64
	for _, part := range changes {
		gained, lost = gained+part.Inserts, lost+part.Retractions
	}
	summary := fmt.Sprintf("table %q has gained %d and lost %d rows since the savepoint", t.Name, gained, lost)
	var obstacle string
	switch {
	case lost > 0 && t.AppendOnly:
		obstacle = "The table is append-only, so the query cannot take back a row."
	case lost > 0 && view.Expired(t.ID):
		obstacle = "A row that retention dropped cannot be told from one that was deleted."
	case gained > 0 && saved.Expired && !view.Expired(t.ID):
		obstacle = "Retention had dropped rows of the saved table, so a new row cannot be told from one that the query has read."
	case source.EventTime && (t.Kind == catalog.Sink || !t.AppendOnly):
		obstacle = "The query reads the table by event time, so it would need those changes in their order, with their watermarks."
	default:
		s.bridges[source], s.Notices = changes, append(s.Notices, summary+"; the query reads those changes first")
		return nil
	}
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s", summary).WithDetail("%s", obstacle).
		WithHint("Give the table the rows that it had then, or move the tables and the query together with BACKUP TO.")
}

// rowCounts is a multiset of rows, which it knows by their 128-bit hashes.
type rowCounts struct {
	counts  map[xxh3.Uint128]int64
	encoded []byte
}

func (r *rowCounts) hash(b *batch.Batch, row int) xxh3.Uint128 {
	r.encoded = rowcode.AppendExact(r.encoded[:0], b.Cols, row)
	return xxh3.Hash128(r.encoded)
}

func (r *rowCounts) add(b *batch.Batch) error {
	for row := range b.Len {
		r.counts[r.hash(b, row)] += b.Weight(row)
	}
	return nil
}

// match takes the rows of b out of the set, and returns those that were not in it.
func (r *rowCounts) match(b *batch.Batch) *batch.Batch {
	var others []int32
	for row := range b.Len {
		if hash := r.hash(b, row); r.counts[hash] > 0 {
			r.counts[hash]--
		} else {
			others = append(others, int32(row))
		}
	}
	return pick(b, others)
}

// retract takes every copy of the rows of b out of the set, and returns a retraction for each.
func (r *rowCounts) retract(b *batch.Batch) *batch.Batch {
	var found []int32
	var weights []int64
	for row := range b.Len {
		if hash := r.hash(b, row); r.counts[hash] > 0 {
			found, weights = append(found, int32(row)), append(weights, -r.counts[hash])
			delete(r.counts, hash)
		}
	}
	retractions := pick(b, found)
	retractions.Weights = weights
	return retractions
}

func pick(b *batch.Batch, rows []int32) *batch.Batch {
	picked := batch.New(b.Types())
	picked.AppendRows(&batch.Batch{Len: b.Len, Cols: b.Cols}, rows)
	return picked
}
