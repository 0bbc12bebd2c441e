package topn

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// best is the top one over append-only input, which is what deduplication is. A partition's value is its best row.
type best struct {
	common

	// changed holds the partitions whose row is not the one that is out. Those that have one out
	// are in replaced, which lists where in shown that row ends.
	changed  partition.Marks
	replaced []int
	shown    []byte

	// finals holds the partitions whose row waits for the watermark to pass its time.
	finals state.Timers
}

// settled is the value of a partition whose row is out for good. It sorts before every row.
var settled = []byte{0}

func newBest(env operator.Env) *best {
	return &best{common: newCommon(env, env.NewTable(partition.Stride))}
}

func (t *best) Restored() {
	if t.Set.Restored(); t.spec.FinalAfter == 0 {
		return
	}
	for id := range t.Table.All() {
		if row := t.Table.Value(id); !bytes.Equal(row, settled) {
			t.finals.Set(id, partition.FinalAt(row, t.spec.FinalAfter))
		}
	}
}

func (t *best) Process(_ int, b *batch.Batch) error {
	ids := t.Assign(b)
	for row, step := t.codec.BestFirst(b); row >= 0 && row < b.Len; row += step {
		held := t.Table.Value(ids[row])
		if len(held) > 0 && t.codec.Loses(b, row, held) {
			continue
		}
		if encoded := t.codec.Encode(b, row); len(held) == 0 || bytes.Compare(encoded, held) < 0 {
			t.replace(ids[row], held, encoded)
		}
	}
	return nil
}

func (t *best) replace(id state.ID, held, encoded []byte) {
	switch {
	case t.spec.FinalAfter != 0:
		t.finals.Set(id, partition.FinalAt(encoded, t.spec.FinalAfter))
	case !t.spec.Once && t.changed.Mark(id) && len(held) > 0:
		t.shown = append(t.shown, held...)
		t.replaced = append(t.replaced, len(t.shown))
	}
	t.Table.SetValue(id, encoded)
}

func (t *best) Flush() error {
	start := 0
	for _, end := range t.replaced {
		if err := t.show(t.shown[start:end], 1, -1); err != nil {
			return err
		}
		start = end
	}
	t.replaced, t.shown = t.replaced[:0], t.shown[:0]
	const fetchedTogether = 16
	for ids := range slices.Chunk(slices.Collect(t.changed.Drain()), fetchedTogether) {
		for _, id := range ids {
			t.Table.Fetch(id)
		}
		for _, id := range ids {
			if err := t.show(t.Table.Value(id), 1, 1); err != nil {
				return err
			}
		}
	}
	return t.out.Flush()
}

func (t *best) Advance(watermark int64) error {
	for id, due := t.finals.PopDue(watermark); due; id, due = t.finals.PopDue(watermark) {
		if err := t.show(t.Table.Value(id), 1, 1); err != nil {
			return err
		}
		t.Table.SetValue(id, settled)
		t.Renew(id)
	}
	if t.EndsAny(watermark) {
		if err := t.Flush(); err != nil {
			return err
		}
	}
	for id := range t.Closed(watermark) {
		if t.spec.Once {
			if err := t.show(t.Table.Value(id), 1, 1); err != nil {
				return err
			}
		}
		t.Delete(id)
	}
	if t.isOver(watermark) {
		t.DeleteAll()
	}
	return t.out.Flush()
}

func (t *best) Held() (groups, nextClose int64) {
	if t.finals.Next() != batch.EndOfTime {
		return int64(t.finals.Len()), t.finals.Next()
	}
	return t.Set.Held()
}

func (t *best) Buffered() int { return len(t.shown) }

func (t *best) Waits(wait state.Wait) {
	t.Set.Waits(wait)
	t.finals.Each(t.Table, state.Watermark, 0, wait)
}

// Tick spares a row that waits for the watermark. Its time to live starts when it is out.
func (t *best) Tick(now int64) error {
	for id := range t.Expired(now) {
		if t.spec.FinalAfter == 0 || bytes.Equal(t.Table.Value(id), settled) {
			t.Delete(id)
		}
	}
	return nil
}
