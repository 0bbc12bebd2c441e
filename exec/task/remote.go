package task

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// A Peer is another process that runs subtasks of the same attempt. It passes each call on to the Network there,
// in order and without loss, or else fails the attempt. Any subtask may call it, and no call may block:
// credits bound what it has to hold.
type Peer interface {
	// Send leads to Network.Receive. It keeps the packet.
	Send(Packet)
	// Credit leads to Network.Credit.
	Credit(channel int)
}

// A Packet is a channel's message on its way between processes: rows, then a watermark, then perhaps a barrier.
type Packet struct {
	Channel int
	// Rows is one batch as a segment, or empty. The next three are what a segment leaves out of a batch.
	Rows          []byte
	Source, Split string
	Serials       []int64

	Watermark int64
	Barrier   *Barrier
}

// Place says which subtasks run elsewhere: peerOf returns nil for those that run here. Call it before any runs.
func (n *Network) Place(peerOf func(task, index int) Peer) {
	for _, c := range n.channels {
		from, to := peerOf(c.sender.task, c.sender.index), peerOf(c.to.owner.task, c.to.owner.index)
		if from == nil {
			c.remoteReceiver = to
		} else if to == nil {
			c.remoteSender = from
		}
	}
}

// Receive hands a Peer's packet to its subtask, which need not have started. It never blocks.
func (n *Network) Receive(ctx context.Context, p Packet) error {
	if p.Channel < 0 || p.Channel >= len(n.channels) || n.channels[p.Channel].remoteSender == nil {
		return sql.Errorf(sql.ProtocolViolation, "rows came for channel %d, which does not lead here from another process", p.Channel)
	}
	c := n.channels[p.Channel]
	rows, err := c.unpack(ctx, p)
	if err != nil {
		// What is stored is sound, so this must not look like damage, which would end the job for good.
		return sql.Errorf(sql.ProtocolViolation, "rows for channel %d cannot be read: %v", p.Channel, err)
	}
	select {
	case c.to.messages <- message{from: c, rows: rows, watermark: p.Watermark, barrier: p.Barrier}:
		return nil
	default:
		return sql.Errorf(sql.ProtocolViolation, "rows came for channel %d without a credit", p.Channel)
	}
}

// Credit lets a channel send to its Peer once more. It never blocks.
func (n *Network) Credit(channel int) error {
	if channel >= 0 && channel < len(n.channels) && n.channels[channel].remoteReceiver != nil {
		select {
		case n.channels[channel].free <- nil:
			return nil
		default:
		}
	}
	return sql.Errorf(sql.ProtocolViolation, "a credit came for channel %d, which has not used one", channel)
}

func (c *channel) pack(writer *segment.Writer, m message) (p Packet, err error) {
	p = Packet{Channel: c.id, Watermark: m.watermark, Barrier: m.barrier}
	if m.rows.Len == 0 {
		return p, nil
	}
	p.Source, p.Split, p.Serials = m.rows.Source, m.rows.Split, slices.Clone(m.rows.Serials)
	if err = writer.Add(m.rows); err == nil {
		p.Rows, _, _, err = writer.Finish()
	}
	return p, err
}

func (c *channel) unpack(ctx context.Context, p Packet) (*batch.Batch, error) {
	if len(p.Rows) == 0 {
		return batch.New(c.columnTypes), nil
	}
	batches, err := segment.Read(ctx, nil, table.Part{Inline: p.Rows, Bytes: int64(len(p.Rows))}, c.columnTypes)
	if err != nil {
		return nil, err
	}
	var rows batch.Batch
	if len(batches) == 1 {
		rows = *batches[0]
	} else { // A segment cuts a large batch up.
		rows = *batch.New(c.columnTypes)
		for _, piece := range batches {
			rows.Append(piece)
		}
	}
	if len(p.Serials) != 0 && len(p.Serials) != rows.Len {
		return nil, fmt.Errorf("%d rows came with %d serials", rows.Len, len(p.Serials))
	}
	rows.Source, rows.Split, rows.Serials = p.Source, p.Split, p.Serials
	return &rows, nil
}

// release returns the credit of a message whose rows have been used.
func (m message) release() {
	if peer := m.from.remoteSender; peer != nil {
		peer.Credit(m.from.id)
	} else {
		m.from.free <- m.rows
	}
}
