package window

import (
	"sort"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// A grid numbers the fixed windows, so that neither their starts nor their ends ever go back.
// The windows that hold a time are then a run of numbers.
//
// Bounds are worked out on the wall clock, and each stands for the first instant at which that clock reaches it.
// So the windows tile through daylight saving: one that the clock skips is empty, and one that it repeats is longer.
type grid struct {
	spec *jobgraph.Window
	zone types.Zone
}

// A slice is a stretch of time, [from, to), that lies in the windows first to last. There are none if first > last.
type slice struct {
	from, to    int64
	first, last int64
	// firstEnd and lastStart name the same run of windows without their numbers.
	firstEnd, lastStart int64
}

const (
	monthsPerYear = 12
	epochYear     = 1970
	// meanMonth is a 400-year cycle's share.
	meanMonth = 2_629_746 * types.MicrosPerSecond
)

func newGrid(spec *jobgraph.Window) (g grid, err error) {
	g.spec = spec
	if spec.Zone != "" {
		g.zone, err = types.LoadZone(spec.Zone)
	}
	return g, err
}

func (g grid) start(window int64) int64 {
	wall := g.step(window)
	switch spec := g.spec; {
	case spec.Cumulates && spec.SizeMonths != 0:
		month := monthOf(wall)
		wall = monthStart(month - floorMod(month-spec.OffsetMonths, spec.SizeMonths))
	case spec.Cumulates:
		wall -= floorMod(wall, spec.Size)
	}
	return g.instant(wall)
}

func (g grid) end(window int64) int64 {
	switch {
	case g.spec.Cumulates:
		return g.instant(g.step(window + 1))
	case g.spec.SizeMonths != 0:
		return g.instant(addMonths(g.step(window), g.spec.SizeMonths))
	default:
		return g.instant(g.step(window) + g.spec.Size)
	}
}

// step returns the wall-clock time, before the offset, that is a number of slides from 1970.
func (g grid) step(slides int64) int64 {
	if g.spec.SlideMonths != 0 {
		return monthStart(slides*g.spec.SlideMonths + g.spec.OffsetMonths)
	}
	return slides * g.spec.Slide
}

// instant adds the offset, and returns when the zone's clocks first show that time or a later one.
func (g grid) instant(wall int64) int64 {
	if wall += g.spec.Offset; g.spec.Zone == "" {
		return wall
	}
	byOffsetNear := func(near int64) int64 { return wall - (g.zone.ToLocal(near) - near) }
	byOld, byNew := byOffsetNear(wall-types.MicrosPerDay), byOffsetNear(wall+types.MicrosPerDay)
	switch {
	case g.zone.ToLocal(byOld) == wall:
		return byOld
	case g.zone.ToLocal(byNew) == wall:
		return byNew
	}
	return byNew + int64(sort.Search(int(byOld-byNew), func(i int) bool { return g.zone.ToLocal(byNew+int64(i)) >= wall }))
}

// stepNear guesses how many slides a time is from 1970. It is right where all slides are equally long.
func (g grid) stepNear(time int64) int64 {
	time -= g.spec.Offset + g.spec.OffsetMonths*meanMonth
	slide := g.spec.Slide + g.spec.SlideMonths*meanMonth
	return (time - floorMod(time, slide)) / slide
}

func (g grid) firstEndingAfter(time int64) int64 {
	guess := g.stepNear(time)
	if !g.spec.Cumulates {
		guess = g.stepNear(time-g.spec.Size-g.spec.SizeMonths*meanMonth) + 1
	}
	return firstPast(g.end, time, guess)
}

func (g grid) lastStartingBy(time int64) int64 {
	return firstPast(g.start, time, g.stepNear(time)+1) - 1
}

// sliceAt returns the slice that holds a time.
func (g grid) sliceAt(time int64) slice {
	s := slice{first: g.firstEndingAfter(time), last: g.lastStartingBy(time)}
	s.firstEnd, s.lastStart = g.end(s.first), g.start(s.last)
	s.from, s.to = max(g.end(s.first-1), s.lastStart), min(s.firstEnd, g.start(s.last+1))
	return s
}

// firstPast returns the first window whose bound is after a time. It costs the logarithm of the guess's error.
func firstPast(bound func(window int64) int64, time, guess int64) int64 {
	before, past := guess-1, guess
	for stride := int64(1); bound(past) <= time; stride *= 2 {
		before, past = past, past+stride
	}
	for stride := int64(1); bound(before) > time; stride *= 2 {
		before, past = before-stride, before
	}
	return before + 1 + int64(sort.Search(int(past-before-1), func(i int) bool { return bound(before+1+int64(i)) > time }))
}

// monthOf counts months from 1970.
func monthOf(wall int64) int64 {
	days, _ := types.SplitTimestamp(wall)
	year, month, _ := types.CivilDate(days)
	return (year-epochYear)*monthsPerYear + month - 1
}

func monthStart(month int64) int64 {
	inYear := floorMod(month, monthsPerYear)
	return types.DateOf(epochYear+(month-inYear)/monthsPerYear, inYear+1, 1) * types.MicrosPerDay
}

// addMonths moves a midnight. A day that the target month lacks becomes that month's last.
func addMonths(wall, months int64) int64 {
	month := monthOf(wall)
	return min(monthStart(month+months)+wall-monthStart(month), monthStart(month+months+1)-types.MicrosPerDay)
}

func floorMod(a, b int64) int64 {
	rest := a % b
	return rest + rest>>63&b
}
