package meta

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// testStore holds a Store to its contract. fresh makes empty metadata, and returns a function that opens it.
func testStore(t *testing.T, fresh func(*testing.T) (open func() Store)) {
	t.Run("atomic, ordered and fenced", func(t *testing.T) { testCommits(t, fresh(t)) })
	t.Run("commits of any size", func(t *testing.T) { testRandomCommits(t, fresh(t)()) })
}

func begin(t *testing.T, s Store) Epoch {
	t.Helper()
	epoch, err := s.Lead(t.Context())
	check(t, err)
	return epoch
}

func testCommits(t *testing.T, open func() Store) {
	ctx, s, v := t.Context(), open(), []byte("v")
	old := begin(t, s)
	check(t, s.Commit(ctx, old, []Op{
		Put("a/1", v), Put("a/2", v), Put("a/3", v), Put("a/30", v), Put("b", v), Delete("a/1", "a/3"), Put("a/2", []byte("again")),
	}))
	if err := s.Commit(ctx, old, []Op{Put("a/4", v), Put("", v)}); err == nil || errors.Is(err, ErrUncertain) {
		t.Errorf("an empty key gave %v", err)
	}
	check(t, s.Close())

	s = open()
	epoch := begin(t, s)
	for _, ops := range [][]Op{nil, {Put("a/5", v)}} {
		if err := s.Commit(ctx, old, ops); !errors.Is(err, ErrDeposed) {
			t.Errorf("an old epoch gave %v", err)
		}
	}
	check(t, s.Commit(ctx, epoch, nil))
	pairs, err := s.List(ctx, "a/")
	if got := fmt.Sprintf("%s", pairs); err != nil || got != "[{a/2 again} {a/30 v}]" {
		t.Errorf("got %s, %v", got, err)
	}
	for key, want := range map[string]bool{"b": true, "a/1": false} {
		if _, found, err := s.Get(ctx, key); err != nil || found != want {
			t.Errorf("%s: found is %v, %v", key, found, err)
		}
	}
	check(t, errors.Join(s.SkipEpochs(ctx, 100), s.SkipEpochs(ctx, 1)))
	if next := begin(t, s); next <= 100 {
		t.Errorf("epoch %d came after a skip to 100", next)
	}
}

// A model is what a Store should hold.
type model map[string][]byte

func (m model) apply(ops []Op) {
	for _, op := range ops {
		if op.End == "" {
			m[op.Key] = op.Value
		} else {
			maps.DeleteFunc(m, func(key string, _ []byte) bool { return op.Key <= key && key < op.End })
		}
	}
}

func (m model) compare(t *testing.T, s Store) {
	t.Helper()
	pairs, err := s.List(t.Context(), "")
	check(t, err)
	same := func(pair Pair, key string) bool { return pair.Key == key && bytes.Equal(pair.Value, m[key]) }
	if !slices.EqualFunc(pairs, slices.Sorted(maps.Keys(m)), same) {
		t.Fatalf("the store's %d pairs differ from the model's %d", len(pairs), len(m))
	}
}

func randomOps(random *rand.Rand, count, keys, valueBytes int) []Op {
	key := func(n int) string { return fmt.Sprintf("k%04d", n) }
	ops := make([]Op, count)
	for i := range ops {
		if n := random.IntN(keys); random.IntN(6) == 0 {
			ops[i] = Delete(key(n), key(n+random.IntN(5)-1))
		} else {
			ops[i] = Put(key(n), bytes.Repeat([]byte{byte(random.Uint32())}, 1+random.IntN(valueBytes)))
		}
	}
	return ops
}

func testRandomCommits(t *testing.T, s Store) {
	random, want, epoch := rand.New(rand.NewPCG(1, 2)), model{}, begin(t, s)
	for _, size := range []struct{ ops, keys, valueBytes int }{
		{1, 10, 9}, {40, 10, 9}, {120, 9000, 9}, {128, 9000, 9}, {1500, 900, 99}, {30, 900, 256 << 10}, {60, 20, 9}, {900, 900, 9},
	} {
		ops := randomOps(random, size.ops, size.keys, size.valueBytes)
		check(t, s.Commit(t.Context(), epoch, ops))
		want.apply(ops)
		want.compare(t, s)
	}
}

func TestFlatOpsHaveTheSameEffectInAnyOrder(t *testing.T) {
	for seed := range uint64(500) {
		random, want := rand.New(rand.NewPCG(seed, 0)), model{}
		want.apply(randomOps(random, 20, 12, 3))
		got, ops := maps.Clone(want), randomOps(random, 25, 12, 3)
		flat := flatten(ops)
		random.Shuffle(len(flat), func(i, j int) { flat[i], flat[j] = flat[j], flat[i] })
		want.apply(ops)
		got.apply(flat[:len(flat)/2])
		got.apply(flat)
		if !maps.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("seed %d: %q became %q", seed, ops, flat)
		}
	}
}
