package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/exec/table"
)

// formatVersion covers the layout of snapshots, and of each operator's keys and words.
const formatVersion = 1

var fileKind = [4]byte{'S', 'T', 'A', 'T'}

// unmergedParts is how many small parts a chain gathers before they are worth reading back and joining.
const unmergedParts = 8

// A Chain is the stored snapshots that restore a Store: a base, then deltas. It is never changed in place.
type Chain []table.Part

// Load restores s from the chain.
func (c Chain) Load(ctx context.Context, objects table.Objects, s *Store) error {
	for _, part := range c {
		data, err := open(ctx, objects, part)
		if err != nil {
			return err
		}
		if err := s.Restore(data); err != nil {
			return err
		}
	}
	return nil
}

// Extend stores a snapshot, under name if it needs an object, and returns the chain that ends with it.
// Small deltas are joined until they fill a part, so their number grows with the logarithm of their size.
func (c Chain) Extend(ctx context.Context, objects table.Objects, name string, snapshot Snapshot) (Chain, error) {
	if snapshot.Base {
		c = nil
	}
	framed := snapshot.framed
	if len(snapshot.Data) == 0 {
		return c, nil
	}
	for len(c) > 0 {
		last := c[len(c)-1]
		// An object that is replaced before any checkpoint has named it would stay until the attempt ends.
		full := snapshot.continues || last.Bytes > int64(snapshot.most-len(framed))
		if last.Object != "" && (full || c.smallParts(snapshot.most) <= unmergedParts || last.Bytes > 2*int64(len(framed))) {
			break
		}
		earlier, err := open(ctx, objects, last)
		if err != nil {
			return nil, err
		}
		c, framed = c[:len(c)-1], slices.Concat(framed[:frame.HeaderBytes], earlier, framed[frame.HeaderBytes:])
	}
	frame.Seal(fileKind, formatVersion, framed)
	part, err := table.Save(ctx, objects, name, framed)
	if err != nil {
		return nil, fmt.Errorf("saving state: %w", err)
	}
	return append(slices.Clip(c), part), nil
}

// smallParts counts those at the end of the chain that take at most half of a part's room.
func (c Chain) smallParts(most int) (count int) {
	for count < len(c) && c[len(c)-1-count].Bytes <= int64(most/2) {
		count++
	}
	return count
}

func open(ctx context.Context, objects table.Objects, part table.Part) ([]byte, error) {
	data, err := part.Load(ctx, objects)
	if err == nil {
		data, err = frame.Open(fileKind, formatVersion, data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading saved state %q: %w", part.Object, err)
	}
	return data, nil
}
