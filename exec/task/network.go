package task

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// credits is how many messages a channel may have in flight. A sender with none left waits: that is backpressure.
const credits = 4

// A Network holds the channels between the subtasks of one attempt. Batches cross them by pointer.
type Network struct {
	// inboxes is indexed by task, then subtask.
	inboxes [][]*inbox
	// outgoing holds the edges that leave each operator, for each of its subtasks.
	outgoing map[int][][]edge
}

// An edge is one subtask's end of an exchange.
type edge struct {
	input    jobgraph.Input
	channels []*channel
}

// A channel carries messages in order from one subtask to one input of another.
type channel struct {
	to    *inbox
	input int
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
	channels []*channel
	messages chan message
}

// NewNetwork returns the channels for one attempt of a job.
func NewNetwork(graph *jobgraph.Graph) *Network {
	n := &Network{outgoing: map[int][][]edge{}}
	parallelism := map[int]int{}
	for _, task := range graph.Tasks {
		for _, op := range task.Operators {
			parallelism[op.ID] = task.Parallelism
			n.outgoing[op.ID] = make([][]edge, task.Parallelism)
		}
		inboxes := make([]*inbox, task.Parallelism)
		for i := range inboxes {
			inboxes[i] = &inbox{}
		}
		for position, input := range task.Operators[0].Inputs {
			for sender := range parallelism[input.Operator] {
				receivers := inboxes
				if input.Exchange == jobgraph.Forward {
					receivers = inboxes[sender : sender+1]
				}
				edges := &n.outgoing[input.Operator][sender]
				*edges = append(*edges, connect(input, position, receivers))
			}
		}
		for _, in := range inboxes {
			in.messages = make(chan message, credits*len(in.channels))
		}
		n.inboxes = append(n.inboxes, inboxes)
	}
	return n
}

func connect(input jobgraph.Input, position int, receivers []*inbox) edge {
	e := edge{input: input}
	for _, to := range receivers {
		c := &channel{to: to, input: position, free: make(chan *batch.Batch, credits), watermark: batch.NoWatermark}
		for range credits {
			c.free <- nil
		}
		to.channels = append(to.channels, c)
		e.channels = append(e.channels, c)
	}
	return e
}
