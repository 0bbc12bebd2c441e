package session

import (
	"github.com/millrace-sql/millrace/exec/batch"
)

// gatherBytes is how much a gathering keeps before it passes rows on.
const gatherBytes = 4 << 20

// A gathering holds back the rows of a statement that has an effect. Under a row limit, emit may pause
// while other statements run, or never go on, so the statement had better be done by then.
type gathering struct {
	emit  func(*batch.Batch) error
	held  []*batch.Batch
	bytes int
}

func (g *gathering) add(b *batch.Batch) error {
	g.held = append(g.held, b.Clone())
	if g.bytes += b.Size(); g.bytes < gatherBytes {
		return nil
	}
	return g.flush()
}

func (g *gathering) flush() error {
	held := g.held
	g.held, g.bytes = nil, 0
	for _, b := range held {
		if err := g.emit(b); err != nil {
			return err
		}
	}
	return nil
}
