package spill

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A backlog is the input that an operator on disk has yet to see.
type backlog struct {
	batches []heldBatch
	// rows holds each row's partition, followed by its number among all rows.
	rows  []uint64
	bytes int
	keys  rowcode.Keys
}

type heldBatch struct {
	*batch.Batch
	input int
	// end is the number of the row after its last, and watermarks are those that came before it.
	end        uint32
	watermarks []int64
}

// vectorBytes is about what a column of a held batch takes before its first row.
const vectorBytes = 320

func (l *backlog) add(input int, b *batch.Batch, keyColumns []int, watermarks []int64) {
	l.keys.Encode(b, keyColumns)
	for _, hash := range l.keys.Hashes {
		l.rows = append(l.rows, uint64(state.PartitionOf(hash))<<32|uint64(len(l.rows)))
	}
	l.batches = append(l.batches, heldBatch{b.Clone(), input, uint32(len(l.rows)), slices.Clone(watermarks)})
	l.bytes += b.Size() + 8*b.Len + vectorBytes*(1+len(b.Cols))
}

// workOff brings the state on disk up to date with the backlog, the watermarks and a tick.
func (g *Governor) workOff(now int64) error {
	if err := g.holding.Survey(g.survey); err != nil {
		return err
	}
	rows := g.backlog.rows
	slices.Sort(rows)
	var partitions []state.Partition
	for _, row := range rows {
		partitions = append(partitions, state.Partition(row>>32))
	}
	if err := g.rounds(slices.Compact(partitions), rows, now); err != nil {
		return err
	}
	g.backlog = backlog{keys: g.backlog.keys}
	if !slices.Equal(g.settled, g.watermarks) || now != state.Between {
		if err := g.workOffDues(now); err != nil {
			return err
		}
	}
	return g.Relieve()
}

// workOffDues visits the partitions that have had no rows but whose time has come, and then moves the output's watermark.
func (g *Governor) workOffDues(now int64) error {
	if err := g.rebuild(); err != nil {
		return err
	}
	reached, visit := slices.Min(g.watermarks), func(due []state.Partition) error { return g.rounds(due, nil, now) }
	gate, isGate := g.op.(operator.Gate)
	if isGate {
		reached = gate.Reached(g.watermarks)
	}
	if !slices.Equal(g.settled, g.watermarks) {
		if err := g.holding.Due(state.Watermark, reached, visit); err != nil {
			return err
		}
		copy(g.settled, g.watermarks)
	}
	if now != state.Between {
		if err := g.holding.Due(state.Ticks, now, visit); err != nil {
			return err
		}
		g.env.Ticked = now
	}
	if isGate && min(g.holding.NextDue(state.Watermark), g.holding.NextDue(state.Ticks)) != batch.EndOfTime {
		return nil
	}
	// An operator with no state tells its watermark as well as any.
	if err := g.rebuild(); err != nil {
		return err
	}
	return g.pace(g.watermarks, &g.output)
}

// survey learns what the partitions of a restore wait for.
func (g *Governor) survey(partitions []state.Partition) (err error) {
	for len(partitions) > 0 {
		if partitions, _, err = g.load(partitions, nil); err != nil {
			return err
		}
		g.restored()
		if err := g.evict(state.Between); err != nil {
			return err
		}
	}
	return nil
}

// rounds works through partitions and their rows, which are both in order.
func (g *Governor) rounds(partitions []state.Partition, rows []uint64, now int64) (err error) {
	for len(partitions) > 0 {
		var taken int
		if partitions, taken, err = g.load(partitions, rows); err != nil {
			return err
		}
		if err := g.resume(); err != nil {
			return err
		}
		if err := g.replay(rows[:taken]); err != nil {
			return err
		}
		if err := g.evict(now); err != nil {
			return err
		}
		rows = rows[taken:]
	}
	return nil
}

func (g *Governor) rebuild() error {
	g.holding.Rewind()
	op, err := g.build(g.env)
	g.instance = newInstance(op, len(g.watermarks))
	return err
}

// load starts a round with as many partitions as leave room for what their rows may add.
// It returns the others, and how many rows belong to the round.
func (g *Governor) load(partitions []state.Partition, rows []uint64) (rest []state.Partition, taken int, err error) {
	if err := g.rebuild(); err != nil {
		return nil, 0, err
	}
	room, rowBytes := g.holding.RoundBytes(), g.holding.EntryBytes()+2*g.backlog.bytes/max(1, len(g.backlog.rows))
	for i, p := range partitions {
		if err := g.holding.Load(p); err != nil {
			return nil, 0, err
		}
		for taken < len(rows) && state.Partition(rows[taken]>>32) == p {
			taken++
		}
		if g.holding.Bytes()+taken*rowBytes >= room {
			return partitions[i+1:], taken, nil
		}
	}
	return nil, taken, nil
}

// resume puts an operator whose tables are loaded where it was when they were evicted.
func (g *Governor) resume() error {
	g.restored()
	groups, _ := g.holds()
	g.held -= groups
	if _, paces := g.op.(operator.Pacer); !paces {
		copy(g.given, g.settled) // Only a Pacer remembers watermarks.
	}
	return g.pace(g.settled, new(int64))
}

// replay gives the operator some rows of the backlog, and the watermarks between and after them, as they came.
func (g *Governor) replay(rows []uint64) error {
	numbers := make([]uint32, len(rows))
	for i, row := range rows {
		numbers[i] = uint32(row)
	}
	slices.Sort(numbers)
	var picked []int32
	for _, b := range g.backlog.batches {
		for picked = picked[:0]; len(numbers) > 0 && numbers[0] < b.end; numbers = numbers[1:] {
			picked = append(picked, int32(b.Len)-int32(b.end-numbers[0]))
		}
		if len(picked) == 0 {
			continue
		}
		if err := g.pace(b.watermarks, new(int64)); err != nil {
			return err
		}
		if err := g.op.Process(b.input, g.gather(b, picked)); err != nil {
			return err
		}
	}
	return g.pace(g.watermarks, new(int64))
}

func (g *Governor) gather(b heldBatch, rows []int32) *batch.Batch {
	if g.pieces[b.input] == nil {
		g.pieces[b.input] = batch.New(b.Types())
	}
	piece := g.pieces[b.input]
	piece.Reset()
	piece.AppendRows(b.Batch, rows)
	return piece
}

// evict ends a round as a barrier would, and moves the operator's state to disk.
func (g *Governor) evict(now int64) error {
	if err := g.tick(now); err != nil {
		return err
	}
	if err := g.op.Flush(); err != nil {
		return err
	}
	if err := g.holding.Charge(g.backlog.bytes); err != nil {
		return err
	}
	groups, _ := g.holds()
	g.held += groups
	waits := g.op.(operator.Spiller).Waits
	g.op = nil
	return g.holding.Evict(waits)
}
