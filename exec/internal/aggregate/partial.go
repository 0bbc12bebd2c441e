package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// partialWords bounds a partial table to about the size of a core's cache. Hot keys, which are what
// would overload one subtask, repeat well within it.
const partialWords = 64 << 10

// partialBytes bounds its keys too, if they are long: it is not charged to the slot.
const partialBytes = 2 << 20

// partial combines rows before the exchange. It emits and forgets its groups when it is full, at each barrier,
// and before a watermark that closes them.
type partial struct {
	*groups
	env operator.Env
	out *batch.Batch
	// closesAt is indexed by group, and nextClose is its least.
	closesAt  []int64
	nextClose int64
}

func newPartial(env operator.Env, g *groups) *partial {
	return &partial{groups: g, env: env, out: batch.New(env.Spec.Types()), nextClose: batch.EndOfTime}
}

func (p *partial) Process(_ int, b *batch.Batch) error {
	p.find(b)
	p.add(b, b.Weights)
	if closing := p.spec.Closing; closing != nil {
		p.closesAt = append(p.closesAt, make([]int64, max(p.table.Cap()-len(p.closesAt), 0))...)
		for _, row := range p.created {
			at := b.Cols[p.spec.Keys[closing.Key]].Ints[row] + closing.After
			p.closesAt[p.ids[row]], p.nextClose = at, min(p.nextClose, at)
		}
	}
	words, bytes := len(p.table.Words), p.table.DataBytes()
	for _, c := range p.carried {
		moreWords, moreBytes := c.extent()
		words, bytes = words+moreWords, bytes+moreBytes
	}
	if words >= partialWords || bytes >= partialBytes {
		return p.Flush()
	}
	return nil
}

// Advance keeps the groups that stay open, or rows that are out of order would make each of them several times.
// It keeps none if few close, which pays for the walk through them all.
func (p *partial) Advance(watermark int64) error {
	if watermark < p.nextClose {
		return nil
	}
	if p.spec.Closing == nil || len(p.carried) > 0 {
		return p.Flush()
	}
	const keptPerClosed = 16
	closed := 0
	p.nextClose = batch.EndOfTime
	for id := range p.table.All() {
		if p.closesAt[id] > watermark {
			p.nextClose = min(p.nextClose, p.closesAt[id])
			continue
		}
		if err := p.emitGroup(id); err != nil {
			return err
		}
		p.table.Delete(id)
		closed++
	}
	if p.table.Cap() > keptPerClosed*closed {
		return p.Flush()
	}
	return p.emit()
}

func (p *partial) emitGroup(id state.ID) error {
	packed := p.out.Cols[len(p.spec.Keys)]
	p.appendKey(p.out, id)
	packed.Data = p.appendPacked(packed.Data, id)
	packed.EndBytes()
	if p.out.Len++; p.out.Full(p.env.BatchRows) {
		return p.emit()
	}
	return nil
}

func (p *partial) Flush() error {
	for id := range p.table.All() {
		if err := p.emitGroup(id); err != nil {
			return err
		}
	}
	p.table.Clear()
	for _, c := range p.carried {
		c.clear()
	}
	p.nextClose = batch.EndOfTime
	return p.emit()
}

func (p *partial) emit() error {
	defer p.out.Reset()
	return p.env.Emit(p.out)
}

// carried is a set whose items travel with a partial result. The final phase gives each to absorb.
type carried struct {
	cargo
	itemWords int
	absorb    func(id state.ID, key []byte, words []uint64)
}

type cargo interface {
	// appendItems packs the items of a group.
	appendItems(dst []byte, owner state.ID) []byte
	// extent is what counts against partialWords and partialBytes.
	extent() (words, bytes int)
	clear()
}

// appendPacked writes a group's words. Then for each carried set come its items and a zero.
// An item is the length of its key, which is never empty, the key, and its words.
func (g *groups) appendPacked(dst []byte, id state.ID) []byte {
	dst = appendWords(dst, g.table.WordsOf(id))
	for _, c := range g.carried {
		dst = append(c.appendItems(dst, id), 0)
	}
	return dst
}

func (m *members) appendItems(dst []byte, owner state.ID) []byte {
	for item := range m.of(owner) {
		key := m.Key(item)
		dst = appendWords(append(binary.AppendUvarint(dst, uint64(len(key))), key...), m.words(item))
	}
	return dst
}

func (m *members) extent() (words, bytes int) { return len(m.items.Words), m.items.DataBytes() }

func appendWords(dst []byte, words []uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// readWords returns words that last until it is next called.
func (g *groups) readWords(src []byte, count int) (words []uint64, rest []byte) {
	g.packed = slices.Grow(g.packed[:0], count)[:count]
	for i := range g.packed {
		g.packed[i] = binary.LittleEndian.Uint64(src[8*i:])
	}
	return g.packed, src[8*count:]
}

// merge folds a batch that partial emitted into the groups that find found.
func (g *groups) merge(b *batch.Batch) {
	packed := b.Cols[g.spec.Packed]
	for row, id := range g.ids {
		from, rest := g.readWords(packed.Bytes(row), g.words)
		into := g.table.WordsOf(id)
		into[rowsWord] += from[rowsWord]
		for _, c := range g.calls {
			if c.sifted || c.words == 0 {
				continue
			}
			if _, isCount := c.accumulator.(count); isCount {
				into[c.offset] += from[c.offset] // The commonest call is spared a dynamic one.
			} else {
				c.accumulator.(merger).merge(into[c.offset:][:c.words], from[c.offset:][:c.words])
			}
		}
		for _, c := range g.carried {
			rest = g.mergeItems(c, id, rest)
		}
	}
	for _, s := range g.sifters {
		s.settle()
	}
}

func (g *groups) mergeItems(c carried, id state.ID, src []byte) (rest []byte) {
	for src[0] != 0 {
		length, at := binary.Uvarint(src)
		key := src[at:][:length]
		var words []uint64
		words, src = g.readWords(src[at+len(key):], c.itemWords)
		c.absorb(id, key, words)
	}
	return src[1:]
}
