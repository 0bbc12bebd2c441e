// Package chain joins operators by function calls. A subtask builds one chain for its task,
// and an ad-hoc statement builds one for its whole graph.
package chain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/aggregate"
	"github.com/millrace-sql/millrace/exec/internal/generate"
	"github.com/millrace-sql/millrace/exec/internal/join"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/over"
	"github.com/millrace-sql/millrace/exec/internal/spill"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/internal/topn"
	"github.com/millrace-sql/millrace/exec/internal/wallclock"
	"github.com/millrace-sql/millrace/exec/internal/window"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Chain is a set of operators, each added after those that feed it. One goroutine makes every call.
type Chain struct {
	graph *jobgraph.Graph
	env   operator.Env
	nodes []*Node
}

// A Node is an operator in a chain.
type Node struct {
	spec    *jobgraph.Operator
	op      operator.Operator
	outputs []output
	// watermarks holds one for each input. The node's own is the least of them.
	watermarks []int64
	watermark  int64

	// These two are nil unless the node is measured.
	probe *gauge.Probe
	state *state.Store
}

type output struct {
	node  *Node
	input int
	// satisfied is set once the node has said that it wants no more rows.
	satisfied bool
}

// New returns an empty chain. Env holds what all its operators share.
func New(graph *jobgraph.Graph, env operator.Env) *Chain {
	env.BatchRows = graph.BatchRows
	return &Chain{graph: graph, env: env}
}

// Add builds an operator and feeds it from those of its inputs that are in the chain.
// A source becomes a node that passes on whatever its driver pushes. A sink is built by newSink.
func (c *Chain) Add(spec *jobgraph.Operator, newSink func(operator.Env) operator.Operator) (*Node, error) {
	n := newNode(spec, max(1, len(spec.Inputs)))
	env := c.env
	env.Spec, env.Emit = spec, n.emit
	if env.Interrupted != nil { // One row of a source can keep a join or a series busy for hours.
		env.Emit = func(b *batch.Batch) error {
			if err := c.env.Interrupted(); err != nil {
				return err
			}
			return n.emit(b)
		}
	}
	for i, input := range spec.Inputs {
		env.Inputs = append(env.Inputs, c.graph.Operator(input.Operator).Columns)
		if from := c.Node(input.Operator); from != nil {
			from.outputs = append(from.outputs, output{node: n, input: i})
		}
	}
	var err error
	if spec.Sink != nil {
		n.op = newSink(env)
	} else {
		n.op, err = spill.Govern(env, build)
	}
	c.nodes = append(c.nodes, n)
	return n, err
}

func build(env operator.Env) (operator.Operator, error) {
	switch spec := env.Spec; {
	case spec.Source != nil || spec.Values != nil || spec.Union != nil:
		return relay{emit: env.Emit}, nil
	case spec.Calc != nil:
		return operator.NewCalc(env)
	case spec.Window != nil:
		return window.New(env)
	case spec.Session != nil:
		return window.NewSession(env)
	case spec.DropLate != nil:
		return operator.NewDropLate(env), nil
	case spec.Generate != nil:
		return generate.New(env)
	case spec.Join != nil:
		return join.New(env)
	case spec.TopN != nil:
		return topn.New(env)
	case spec.Over != nil:
		return over.New(env)
	case spec.Stamp != nil:
		return wallclock.NewStamp(env)
	case spec.ClockFilter != nil:
		return wallclock.NewFilter(env)
	case spec.Aggregate != nil:
		return aggregate.New(env)
	case spec.Sort != nil:
		return operator.NewSort(env)
	case spec.Limit != nil:
		return operator.NewLimit(env)
	default:
		return nil, fmt.Errorf("operator %d is of a kind that this release does not know", spec.ID)
	}
}

// Attach feeds op, which is not in the graph and emits nothing, from a node.
func (c *Chain) Attach(from *Node, op operator.Operator) {
	n := newNode(nil, 1)
	n.op = op
	from.outputs = append(from.outputs, output{node: n})
	c.nodes = append(c.nodes, n)
}

func newNode(spec *jobgraph.Operator, inputs int) *Node {
	return &Node{spec: spec, watermark: batch.NoWatermark, watermarks: slices.Repeat([]int64{batch.NoWatermark}, inputs)}
}

// Node returns the node of an operator, or nil if it is not in the chain.
func (c *Chain) Node(id int) *Node {
	for _, n := range c.nodes {
		if n.spec != nil && n.spec.ID == id {
			return n
		}
	}
	return nil
}

// Restored tells the operators that their state is loaded.
func (c *Chain) Restored() {
	for _, n := range c.nodes {
		outer := n.Enter(0, 0)
		if restorer, ok := n.op.(operator.Restorer); ok {
			restorer.Restored()
		}
		n.Leave(outer)
	}
}

// Flush tells each operator the time of a barrier and flushes it, after those that feed it.
func (c *Chain) Flush(now int64) error {
	for _, n := range c.nodes {
		if err := n.flush(now); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) flush(now int64) error {
	defer n.Leave(n.Enter(0, 0))
	if err := n.tick(now); err != nil {
		return err
	}
	if err := n.op.Flush(); err != nil || n.probe == nil {
		return err
	}
	n.probe.Flushed(n.held())
	return nil
}

// Relieve charges each operator to its budget, and spills those that the budget wants to.
func (c *Chain) Relieve() error {
	for _, n := range c.nodes {
		if governor, ok := n.op.(*spill.Governor); ok {
			outer := n.Enter(0, 0)
			err := governor.Relieve()
			if n.Leave(outer); err != nil {
				return err
			}
		}
	}
	return c.env.State.SettlePaged()
}

// Held adds up what the operators hold back for the watermark.
func (c *Chain) Held() (groups, nextClose int64) {
	for _, n := range c.nodes {
		if held, closes := n.held(); held > 0 {
			if groups == 0 || closes < nextClose {
				nextClose = closes
			}
			groups += held
		}
	}
	return groups, nextClose
}

func (n *Node) held() (groups, nextClose int64) {
	if holder, ok := n.op.(operator.Holder); ok {
		return holder.Held()
	}
	return 0, 0
}

// Process lends a batch to the node. It returns operator.ErrEnough once nothing after the node wants more.
func (n *Node) Process(input int, b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	defer n.Leave(n.Enter(input, b.Len))
	return n.op.Process(input, b)
}

// Advance moves the watermark of one input, and passes the node's own on if that moved.
func (n *Node) Advance(input int, watermark int64) error {
	if watermark <= n.watermarks[input] {
		return nil
	}
	defer n.Leave(n.Enter(input, 0))
	n.watermarks[input] = watermark
	own := slices.Min(n.watermarks)
	var err error
	if pacer, ok := n.op.(operator.Pacer); ok {
		own, err = pacer.Pace(n.watermarks)
	} else if own > n.watermark {
		err = n.op.Advance(own)
	}
	if errors.Is(err, operator.ErrEnough) {
		own, err = batch.EndOfTime, nil
	}
	if err != nil || own <= n.watermark {
		return err
	}
	n.watermark = own
	for _, out := range n.outputs {
		if err := out.node.Advance(out.input, own); err != nil {
			return err
		}
	}
	return nil
}

// Watermark returns the node's watermark.
func (n *Node) Watermark() int64 { return n.watermark }

func (n *Node) emit(b *batch.Batch) error {
	if n.probe != nil {
		n.probe.Emitted(b.Len)
	}
	result := operator.ErrEnough
	for i := range n.outputs {
		out := &n.outputs[i]
		if out.satisfied {
			continue
		}
		switch err := out.node.Process(out.input, b); {
		case errors.Is(err, operator.ErrEnough):
			out.satisfied = true
		case err != nil:
			return err
		default:
			result = nil
		}
	}
	return result
}

type relay struct {
	operator.Streamlined
	emit func(*batch.Batch) error
}

func (r relay) Process(_ int, b *batch.Batch) error { return r.emit(b) }
