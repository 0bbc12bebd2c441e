package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
)

// partialWords bounds a partial table to about the size of a core's cache. Hot keys, which are what
// would overload one subtask, repeat well within it.
const partialWords = 64 << 10

// partial combines rows before the exchange. It emits and forgets its groups when it is full, at each barrier,
// and before a watermark that closes one of them.
type partial struct {
	*groups
	env       operator.Env
	out       *batch.Batch
	nextClose int64
}

func newPartial(env operator.Env, g *groups) *partial {
	return &partial{groups: g, env: env, out: batch.New(env.Spec.Types()), nextClose: batch.EndOfTime}
}

func (p *partial) Process(_ int, b *batch.Batch) error {
	p.find(b)
	p.add(b)
	if closing := p.spec.Closing; closing != nil {
		for _, row := range p.created {
			p.nextClose = min(p.nextClose, b.Cols[p.spec.Keys[closing.Key]].Ints[row]+closing.After)
		}
	}
	if len(p.table.Words) >= partialWords {
		return p.Flush()
	}
	return nil
}

func (p *partial) Advance(watermark int64) error {
	if watermark >= p.nextClose {
		return p.Flush()
	}
	return nil
}

func (p *partial) Flush() error {
	packed := p.out.Cols[len(p.spec.Keys)]
	for id := range p.table.All() {
		p.appendKey(p.out, id)
		for _, word := range p.table.WordsOf(id) {
			packed.Data = binary.LittleEndian.AppendUint64(packed.Data, word)
		}
		packed.EndBytes()
		if p.out.Len++; p.out.Full(p.env.BatchRows) {
			if err := p.emit(); err != nil {
				return err
			}
		}
	}
	p.table.Clear()
	p.nextClose = batch.EndOfTime
	return p.emit()
}

func (p *partial) emit() error {
	defer p.out.Reset()
	return p.env.Emit(p.out)
}

// merge folds a batch that partial emitted into the groups that find found.
func (g *groups) merge(b *batch.Batch) {
	packed := b.Cols[len(g.spec.Keys)]
	from := slices.Grow(g.packed[:0], g.table.Stride)[:g.table.Stride]
	for row, id := range g.ids {
		encoded, into := packed.Bytes(row), g.table.WordsOf(id)
		for i := range from {
			from[i] = binary.LittleEndian.Uint64(encoded[8*i:])
		}
		into[rowsWord] += from[rowsWord]
		for _, c := range g.calls {
			c.accumulator.(merger).merge(into[c.offset:][:c.words], from[c.offset:][:c.words])
		}
	}
	g.packed = from
}
