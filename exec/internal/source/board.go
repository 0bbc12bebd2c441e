package source

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A board shows other goroutines how a source's splits stand, even while the source waits to emit.
type board struct {
	mu sync.Mutex
	// postings has a stored or sink table under nil.
	postings map[*split]posting
	surveyor *surveyor
}

type posting struct {
	gauge.Split
	spec jobgraph.Split
	// position is never changed in place.
	position []byte
}

// A news is what has become of a split.
type news struct {
	rows           int
	watermark      int64
	caughtUp, idle bool
}

func (b *board) post(sp *split, n news) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.postings == nil {
		b.postings = map[*split]posting{}
	}
	p, known := b.postings[sp]
	if !known || n.watermark != p.Watermark {
		p.Watermark, p.MovedAt = n.watermark, time.Now()
	}
	if n.rows > 0 {
		p.Rows, p.LastRowAt = p.Rows+int64(n.rows), time.Now()
	}
	if p.CaughtUp, p.Idle = n.caughtUp, n.idle; sp != nil {
		p.Name, p.spec, p.position = sp.Name, sp.Split, sp.position
	}
	b.postings[sp] = p
}

func (b *board) remove(sp *split) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.postings, sp)
}

func (b *board) watch(s *surveyor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.surveyor = s
}

func (b *board) read() ([]posting, *surveyor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.postings)), b.surveyor
}

func (s *splits) post(sp *split, rows int) {
	s.board.post(sp, news{rows: rows, watermark: s.clock.watermark(sp.greatest), caughtUp: sp.dry, idle: sp.dry && sp.idle})
}

// Splits takes the ends from the surveyor, which goes on while backpressure holds the source up.
func (s *splits) Splits() (all []gauge.Split) {
	postings, surveyor := s.board.read()
	listed := map[string]*driver.Extent{}
	if surveyor != nil {
		for _, extent := range surveyor.lastExtents() {
			listed[extent.Name] = &extent
		}
	}
	for _, p := range postings {
		p.Lag, p.LagUnit = connector.Lag(s.Spec.Source, p.spec, p.position, listed[p.Name])
		all = append(all, p.Split)
	}
	return all
}

func (c *changes) post(rows int) {
	c.board.post(nil, news{rows: rows, watermark: c.Watermark(), caughtUp: !c.Fresh && c.reader == nil, idle: c.idle && c.quietSince != 0})
}

func (c *changes) Splits() (all []gauge.Split) {
	postings, _ := c.board.read()
	for _, p := range postings {
		all = append(all, p.Split)
	}
	return all
}

func (v *values) Splits() []gauge.Split { return nil }
