package state

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// dealtBytes bounds what a Dealer holds back for all its chains together, and so the size of a part,
// but for a section that is larger by itself.
const dealtBytes = 8 << 20

// A Dealer makes new chains out of the sections of old ones. It never looks inside a section, and keeps the order
// of those of one key group, so it needs no operator and holds one old part at a time.
type Dealer struct {
	// Route returns the position in Chains for a section, or -1 if none is to have it.
	Route func(operator int, keyGroup uint8) int
	// Heirs, if set, has the number under which each operator's sections are routed and saved.
	Heirs map[int]int
	// Chains starts as one empty chain for each position.
	Chains []Chain
	// Objects takes the new parts, whose names start with Prefix.
	Objects table.Objects
	Prefix  string

	// unsaved holds, for some positions, room for a frame's header and then sections.
	unsaved      map[int][]byte
	bytes, parts int
}

// Deal hands out the sections of a chain whose objects are in from.
func (d *Dealer) Deal(ctx context.Context, from table.Objects, c Chain) error {
	d.unsaved = map[int][]byte{}
	for _, part := range c {
		data, err := open(ctx, from, part)
		if err != nil {
			return err
		}
		if err := d.dealSections(ctx, data); err != nil {
			return err
		}
	}
	return d.save(ctx)
}

func (d *Dealer) dealSections(ctx context.Context, data []byte) error {
	for r := (reader{rest: data}); len(r.rest) > 0; {
		operator := int(r.uvarint())
		if d.Heirs != nil {
			operator = d.Heirs[operator]
		}
		start := r.rest
		number, keyGroup := r.uvarint(), r.uvarint()
		r.bytes(r.uvarint())
		section, to := start[:len(start)-len(r.rest)], d.Route(operator, uint8(keyGroup))
		if r.overrun || keyGroup >= jobgraph.KeyGroups || to < 0 {
			return fmt.Errorf("%w: operator %d, table %d", errMalformed, operator, number)
		}
		if d.bytes+len(section) > dealtBytes {
			if err := d.save(ctx); err != nil {
				return err
			}
		}
		if d.unsaved[to] == nil {
			d.unsaved[to] = make([]byte, frame.HeaderBytes)
		}
		d.unsaved[to], d.bytes = append(binary.AppendUvarint(d.unsaved[to], uint64(operator)), section...), d.bytes+len(section)
	}
	return nil
}

// save ends each chain with what it has been dealt. A small last part is joined with it, because small parts
// ride in a commit, which must stay small.
func (d *Dealer) save(ctx context.Context) error {
	for to, framed := range d.unsaved {
		c := d.Chains[to]
		if last := len(c) - 1; last >= 0 && c[last].Object == "" {
			c, framed = c[:last], slices.Concat(c[last].Inline, framed[frame.HeaderBytes:])
		}
		frame.Seal(fileKind, formatVersion, framed)
		d.parts++
		part, err := table.Save(ctx, d.Objects, fmt.Sprintf("%s%d.state", d.Prefix, d.parts), framed)
		if err != nil {
			return fmt.Errorf("saving state: %w", err)
		}
		d.Chains[to] = append(c, part)
	}
	clear(d.unsaved)
	d.bytes = 0
	return nil
}
