// Package spill keeps an operator within its memory budget. While the state fits, the operator runs as it is,
// and is charged after each call.
//
// Once it does not, all of it moves to disk, and input is held back until there is enough or a barrier comes. The input
// is then worked off in rounds. A round builds the operator afresh, restores into it the state of some keys, replays
// their rows and the watermarks, flushes it, and writes the state back. To the operator that is no different from being
// one of many subtasks that restart often, so spilling needs no code of its own in any of them.
package spill

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Governor stands in for an operator. It is a Restorer, Holder, Pacer and Ticker, whichever of those that one is.
type Governor struct {
	env     operator.Env
	build   func(operator.Env) (operator.Operator, error)
	holding *state.Holding
	// keys holds the key columns of each input, or is nil if the operator cannot spill.
	keys [][]int

	instance
	// watermarks holds the latest of each input, and output is the operator's own.
	watermarks []int64
	output     int64

	// The rest serves once the state has spilled. Settled holds the watermarks that it has been brought to.
	settled []int64
	backlog backlog
	held    int64
	// pieces holds, for each input, a batch into which a round gathers its rows.
	pieces []*batch.Batch
}

// Govern builds an operator. If it holds any state, and env.State has a budget, the result is its Governor.
func Govern(env operator.Env, build func(operator.Env) (operator.Operator, error)) (operator.Operator, error) {
	if !env.State.Limited() {
		return build(env)
	}
	h := env.State.Holding(env.Spec.ID)
	h.Name = fmt.Sprintf("%s (operator %d)", kindOf(env.Spec), env.Spec.ID)
	op, err := build(env)
	// A source makes its tables later.
	if err != nil || !h.HasTables() && env.Spec.Source == nil {
		return op, err
	}
	g := &Governor{env: env, build: build, holding: h, output: batch.NoWatermark}
	g.watermarks = slices.Repeat([]int64{batch.NoWatermark}, max(1, len(env.Inputs)))
	g.instance = newInstance(op, len(g.watermarks))
	if spiller, ok := op.(operator.Spiller); ok && len(spiller.KeyColumns(0)) > 0 {
		g.allowSpill(spiller)
	}
	return g, nil
}

func (g *Governor) allowSpill(spiller operator.Spiller) {
	for input := range g.watermarks {
		g.keys = append(g.keys, spiller.KeyColumns(input))
	}
	var keyTypes []types.Type
	for _, column := range g.keys[0] {
		keyTypes = append(keyTypes, g.env.Inputs[0][column].Type)
	}
	g.pieces, g.settled = make([]*batch.Batch, len(g.keys)), slices.Clone(g.watermarks)
	g.holding.AllowSpill(func(key []byte) int { return len(key) - len(rowcode.SkipKey(key, keyTypes)) })
}

func kindOf(spec *jobgraph.Operator) string {
	switch {
	case spec.Aggregate != nil:
		return "the aggregate"
	case spec.Join != nil:
		return "the join"
	case spec.Session != nil:
		return "the session window"
	case spec.TopN != nil:
		return "the top-N"
	case spec.Over != nil:
		return "the window function"
	case spec.ClockFilter != nil:
		return "the condition on now()"
	case spec.Source != nil:
		return "the source"
	default:
		return "the use of the clock or of random values"
	}
}

// Restored leaves state that spilled as it was loaded to the first round.
func (g *Governor) Restored() {
	if !g.holding.Spilled() {
		g.restored()
	}
}

func (g *Governor) Process(input int, b *batch.Batch) error {
	if err := g.returnIfFits(); err != nil {
		return err
	}
	if !g.holding.Spilled() {
		return g.relieveAfter(g.op.Process(input, b))
	}
	if g.backlog.add(input, b, g.keys[input], g.watermarks); g.backlog.bytes >= g.holding.RoundBytes() {
		return g.workOff(state.Between)
	}
	return g.Relieve()
}

// Pace holds the watermark of an operator that has spilled behind the rows that it has yet to see.
func (g *Governor) Pace(watermarks []int64) (int64, error) {
	if copy(g.watermarks, watermarks); g.holding.Spilled() {
		return g.output, nil
	}
	err := g.relieveAfter(g.pace(g.watermarks, &g.output))
	return g.output, err
}

// Advance is Pace for one watermark of all inputs.
func (g *Governor) Advance(watermark int64) error {
	_, err := g.Pace(slices.Repeat([]int64{watermark}, len(g.watermarks)))
	return err
}

func (g *Governor) Tick(now int64) error {
	if err := g.returnIfFits(); err != nil {
		return err
	}
	if g.holding.Spilled() {
		return g.workOff(now)
	}
	g.env.Ticked = now
	return g.tick(now)
}

func (g *Governor) Flush() error {
	if g.holding.Spilled() {
		return g.workOff(state.Between)
	}
	return g.relieveAfter(g.op.Flush())
}

func (g *Governor) NextTick() int64 {
	if g.holding.Spilled() {
		return g.holding.NextDue(state.Ticks)
	}
	return g.nextTick()
}

func (g *Governor) Held() (groups, nextClose int64) {
	if g.holding.Spilled() {
		return g.held, g.holding.NextDue(state.Watermark)
	}
	return g.holds()
}

func (g *Governor) relieveAfter(err error) error {
	if err != nil {
		return err
	}
	return g.Relieve()
}

// Relieve charges the operator, and spills it if the budget says so.
func (g *Governor) Relieve() error {
	if g.holding.Spilled() {
		return g.holding.Charge(g.backlog.bytes)
	}
	if err := g.holding.Charge(g.buffered()); err != nil || !g.holding.Pressed() {
		return err
	}
	copy(g.settled, g.watermarks)
	g.held = 0
	return g.evict(state.Between)
}

// returnIfFits takes the state back into memory once it has shrunk, or the budget has room again.
func (g *Governor) returnIfFits() error {
	if !g.holding.Spilled() || len(g.backlog.batches) > 0 || !g.holding.Fits() {
		return nil
	}
	if err := g.rebuild(); err != nil {
		return err
	}
	if err := g.holding.Return(); err != nil {
		return err
	}
	if err := g.resume(); err != nil {
		return err
	}
	return g.pace(g.watermarks, &g.output)
}
