package store

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// What a primary key can be in a workspace, besides the number of the change that inserted its row.
const (
	untouched int64 = -1 - iota
	vacated
)

// pendingKeys knows what a workspace has done with each primary key of a table. Only the workspace edits it,
// but a view that an earlier statement left open may ask at any time.
type pendingKeys struct {
	mutex sync.Mutex
	fates map[string]int64
	edits []keyEdit
	bytes int64
	// version grows whenever the fates change.
	version int
}

type keyEdit struct {
	key    string
	before int64
}

func (k *pendingKeys) fate(key []byte) int64 {
	if fate, touched := k.fates[string(key)]; touched {
		return fate
	}
	return untouched
}

func (k *pendingKeys) set(key []byte, fate int64) (before int64) {
	edit := keyEdit{string(key), k.fate(key)}
	k.fates[edit.key], k.edits = fate, append(k.edits, edit)
	k.bytes += int64(len(key) + keyOverhead)
	return edit.before
}

// keepOnly undoes all but the first n edits.
func (k *pendingKeys) keepOnly(n int) {
	if n == len(k.edits) {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, edit := range slices.Backward(k.edits[n:]) {
		if edit.before == untouched {
			delete(k.fates, edit.key)
		} else {
			k.fates[edit.key] = edit.before
		}
		k.bytes -= int64(len(edit.key) + keyOverhead)
	}
	k.edits, k.version = slices.Delete(k.edits, n, len(k.edits)), k.version+1
}

// fatesOf returns the fate of each row of keys, or nil if the given version is past.
func (k *pendingKeys) fatesOf(keys *batch.Batch, version int) []int64 {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.version != version {
		return nil
	}
	fates := make([]int64, keys.Len)
	var key []byte
	for row := range fates {
		key = rowcode.AppendKey(key[:0], keys.Cols, row)
		fates[row] = k.fate(key)
	}
	return fates
}

// admitKeys notes the keys of one statement's changes, which start at from, and refuses a key that would be held
// twice once the statement is over. The caller has locked them, and t is the table as it stands.
func (p *pending) admitKeys(ctx context.Context, s *Store, t *tableState, from int64, retracts bool) error {
	if p.keys == nil {
		p.keys = &pendingKeys{fates: map[string]int64{}}
	}
	k, desc := p.keys, t.Desc
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.version++
	var key []byte
	vacate := func(b *batch.Batch, _ int64) error {
		keyCols := b.Select(desc.Key).Cols
		for row, weight := range b.Weights {
			if weight < 0 {
				key = rowcode.AppendKey(key[:0], keyCols, row)
				k.set(key, vacated)
			}
		}
		return nil
	}
	occupy := func(b *batch.Batch, first int64) error {
		keys, unknown, duplicate := b.Select(desc.Key), make([]bool, b.Len), b.Len
		for row := 0; row < duplicate; row++ {
			if b.Weight(row) > 0 {
				key = rowcode.AppendKey(key[:0], keys.Cols, row)
				before := k.set(key, first+int64(row))
				if unknown[row] = before == untouched; before >= 0 {
					duplicate = row
				}
			}
		}
		if slices.Contains(unknown, true) {
			err := s.withKeys(ctx, t, keys, func(row int, _ *batch.Batch, _ int32) {
				if unknown[row] {
					duplicate = min(duplicate, row)
				}
			})
			if err != nil {
				return err
			}
		}
		if duplicate < b.Len {
			return duplicateKey(desc, keyText(keys.Cols, duplicate))
		}
		return nil
	}
	if retracts {
		if err := p.each(ctx, s, desc, from, vacate); err != nil {
			return err
		}
	}
	err := p.each(ctx, s, desc, from, occupy)
	p.keyEdits = len(k.edits)
	return err
}
