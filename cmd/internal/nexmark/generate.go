package nexmark

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const (
	sideInputRows = 10_000
	delayedOneIn  = 10 // one event in ten is written after its turn,
	maxDelaySec   = 3  // by less than the 4 s watermark delay
)

// generate writes each table into a folder of its name. The tables of events have two files, one for each reader.
func (s Set) generate(dir string) (err error) {
	var persons, auctions, bids, side partFiles
	defer func() { err = errors.Join(err, persons.close(), auctions.close(), bids.close(), side.close()) }()
	if err := errors.Join(
		persons.create(filepath.Join(dir, "person"), 2),
		auctions.create(filepath.Join(dir, "auction"), 2),
		bids.create(filepath.Join(dir, "bid"), 2),
		side.create(filepath.Join(dir, "side_input"), 1),
	); err != nil {
		return err
	}
	for key := range sideInputRows {
		side.write(fmt.Appendf(nil, `{"key":%d,"value":"%d"}`, key, key))
	}
	s.writeEvents(&persons, &auctions, &bids)
	return nil
}

func (s Set) writeEvents(persons, auctions, bids *partFiles) {
	type row struct {
		to   *partFiles
		line []byte
	}
	m := newMarket(s.Seed, s.Rate)
	delayed := map[int][]row{} // by the event number at which they are written
	rough := roughener{rng: rand.New(rand.NewPCG(s.Seed, 1))}
	var line []byte
	for n := 0; n < s.Events || len(delayed) > 0; n++ {
		for _, r := range delayed[n] {
			r.to.write(r.line)
		}
		delete(delayed, n)
		if n >= s.Events {
			continue
		}
		var to *partFiles
		switch slot := n % cycle; {
		case slot == 0:
			to, line = persons, m.person(line[:0], n)
		case slot <= auctionsPerCycle:
			to, line = auctions, m.auction(line[:0], n)
		default:
			to, line = bids, m.bid(line[:0], n)
		}
		written := line
		if s.Irregular {
			written = rough.roughen(line)
		}
		if m.rng.IntN(delayedOneIn) == 0 {
			due := n + 1 + m.rng.IntN(maxDelaySec*s.Rate)
			delayed[due] = append(delayed[due], row{to, slices.Clone(written)})
		} else {
			to.write(written)
		}
	}
}

// partFiles deals a table's rows out to its files in turn.
type partFiles struct {
	files []*os.File
	parts []*bufio.Writer
	rows  int
}

func (p *partFiles) create(dir string, parts int) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for i := range parts {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("part-%d.jsonl", i)))
		if err != nil {
			return err
		}
		p.files = append(p.files, f)
		p.parts = append(p.parts, bufio.NewWriterSize(f, 1<<20))
	}
	return nil
}

// write leaves errors to close: a bufio.Writer remembers its first one.
func (p *partFiles) write(line []byte) {
	w := p.parts[p.rows%len(p.parts)]
	_, _ = w.Write(line)
	_ = w.WriteByte('\n')
	p.rows++
}

func (p *partFiles) close() (err error) {
	for i, f := range p.files {
		err = errors.Join(err, p.parts[i].Flush(), f.Close())
	}
	return err
}
