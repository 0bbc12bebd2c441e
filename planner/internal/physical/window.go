package physical

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

func (b *Builder) window(n *logical.Window) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	if n.Kind == logical.Session {
		return b.session(n, in, in.Columns)
	}
	spec, out := b.fixedWindow(n, in)
	return b.add(jobgraph.Operator{Window: &spec}, out, b.forward(in)), nil
}

// fixedWindow describes TUMBLE, HOP or CUMULATE and its output, but adds no operator.
func (b *Builder) fixedWindow(n *logical.Window, in Stream) (jobgraph.Window, Stream) {
	spec := jobgraph.Window{
		EventTime: in.Position(n.EventTime), Cumulates: n.Kind == logical.Cumulate, Zone: n.Zone,
		Size: n.Size, Slide: n.Slide, Offset: n.Offset,
		SizeMonths: n.SizeMonths, SlideMonths: n.SlideMonths, OffsetMonths: n.OffsetMonths,
	}
	out := in
	out.Columns = slices.Concat(in.Columns, []logical.Column{n.Start, n.End, n.Time})
	if in.Key != nil && n.Overlaps() {
		out.Key = slices.Concat(in.Key, tellWindowsApart(n))
	}
	origins := in.eventTimes[n.EventTime]
	if origins == nil {
		b.noticeNoWatermark(in, n)
		return spec, out
	}
	origins.judge()
	spec.DropsLate = true
	out.eventTimes = maps.Clone(in.eventTimes)
	out.eventTimes[n.Time.ID] = origins
	out.bounds = map[int]bound{n.Start.ID: {n, longest(n)}, n.End.ID: {n, 0}, n.Time.ID: {n, jobgraph.WindowTimeLag}}
	maps.Copy(out.bounds, in.bounds)
	return spec, out
}

// tellWindowsApart returns the columns in which the windows of one row differ.
func tellWindowsApart(n *logical.Window) []int {
	switch {
	case n.Kind == logical.Cumulate:
		return []int{n.End.ID}
	case n.Zone != "":
		return []int{n.Start.ID, n.End.ID}
	default:
		return []int{n.Start.ID}
	}
}

// longest returns a length that no window passes.
func longest(n *logical.Window) int64 {
	// Zones have moved across the date line, and the offsets in use span 26 hours.
	const greatestClockChange = 26 * types.MicrosPerHour
	length := n.Size + (n.SizeMonths/12*366+n.SizeMonths%12*31)*types.MicrosPerDay
	if n.Zone != "" {
		length += greatestClockChange
	}
	return length
}

func (b *Builder) noticeNoWatermark(in Stream, n *logical.Window) {
	if b.Streaming {
		b.Notices = append(b.Notices, fmt.Sprintf(
			"column %q has no watermark, so its windows never close: they are shown at once, updated, and kept for ever",
			in.Columns[in.Position(n.EventTime)].Name))
	}
}

// session passes on the given columns of its input, which include the partition's.
func (b *Builder) session(n *logical.Window, in Stream, columns []logical.Column) (Stream, error) {
	sources := in.eventTimes[n.EventTime]
	spec := &jobgraph.Session{
		EventTime: in.Position(n.EventTime), Gap: n.Size, Partition: in.positions(n.Partition),
		Closes: sources != nil, Updates: b.Streaming && (b.EmitUpdates || sources == nil), Retracts: !in.AppendOnly,
	}
	for _, c := range columns {
		spec.Columns = append(spec.Columns, in.Position(c.ID))
	}
	op := jobgraph.Operator{Session: spec}
	out := Stream{Columns: slices.Concat(columns, []logical.Column{n.Start, n.End, n.Time}), AppendOnly: !spec.Updates}
	switch {
	case spec.Closes && spec.Retracts:
		return Stream{}, sql.Unsupported("SESSION with a watermark over input that can be updated or deleted").At(n.Pos).
			WithHint("Read an append-only table: one with a WATERMARK and no PRIMARY KEY. TUMBLE, HOP and CUMULATE take changing input.")
	case spec.Closes:
		in = b.dropLate(in, n.EventTime)
		// A session is out once the input's watermark is past its end, and so the output's is past its window_time.
		out.eventTimes = map[int]origins{n.Time.ID: sources}
		out.bounds = map[int]bound{n.End.ID: {n, 1 - jobgraph.WindowTimeLag}, n.Time.ID: {n, 1}}
	default:
		b.noticeNoWatermark(in, n)
		op.StateTTL = b.StateTTL
	}
	if op.StateTTL == 0 && !slices.Contains(out.positions(in.Key), -1) {
		out.Key = in.Key
	}
	return b.add(op, out, b.keyBy(in, spec.Partition, b.Parallelism)), nil
}
