package chain

import (
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/operator"
)

// Measure has a node tell probe of every call. Those of an ad-hoc statement have none.
func (c *Chain) Measure(n *Node, probe *gauge.Probe) { n.probe, n.state = probe, c.env.State }

// Enter charges the time until Leave to the node, less that of the nodes after it. A source's driver calls them too.
func (n *Node) Enter(input, rows int) (outer gauge.Activity) {
	if n.probe != nil {
		outer = n.probe.Enter(input, rows)
	}
	return outer
}

// Leave takes what Enter returned.
func (n *Node) Leave(outer gauge.Activity) {
	if n.probe == nil {
		return
	}
	standing := gauge.Standing{Watermark: n.watermark}
	standing.StateBytes, standing.SpilledBytes = n.state.Size(n.spec.ID)
	if sieve, ok := n.op.(operator.Sieve); ok {
		standing.FiltersPassed = sieve.FiltersPassed()
	}
	n.probe.Leave(outer, standing)
}
