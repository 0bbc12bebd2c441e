package explain

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

func windowTitle(spec *jobgraph.Window) string {
	if spec.Size == spec.Slide {
		return "Tumble"
	}
	return "Hop"
}

func describeWindow(op operator) description {
	return description{detail: windows(op.name(op.Window.EventTime), op.Window.Size, op.Window.Slide, op.Window.Offset)}
}

func describeWindowNode(n *logical.Window, name func(int) string) string {
	return "Window " + windows(name(n.EventTime), n.Size, n.Slide, n.Offset)
}

func describeSession(operator) description { return description{} }

func windows(column string, size, slide, offset int64) string {
	text := fmt.Sprintf("on %s, size %s", column, duration(size))
	if slide != size {
		text += ", slide " + duration(slide)
	}
	if offset != 0 {
		text += ", offset " + duration(offset)
	}
	return text
}
