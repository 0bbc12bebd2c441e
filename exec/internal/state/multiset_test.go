package state

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMultisetAgainstASortedSlice(t *testing.T) {
	for _, open := range []func(owners, items *Table) *Multiset{NewMultiset, NewRankedMultiset} {
		random := rand.New(rand.NewPCG(1, 2))
		var saved []byte
		restore := func() (*Store, *Multiset) {
			store := new(Store)
			m := open(store.Table(0, 0), store.Table(0, MultisetStride))
			if err := store.Restore(saved); err != nil {
				t.Fatal(err)
			}
			m.Reindex()
			return store, m
		}
		store, m := restore()
		models := [3]map[string]int64{{}, {}, {}}
		for range 4000 {
			bag, key := random.IntN(len(models)), string(rune('A'+random.IntN(60)))
			owner, model := m.owners.Upsert([]byte{byte(bag)}, 0), models[bag]
			switch action := random.IntN(200); {
			case action == 0:
				m.Empty(owner)
				clear(model)
			case action < 5:
				snapshot := store.Snapshot()
				if snapshot.Base {
					saved = nil
				}
				saved = append(saved, snapshot.Data...)
				store, m = restore()
				continue
			default:
				weight := random.Int64N(3) + 1
				if action%2 == 0 && model[key] > 0 {
					weight = -min(weight+1, model[key])
				}
				if before := m.Add(owner, []byte(key), nil, weight); before != model[key] {
					t.Fatalf("count of %q was %d, want %d", key, before, model[key])
				}
				if model[key] += weight; model[key] == 0 {
					delete(model, key)
				}
			}
			checkBag(t, m, owner, model, key)
		}
	}
}

func checkBag(t *testing.T, m *Multiset, owner ID, model map[string]int64, sought string) {
	t.Helper()
	keys := slices.Sorted(maps.Keys(model))
	is := func(index int) func(ID, bool) {
		return func(item ID, found bool) {
			if found != (index >= 0 && index < len(keys)) || found && string(m.Key(item)) != keys[index] {
				t.Fatalf("got item %d (found: %t), want position %d of %q", item, found, index, keys)
			}
		}
	}
	is(0)(m.Edge(owner, false))
	is(len(keys) - 1)(m.Edge(owner, true))
	index, _ := slices.BinarySearch(keys, sought)
	is(index)(m.Seek(owner, []byte(sought)))
	rank := int64(0)
	for i, key := range keys {
		item, found := m.Find(owner, []byte(key))
		is(i)(item, found)
		is(i - 1)(m.Prev(item))
		is(i + 1)(m.Next(item))
		if m.Count(item) != model[key] || m.ranked && m.Rank(item) != rank {
			t.Fatalf("%q: want count %d and rank %d", key, model[key], rank)
		}
		if m.ranked {
			is(i)(m.At(owner, rank))
			is(i)(m.At(owner, rank+model[key]-1))
		}
		rank += model[key]
	}
	if m.ranked {
		is(-1)(m.At(owner, -1))
		is(-1)(m.At(owner, rank))
		if m.Total(owner) != rank {
			t.Fatalf("total is %d, want %d", m.Total(owner), rank)
		}
	}
}
