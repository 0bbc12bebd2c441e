package gauge

import (
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// period is the time between two marks. Recent counts from the mark before the last.
const period = 5 * time.Second

// A Gauge measures one subtask. Any goroutine may call Read. The other methods, and those of its probes
// and samplers, are for the subtask's own. The lock is never held while the subtask works or waits.
type Gauge struct {
	began time.Time

	mu      sync.Mutex
	figures Subtask
	probes  []Probe
	doing   Activity
	// rested is when the subtask was last idle.
	rested       time.Duration
	older, newer mark
	samplers     []*Sampler
	splits       func() []Split
	stopped      bool
}

// An Activity is what a subtask's time is being spent on.
type Activity struct {
	use use
	// operator is the one that is charged, if any.
	operator *Operator
}

type use uint8

const (
	working use = iota
	idling
	sending
	storing
)

// A mark holds the totals at a multiple of period.
type mark struct {
	times  Times
	counts []Counts
}

// New returns the gauge of a subtask that begins now, by restoring its state.
func New(graph *jobgraph.Graph, task, index int) *Gauge {
	specs := graph.Tasks[task].Operators
	g := &Gauge{began: time.Now(), figures: Subtask{Task: task, Index: index, Restoring: true, Operators: make([]Operator, len(specs))}}
	g.older.counts, g.newer.counts = make([]Counts, len(specs)), make([]Counts, len(specs))
	for i, spec := range specs {
		op, inputs := &g.figures.Operators[i], max(1, len(spec.Inputs))
		op.Watermark, op.Inputs, op.Settled = batch.NoWatermark, make([]int64, inputs), make([]int64, inputs)
		g.probes = append(g.probes, Probe{gauge: g, operator: op, firstClose: batch.EndOfTime, holdsNoRows: spec.Calc != nil})
	}
	return g
}

// Probe returns that of the operator at a position in the task.
func (g *Gauge) Probe(position int) *Probe { return &g.probes[position] }

// Restored says that the state is loaded. For a source, splits lists them, on whichever goroutine reads.
func (g *Gauge) Restored(splits func() []Split) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.figures.Restoring, g.splits = false, splits
}

// Stop ends the subtask's time.
func (g *Gauge) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settle()
	g.stopped = true
}

// Idle begins a wait for input. Like the other beginnings, it returns what to Resume afterwards.
func (g *Gauge) Idle() Activity { return g.Resume(Activity{use: idling}) }

// Storing begins a wait for storage.
func (g *Gauge) Storing() Activity { return g.Resume(Activity{storing, g.doing.operator}) }

// Resume goes on with an activity, and returns the one that this ends.
func (g *Gauge) Resume(next Activity) Activity {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.turnTo(next)
}

// Reject counts a rejection against the operator at work. A negative weight withdraws one.
func (g *Gauge) Reject(rejection Rejection, weight int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if op := g.doing.operator; op != nil {
		op.Total.Rejected += weight
	}
	if last := &g.figures.Rejection; weight > 0 {
		*last = rejection
	} else if last.Raw == rejection.Raw {
		*last = Rejection{}
	}
}

func (g *Gauge) turnTo(next Activity) Activity {
	g.settle()
	ended := g.doing
	g.doing = next
	return ended
}

// settle brings the times up to now. The subtask has done one thing since the last call,
// so the marks that have fallen due meanwhile can be made after the fact, and need no timer.
func (g *Gauge) settle() {
	if g.stopped {
		return
	}
	now := time.Since(g.began)
	if due := g.newer.times.Span() + period; now >= due {
		for at := max(due, now.Truncate(period)-period); at <= now; at += period {
			g.spendUntil(at)
			g.older, g.newer = g.newer, g.older
			g.newer.times = g.figures.Total
			for i := range g.newer.counts {
				g.newer.counts[i] = g.figures.Operators[i].Total
			}
		}
	}
	g.spendUntil(now)
}

func (g *Gauge) spendUntil(at time.Duration) {
	total := &g.figures.Total
	spent := at - total.Span()
	switch g.doing.use {
	case working:
		total.Busy += spent
	case idling:
		total.Idle, g.rested = total.Idle+spent, at
	case sending:
		total.Blocked += spent
	case storing:
		total.Storing += spent
	}
	switch op := g.doing.operator; {
	case op == nil:
	case g.doing.use == working:
		op.Total.Busy += spent
	default:
		op.Total.Blocked += spent
	}
}

// Read returns the figures as they are now.
func (g *Gauge) Read() Subtask {
	figures, splits := g.copyFigures()
	if splits != nil {
		figures.Splits = Abridge(splits())
	}
	return figures
}

func (g *Gauge) copyFigures() (Subtask, func() []Split) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settle()
	s := g.figures
	s.Recent, s.Unrested, s.Operators = s.Total.Plus(g.older.times, -1), s.Total.Span()-g.rested, slices.Clone(s.Operators)
	for i := range s.Operators {
		op := &s.Operators[i]
		op.Recent, op.Inputs, op.Settled = op.Total.Plus(g.older.counts[i], -1), slices.Clone(op.Inputs), slices.Clone(op.Settled)
	}
	for _, sampler := range g.samplers {
		if sampler.keys.Rows > 0 {
			s.Keys = append(s.Keys, sampler.estimate())
		}
	}
	s.Rejection = s.Rejection.Abridged()
	return s, g.splits
}
