package store

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// load reads the whole state from the metadata, or starts an empty one.
func (s *Store) load(ctx context.Context) (*state, error) {
	loaded := &state{
		tables: map[catalog.TableID]*tableState{}, names: map[string]catalog.TableID{}, records: map[string]Record{},
	}
	stored, found, err := s.meta.Get(ctx, headKey)
	if err != nil {
		return nil, err
	}
	if !found {
		return loaded, s.initialize(ctx, loaded)
	}
	if err := s.journal.decode(ctx, meta.Pair{Key: headKey, Value: stored}, &loaded.head); err != nil {
		return nil, err
	}
	if err := s.loadTables(ctx, loaded); err != nil {
		return nil, err
	}
	return loaded, loadEach(ctx, s, recordPrefix, func(key string, r *Record) error {
		loaded.records[r.Key] = *r
		s.journal.keep(key, r.Objects...)
		return nil
	})
}

// initialize refuses to start afresh beside old data, all of which would be collected as garbage.
func (s *Store) initialize(ctx context.Context, empty *state) error {
	names, objectsErr := s.objects.List(ctx, "")
	pairs, metaErr := s.meta.List(ctx, "")
	if err := errors.Join(objectsErr, metaErr); err != nil {
		return err
	}
	if len(names) > 0 || len(pairs) > 0 {
		return sql.Errorf(sql.DataCorrupted, "the metadata is missing or damaged: it records no commit, yet data is stored").
			WithHint("Restore the whole data folder from a copy, or start with an empty one.")
	}
	return s.journal.commit(empty, nil)
}

func (s *Store) loadTables(ctx context.Context, loaded *state) error {
	err := loadEach(ctx, s, tablePrefix, func(_ string, def *definition) error {
		loaded.tables[def.Desc.ID] = &tableState{definition: *def, locks: newTableLocks(), readers: map[string]Reader{}}
		if def.Desc.Name != "" {
			loaded.names[def.Desc.Name] = def.Desc.ID
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = errors.Join(
		loadInto(ctx, s, loaded, basePrefix, func(t *tableState, b *base) []*piece {
			b.index = newKeyIndex()
			t.bases = append(t.bases, b)
			return b.Pieces
		}),
		loadInto(ctx, s, loaded, logPrefix, func(t *tableState, e *entry) []*piece {
			t.log = append(t.log, e)
			return e.Pieces
		}),
		loadInto(ctx, s, loaded, readerPrefix, func(t *tableState, r *Reader) []*piece {
			t.readers[r.Name] = *r
			return nil
		}))
	if err != nil {
		return err
	}
	for _, t := range loaded.tables {
		if len(t.bases) == 0 {
			return sql.Errorf(sql.DataCorrupted, "the metadata is damaged: the rows of table %q are missing", t.Desc.Name)
		}
		t.derive()
	}
	return nil
}

// loadInto hands each value under prefix to the table that its key names. add returns the pieces of the value.
func loadInto[T any](ctx context.Context, s *Store, loaded *state, prefix string, add func(*tableState, *T) []*piece) error {
	return loadEach(ctx, s, prefix, func(key string, value *T) error {
		number, _, _ := strings.Cut(key[len(prefix):], "/")
		id, err := strconv.ParseUint(number, 10, 64)
		t := loaded.tables[catalog.TableID(id)]
		if err != nil || t == nil {
			return sql.Errorf(sql.DataCorrupted, "the metadata is damaged: key %q belongs to no table", key)
		}
		s.journal.keep(key, objectsOf(add(t, value))...)
		return nil
	})
}

func loadEach[T any](ctx context.Context, s *Store, prefix string, use func(key string, value *T) error) error {
	pairs, err := s.meta.List(ctx, prefix)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		value := new(T)
		if err := s.journal.decode(ctx, pair, value); err != nil {
			return err
		}
		if err := use(pair.Key, value); err != nil {
			return err
		}
	}
	return nil
}
