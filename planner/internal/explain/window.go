package explain

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

func windowTitle(spec *jobgraph.Window) string {
	switch {
	case spec.Slices:
		return "Slice"
	case spec.Cumulates:
		return "Cumulate"
	case spec.Tumbles():
		return "Tumble"
	default:
		return "Hop"
	}
}

func describeWindow(op operator) description {
	if op.Window.FirstEnd != nil {
		return description{detail: "each slice's partial results, for each of its windows"}
	}
	return description{detail: windows(op.name(op.Window.EventTime), op.Window)}
}

func describeWindowNode(n *logical.Window, name func(int) string) string {
	if n.Kind == logical.Session {
		return "Window " + sessions(n.EventTime, n.Size, n.Partition, name)
	}
	return "Window " + windows(name(n.EventTime), &jobgraph.Window{
		Size: n.Size, Slide: n.Slide, Offset: n.Offset, Cumulates: n.Kind == logical.Cumulate, Zone: n.Zone,
		SizeMonths: n.SizeMonths, SlideMonths: n.SlideMonths, OffsetMonths: n.OffsetMonths,
	})
}

func describeSession(op operator) description {
	spec := op.Session
	d := description{detail: sessions(spec.EventTime, spec.Gap, spec.Partition, op.name), state: "the rows of each open session"}
	switch {
	case spec.Closes:
		d.state += ", freed when the watermark passes its end"
	case spec.Retracts && op.StateTTL == 0:
		d.state += ", freed when they are deleted"
	default:
		d.state += neverFreed
	}
	if !spec.Updates {
		d.timing = "A session's rows come out once, when the watermark is past its end or the input ends."
	}
	return d
}

func sessions(eventTime int, gap int64, partition []int, name func(int) string) string {
	text := fmt.Sprintf("on %s, gap %s", name(eventTime), duration(gap))
	if len(partition) > 0 {
		text += ", for each " + list(partition, func(_ int, column int) string { return name(column) })
	}
	return text
}

func windows(column string, w *jobgraph.Window) string {
	text := fmt.Sprintf("on %s, size %s", column, calendarLength(w.SizeMonths, w.Size))
	switch {
	case w.Cumulates:
		text += ", step " + calendarLength(w.SlideMonths, w.Slide)
	case !w.Tumbles():
		text += ", slide " + calendarLength(w.SlideMonths, w.Slide)
	}
	if w.Offset != 0 || w.OffsetMonths != 0 {
		text += ", offset " + calendarLength(w.OffsetMonths, w.Offset)
	}
	if w.Zone != "" {
		text += ", in " + w.Zone
	}
	return text
}

func calendarLength(months, micros int64) string {
	length := types.SpanBetween(0, micros)
	length.Months = int32(months)
	return length.String()
}
