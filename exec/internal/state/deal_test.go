package state

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/rowcode"
)

type dealtObjects map[string][]byte

func (o dealtObjects) Get(_ context.Context, name string) ([]byte, error) { return o[name], nil }

func (o dealtObjects) Put(_ context.Context, name string, data []byte) error {
	o[name] = data
	return nil
}

func TestDealingKeepsEachKeysLastValueWithItsOwner(t *testing.T) {
	const operator, before = 7, 3
	random, objects, want := rand.New(rand.NewPCG(1, 2)), dealtObjects{}, map[string]string{}
	chains := make([]Chain, before)
	for index := range chains {
		var s Store
		entries := s.Table(operator, 0)
		for round := range 5 {
			for range 3000 {
				key := fmt.Appendf(nil, "key %d", random.IntN(6000))
				keyGroup := KeyGroupOf(rowcode.Hash(key))
				if Owner(keyGroup, before) != index {
					continue
				}
				if id := entries.Upsert(key, keyGroup); random.IntN(4) == 0 {
					entries.Delete(id)
					delete(want, string(key))
				} else {
					want[string(key)] = strings.Repeat(fmt.Sprint(round), 4000)
					entries.SetValue(id, []byte(want[string(key)]))
				}
			}
			var err error
			if chains[index], err = chains[index].Extend(t.Context(), objects, fmt.Sprint(index, round), s.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, after := range []int{1, 7, 256} {
		d := Dealer{Chains: make([]Chain, after), Objects: objects, Prefix: fmt.Sprint("to ", after, "/")}
		d.Route = func(_ int, keyGroup uint8) int { return Owner(keyGroup, after) }
		for _, c := range chains {
			if err := d.Deal(t.Context(), objects, c); err != nil {
				t.Fatal(err)
			}
		}
		got := map[string]string{}
		for index, c := range d.Chains {
			var s Store
			entries := s.Table(operator, 0)
			if err := c.Load(t.Context(), objects, &s); err != nil {
				t.Fatal(err)
			}
			for id := range entries.All() {
				if Owner(entries.KeyGroup(id), after) == index {
					got[string(entries.Key(id))] = string(entries.Value(id))
				}
			}
			for _, part := range c {
				if part.Bytes > dealtBytes+1<<15 {
					t.Errorf("parallelism %d has a part of %d bytes", after, part.Bytes)
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("parallelism %d has %d keys, want %d with the same values", after, len(got), len(want))
		}
	}

	d := Dealer{Route: func(int, uint8) int { return -1 }}
	if err := d.Deal(t.Context(), objects, chains[0]); err == nil {
		t.Error("state with no operator to take it was dropped")
	}
}
