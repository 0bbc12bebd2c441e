package physical

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

func (b *Builder) window(n *logical.Window) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	spec := &jobgraph.Window{EventTime: in.Position(n.EventTime), Size: n.Size, Slide: n.Slide, Offset: n.Offset}
	out := in
	out.Columns = n.Columns()
	if in.Key != nil && n.Overlaps() {
		out.Key = append(slices.Clone(in.Key), n.Start.ID)
	}
	if origins := in.eventTimes[n.EventTime]; origins != nil {
		origins.judge()
		spec.DropsLate = true
		out.eventTimes = maps.Clone(in.eventTimes)
		out.eventTimes[n.Time.ID] = origins
		out.bounds = map[int]bound{n.Start.ID: {n, n.Size}, n.End.ID: {n, 0}, n.Time.ID: {n, jobgraph.WindowTimeLag}}
		maps.Copy(out.bounds, in.bounds)
	} else if b.Streaming {
		b.Notices = append(b.Notices, fmt.Sprintf(
			"column %q has no watermark, so its windows never close: they are shown at once, updated, and kept for ever",
			in.Columns[spec.EventTime].Name))
	}
	return b.add(jobgraph.Operator{Window: spec}, out, b.forward(in)), nil
}
