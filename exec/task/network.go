package task

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// credits is how many messages a channel may have in flight. A sender with none left waits: that is backpressure.
const credits = 4

// A Network holds the channels between the subtasks of one attempt. Within a process, batches cross them by pointer.
type Network struct {
	// inboxes is indexed by task, then subtask.
	inboxes [][]*inbox
	// outgoing holds the edges that leave each operator, for each of its subtasks.
	outgoing map[int][][]edge
	channels []*channel
	convoy   convoy
}

// A place names a subtask.
type place struct{ task, index int }

// An edge is one subtask's end of an exchange.
type edge struct {
	// input is at position port among those of the operator with that ID.
	operator, port int
	input          jobgraph.Input
	channels       []*channel
}

// A channel carries messages in order from one subtask to one input of another.
type channel struct {
	id          int
	sender      place
	to          *inbox
	input       int
	columnTypes []types.Type
	// One of these is set if the channel has just one end in this process.
	remoteSender, remoteReceiver Peer
	// free holds the credits. Each is a batch to fill, or nil until one is needed.
	free chan *batch.Batch

	// The rest belongs to the receiver.
	watermark int64
	// blocked is set from the channel's barrier until all channels have delivered theirs.
	blocked bool
}

// A message is rows, then a watermark, then perhaps a barrier. It holds one credit, which is its batch.
type message struct {
	from      *channel
	rows      *batch.Batch
	watermark int64
	barrier   *Barrier
}

// An inbox has room for all the credits of its channels, so a send never blocks.
type inbox struct {
	owner    place
	channels []*channel
	messages chan message
}

// NewNetwork returns the channels for one attempt of a job. Every process numbers them alike.
func NewNetwork(graph *jobgraph.Graph) *Network {
	n := &Network{outgoing: map[int][][]edge{}}
	type origin struct {
		task        int
		columnTypes []types.Type
	}
	origins := map[int]origin{}
	for position, task := range graph.Tasks {
		for _, op := range task.Operators {
			origins[op.ID] = origin{position, op.Types()}
			n.outgoing[op.ID] = make([][]edge, task.Parallelism)
		}
		inboxes := make([]*inbox, task.Parallelism)
		for i := range inboxes {
			inboxes[i] = &inbox{owner: place{position, i}}
		}
		for port, input := range task.Operators[0].Inputs {
			from, edges := origins[input.Operator], n.outgoing[input.Operator]
			for sender := range edges {
				receivers := inboxes
				if input.Exchange == jobgraph.Forward {
					receivers = inboxes[sender : sender+1]
				}
				model := channel{sender: place{from.task, sender}, input: port, columnTypes: from.columnTypes}
				edges[sender] = append(edges[sender], edge{task.Operators[0].ID, port, input, n.connect(model, receivers)})
			}
		}
		for _, in := range inboxes {
			in.messages = make(chan message, credits*len(in.channels))
		}
		n.inboxes = append(n.inboxes, inboxes)
	}
	return n
}

// connect returns a channel like model to each of the receivers.
func (n *Network) connect(model channel, receivers []*inbox) []*channel {
	var channels []*channel
	for _, to := range receivers {
		c := model
		c.id, c.to, c.free, c.watermark = len(n.channels), to, make(chan *batch.Batch, credits), batch.NoWatermark
		for range credits {
			c.free <- nil
		}
		n.channels, to.channels, channels = append(n.channels, &c), append(to.channels, &c), append(channels, &c)
	}
	return channels
}
