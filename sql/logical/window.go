package logical

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// A WindowKind is one of Flink's window table functions.
type WindowKind string

// The kinds of window.
const (
	Tumble   WindowKind = "TUMBLE"
	Hop      WindowKind = "HOP"
	Cumulate WindowKind = "CUMULATE"
	Session  WindowKind = "SESSION"
)

// A Window repeats each row once for each window that holds its time, and adds Start, End and Time.
type Window struct {
	Input Node
	Kind  WindowKind
	// EventTime is the id of a timestamp or timestamptz column. The added columns have its kind.
	EventTime int
	// Size is a window's length, CUMULATE's greatest length, or SESSION's gap. Slide is Size for TUMBLE and SESSION,
	// and CUMULATE's step. Fixed windows are aligned to Offset past 1970.
	// All three are microseconds and whole milliseconds.
	Size, Slide, Offset int64
	// SizeMonths and SlideMonths stand in place of a Size or a Slide of 0. OffsetMonths comes before Offset.
	// A size in months slides by months or whole days, or grows by months or by a step that divides a day.
	SizeMonths, SlideMonths, OffsetMonths int64
	// Zone, if set, is the time zone by whose wall clock the windows are cut.
	Zone string
	// Partition holds the ids of SESSION's PARTITION BY columns.
	Partition        []int
	Start, End, Time Column
	Pos              int
}

// Overlaps reports whether a row can be in more than one window.
func (n *Window) Overlaps() bool {
	const shortestMonth, longestMonth = 28 * types.MicrosPerDay, 31 * types.MicrosPerDay
	if n.SizeMonths != 0 && n.SlideMonths != 0 {
		return n.SizeMonths > n.SlideMonths
	}
	return n.Size+n.SizeMonths*longestMonth > n.Slide+n.SlideMonths*shortestMonth
}

func (n *Window) Columns() []Column {
	return slices.Concat(n.Input.Columns(), []Column{n.Start, n.End, n.Time})
}
func (n *Window) Inputs() []Node            { return []Node{n.Input} }
func (n *Window) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
