package state

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
)

type memoryObjects map[string][]byte

func (m memoryObjects) Put(_ context.Context, name string, data []byte) error {
	m[name] = data
	return nil
}

func (m memoryObjects) Get(_ context.Context, name string) ([]byte, error) { return m[name], nil }

// A saver is a store of one table, and the chain of its checkpoints.
type saver struct {
	t       *testing.T
	store   *Store
	table   *Table
	chain   Chain
	objects memoryObjects
}

func newSaver(t *testing.T) *saver {
	s := &saver{t: t, objects: memoryObjects{}}
	s.restore()
	return s
}

func (s *saver) checkpoint() Snapshot {
	s.t.Helper()
	snapshot := s.store.Snapshot()
	var err error
	if s.chain, err = s.chain.Extend(s.t.Context(), s.objects, fmt.Sprint(len(s.objects)), snapshot); err != nil {
		s.t.Fatal(err)
	}
	return snapshot
}

func (s *saver) restore() {
	s.t.Helper()
	s.store = &Store{}
	s.table = s.store.Table(7, 1)
	if err := s.chain.Load(s.t.Context(), s.objects, s.store); err != nil {
		s.t.Fatal(err)
	}
}

func (s *saver) put(key string, word uint64, value string) {
	id := s.table.Upsert([]byte(key), KeyGroupOf(rowcode.Hash([]byte(key))))
	s.table.WordsOf(id)[0] = word
	s.table.SetValue(id, []byte(value))
}

func (s *saver) remove(key string) bool {
	id, found := s.table.Find([]byte(key), rowcode.Hash([]byte(key)))
	if found {
		s.table.Delete(id)
	}
	return found
}

func (s *saver) contents() map[string]string {
	contents := map[string]string{}
	for id := range s.table.All() {
		contents[string(s.table.Key(id))] = fmt.Sprint(s.table.WordsOf(id)[0], string(s.table.Value(id)))
	}
	return contents
}

func TestRestoreGivesTheLastCheckpoint(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s, model, saved := newSaver(t), map[string]string{}, map[string]string{}
		keys := []int{3, 50, 2000}[seed%3]
		for step := range 10_000 {
			key := fmt.Sprint("key", rng.IntN(keys))
			switch action := rng.IntN(1000); {
			case action < 600:
				word, value := rng.Uint64()>>rng.IntN(64), strings.Repeat("v", rng.IntN(200))
				s.put(key, word, value)
				model[key] = fmt.Sprint(word, value)
			case action < 980:
				if _, want := model[key]; s.remove(key) != want {
					t.Fatalf("seed %d, step %d: %s found = %v", seed, step, key, !want)
				}
				delete(model, key)
			case action < 997:
				s.checkpoint()
				saved = maps.Clone(model)
			default:
				s.restore()
				model = maps.Clone(saved)
				if !maps.Equal(s.contents(), model) {
					t.Fatalf("seed %d, step %d: the restored table differs from its checkpoint", seed, step)
				}
			}
		}
		if !maps.Equal(s.contents(), model) {
			t.Fatalf("seed %d: the table differs from its model", seed)
		}
	}
}

func TestCheckpointCostFollowsChange(t *testing.T) {
	const keys, changedEachTime = 50_000, 500
	s, value := newSaver(t), strings.Repeat("v", 40)
	for key := range keys {
		s.put(fmt.Sprint(key), 0, value)
	}
	whole := len(s.checkpoint().Data)
	if idle := s.checkpoint(); idle.Base || len(idle.Data) > 0 {
		t.Errorf("a checkpoint of no change wrote %d bytes", len(idle.Data))
	}
	bases := 0
	for round := range 150 {
		for i := range changedEachTime {
			s.put(fmt.Sprint((round*changedEachTime+i)%keys), uint64(round), value)
		}
		if snapshot := s.checkpoint(); snapshot.Base {
			bases++
		} else if len(snapshot.Data) > whole/50 {
			t.Fatalf("changing 1%% of %d bytes wrote %d", whole, len(snapshot.Data))
		}
		if len(s.chain) > 2*unmergedParts {
			t.Fatalf("the chain has %d parts after %d checkpoints", len(s.chain), round)
		}
	}
	if bases != 1 {
		t.Errorf("changing 1.5 times the table wrote %d bases, want 1", bases)
	}
	want := s.contents()
	if s.restore(); !maps.Equal(s.contents(), want) {
		t.Error("the restored table differs")
	}
}

func TestDamagedStateIsNamed(t *testing.T) {
	s := newSaver(t)
	s.put("key", 1, strings.Repeat("v", 100_000))
	s.checkpoint()
	s.objects["0"][500] ^= 1
	err := s.chain.Load(t.Context(), s.objects, &Store{})
	if err == nil || sql.AsError(err).Code != sql.DataCorrupted || !strings.Contains(err.Error(), `"0"`) {
		t.Errorf("got %v, want XX001 naming the object", err)
	}
}

func TestStateOfAnotherOperatorIsRefused(t *testing.T) {
	s := newSaver(t)
	s.put("key", 1, "")
	other := &Store{}
	other.Table(8, 1)
	if err := other.Restore(s.checkpoint().Data); err == nil {
		t.Error("operator 8 took the state of operator 7")
	}
}
