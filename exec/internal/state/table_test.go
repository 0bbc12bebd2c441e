package state

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestValuesSurviveChangesOfLength(t *testing.T) {
	random, table := rand.New(rand.NewPCG(1, 2)), NewTable(0)
	var values [20][]byte
	for step := range 3000 {
		key := random.IntN(len(values))
		values[key] = bytes.Repeat([]byte{byte(step)}, []int{0, 200, 200, 200}[random.IntN(4)]+random.IntN(12))
		table.SetValue(table.Upsert([]byte{byte(key)}, 0), values[key])
		for id := range table.All() {
			if table.Fetch(id); !bytes.Equal(table.Value(id), values[table.Key(id)[0]]) {
				t.Fatalf("step %d spoiled the value of key %d", step, table.Key(id)[0])
			}
		}
	}
}

func TestAValueOfAboutTheSameLengthTakesNoMoreRoom(t *testing.T) {
	table := NewTable(0)
	id := table.Upsert([]byte("key"), 0)
	table.SetValue(id, make([]byte, 320))
	before := table.DataBytes()
	for _, length := range []int{330, 300, 325} {
		if table.SetValue(id, make([]byte, length)); table.DataBytes() != before {
			t.Errorf("a value of %d bytes took the table from %d to %d", length, before, table.DataBytes())
		}
	}
}
