package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// enforceKeys checks the transaction's changes to the given tables against their primary keys.
// It takes locks that keep the answer true until the transaction ends.
func (tx *Tx) enforceKeys(ctx context.Context, ids []catalog.TableID) error {
	var keyed []*catalog.Table
	for _, id := range ids {
		desc, err := tx.describe(id)
		if err != nil {
			return err
		}
		if !(definition{Desc: desc}).keyed() || len(tx.changes[id].pieces) == 0 {
			continue
		}
		keyed = append(keyed, desc)
		// The shared lock only spares an upsert from meeting a key that it has looked for in vain.
		// To wait for it while holding an exclusive one could deadlock.
		if len(tx.exclusive) == 0 && tx.created[id] == nil {
			if err := tx.lock(ctx, id, shared); err != nil {
				return err
			}
		}
	}
	for _, desc := range keyed {
		if err := tx.enforceKey(ctx, desc); err != nil {
			return err
		}
	}
	return nil
}

// A keyCheck judges one transaction's changes to one table.
type keyCheck struct {
	store   *Store
	table   *tableState
	changes []span
	// expired are the retractions whose rows retention has dropped, and which therefore free no key.
	expired map[fingerprint]struct{}
}

func (tx *Tx) enforceKey(ctx context.Context, desc *catalog.Table) error {
	s := tx.store
	check := keyCheck{store: s, changes: spansOf(tx.changes[desc.ID].pieces, 0)}
	// A weight of 2 is enough to break a primary key.
	n := s.newNetter(desc, 0, 2)
	if err := s.newCursor(desc, check.changes).each(ctx, func(r run) error { n.add(r, 0, r.Len); return nil }); err != nil {
		return err
	}
	n.settle()

	// sharing[i] counts the rows that would have the hash of insert i just after it, all retractions coming first.
	counts := make(map[uint64]int, len(n.added))
	hashes, sharing := make([]uint64, len(n.added)), make([]int32, len(n.added))
	for _, id := range n.removed {
		counts[id.key]--
	}
	for i, l := range n.added {
		counts[l.hash]++
		hashes[i], sharing[i] = l.hash, int32(counts[l.hash])
	}
	var err error
	if check.table, err = tx.claimedTable(ctx, desc, counts); err != nil {
		return err
	}
	if check.expired, err = check.retractions(ctx, n.removed); err != nil {
		return err
	}
	unfreed := map[uint64]int32{}
	for id := range check.expired {
		unfreed[id.key]++
	}
	if err := s.candidates(ctx, check.table, hashes, func(i int, _ int64) { sharing[i]++ }); err != nil {
		return err
	}
	for i, rows := range sharing {
		if rows+unfreed[hashes[i]] > 1 {
			if err := check.sharedHash(ctx, hashes[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimedTable claims hashes, and then returns the table as it stands, pinned until the transaction ends.
func (tx *Tx) claimedTable(ctx context.Context, desc *catalog.Table, hashes map[uint64]int) (*tableState, error) {
	if tx.created[desc.ID] != nil {
		return newTableState(definition{Desc: desc}, 0), nil
	}
	t, err := tx.store.keeper.present().table(desc.ID)
	if err == nil {
		err = tx.claim(ctx, t.locks, hashes)
	}
	if err != nil {
		return nil, err
	}
	state, release := tx.store.keeper.pin(nil)
	tx.releases = append(tx.releases, release)
	if t, err = state.table(desc.ID); err == nil && tx.altered[desc.ID] != nil {
		t = t.describedBy(desc)
	}
	return t, err
}

// retractions checks that each net retraction has a row of its own in the table, and returns those whose row has expired.
func (c keyCheck) retractions(ctx context.Context, removed []fingerprint) (map[fingerprint]struct{}, error) {
	if len(removed) == 0 {
		return nil, nil
	}
	missing, keys := make(map[fingerprint]struct{}, len(removed)), make(map[uint64]struct{}, len(removed))
	for _, id := range removed {
		missing[id], keys[id.key] = struct{}{}, struct{}{}
	}
	twice := len(missing) < len(removed)
	h, hashes := c.store.newHasher(), slices.Collect(maps.Keys(keys))
	err := c.store.withHashes(ctx, c.table, hashes, func(i int, b *batch.Batch, row int) {
		delete(missing, fingerprint{hashes[i], h.row(b, row)})
	})
	if err == nil && (twice || len(missing) > 0 && !c.table.mayLackRetracted()) {
		return nil, unmatchedRetraction(c.table.Desc)
	}
	return missing, err
}

// sharedHash compares the keys themselves, of all rows that have one hash.
func (c keyCheck) sharedHash(ctx context.Context, hash uint64) error {
	desc, h := c.table.Desc, c.store.newHasher()
	weights := map[string]int64{}
	err := c.store.withHashes(ctx, c.table, []uint64{hash}, func(_ int, b *batch.Batch, row int) {
		h.key(b.Select(desc.Key).Cols, row)
		weights[string(h.encoded)]++
	})
	if err != nil {
		return err
	}
	texts, expired := map[string]string{}, maps.Clone(c.expired)
	err = c.store.newCursor(desc, c.changes).each(ctx, func(r run) error {
		keyCols := r.Select(desc.Key).Cols
		for row := range r.Len {
			if h.key(keyCols, row) != hash {
				continue
			}
			key := string(h.encoded)
			if weights[key] += r.Weight(row); r.Weight(row) > 0 {
				texts[key] = keyText(keyCols, row)
			}
			id := fingerprint{hash, h.row(r.Batch, row)}
			if _, gone := expired[id]; gone {
				delete(expired, id)
				weights[key]++
			}
		}
		return nil
	})
	for key, weight := range weights {
		if err == nil && weight > 1 {
			return duplicateKey(desc, texts[key])
		}
	}
	return err
}

func keyText(keyCols []*batch.Vector, row int) string {
	values := make([]string, len(keyCols))
	for i, v := range keyCols {
		if values[i] = "null"; !v.IsNull(row) {
			values[i] = string(v.AppendText(nil, row))
		}
	}
	return strings.Join(values, ", ")
}

func duplicateKey(desc *catalog.Table, values string) error {
	names := make([]string, len(desc.Key))
	for i, column := range desc.Key {
		names[i] = quoteName(desc.Columns[column].Name)
	}
	return sql.Errorf(sql.UniqueViolation, `duplicate key value violates unique constraint "%s_pkey"`, desc.Name).
		WithDetail("Key (%s)=(%s) already exists.", strings.Join(names, ", "), values)
}

// quoteName quotes a name whose characters need it.
func quoteName(name string) string {
	const letters, digits = "abcdefghijklmnopqrstuvwxyz_", "0123456789"
	if strings.Trim(name, letters+digits) == "" && strings.IndexAny(name, digits) != 0 {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
