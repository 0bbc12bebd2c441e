package task

import (
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/sql"
)

type deafPeer struct{}

func (deafPeer) Send(Packet) {}
func (deafPeer) Credit(int)  {}

func TestPacketsThatAreRefused(t *testing.T) {
	network := newJob(t).subtasks[union].config.Network
	network.Place(func(task, _ int) Peer {
		if task == left {
			return deafPeer{}
		}
		return nil
	})
	c := network.channels[left]
	rows := batch.New(c.columnTypes)
	rows.Cols[0].Ints, rows.Len = []int64{7, 8}, 2
	sound, err := c.pack(segment.NewWriter(c.columnTypes), message{rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	refused := func(what string, err error) {
		t.Helper()
		if err == nil || sql.AsError(err).Code != sql.ProtocolViolation || !Passing(err) {
			t.Fatalf("%s gave %v, want a fault that restarts the job", what, err)
		}
	}

	for i := range sound.Rows {
		damaged := sound
		damaged.Rows = slices.Clone(sound.Rows)
		damaged.Rows[i] ^= 1
		refused("a flipped bit", network.Receive(t.Context(), damaged))
	}
	refused("a packet for a local channel", network.Receive(t.Context(), Packet{Channel: right}))
	refused("a credit for a channel that leads here", network.Credit(left))

	for range 2 * credits { // The inbox also has room for the other channel.
		if err := network.Receive(t.Context(), sound); err != nil {
			t.Fatal(err)
		}
	}
	refused("a packet with no credit", network.Receive(t.Context(), sound))
	if got := (<-c.to.messages).rows.Cols[0].Ints; !slices.Equal(got, rows.Cols[0].Ints) {
		t.Errorf("%v arrived", got)
	}
}
