package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
)

// A sender nets the changes of each commit for a Receiver. As stored, they may add a row and take it back,
// and give a key its new row before they retract the old one.
type sender struct {
	subscription *Subscription
	ctx          context.Context
	to           Receiver
	// told reports that rows have been sent since the last completed commit.
	told    bool
	rows    []int32
	encoded []byte
}

// A stretch is the rows of a batch in [from, to).
type stretch struct {
	*batch.Batch
	from, to int
}

// A pass visits all the changes of one commit. It may be run again, so they need not fit in memory.
type pass func(visit func(stretch) error) error

// An offset is how many times a commit retracts a row, and how many of those its inserts make up for.
type offset struct{ retracted, met, skipped int64 }

// sendPacked sends the commits of a packed entry, which is small enough to hold.
func (s *sender) sendPacked(c *cursor) error {
	commits := map[table.Seq][]stretch{}
	err := c.each(s.ctx, func(r run) error {
		for from := 0; from < r.Len; {
			seq := r.seq(from)
			length, _ := slices.BinarySearch(r.Positions[from:], int64(seq)+1)
			commits[seq] = append(commits[seq], stretch{r.Batch, from, from + length})
			from += length
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, seq := range slices.Sorted(maps.Keys(commits)) {
		err := s.sendCommit(seq, true, func(visit func(stretch) error) error {
			for _, part := range commits[seq] {
				if err := visit(part); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) sendCommit(seq table.Seq, mayRetract bool, each pass) (err error) {
	var offsets map[string]*offset
	signs := []int64{+1}
	if mayRetract {
		if offsets, err = s.findOffsets(each); err != nil {
			return err
		}
		signs = []int64{-1, +1}
	}
	for _, sign := range signs {
		if err := each(func(part stretch) error { return s.send(seq, sign, part, offsets) }); err != nil {
			return err
		}
		for _, o := range offsets {
			o.skipped = 0
		}
	}
	if !s.told {
		return nil
	}
	return s.complete(seq)
}

// findOffsets returns the rows that a commit both retracts and inserts, by their exact form.
func (s *sender) findOffsets(each pass) (map[string]*offset, error) {
	offsets := map[string]*offset{}
	err := each(func(part stretch) error {
		for row := part.from; row < part.to; row++ {
			if weight := part.Weight(row); weight < 0 {
				key := string(s.encode(part, row))
				if offsets[key] == nil {
					offsets[key] = &offset{}
				}
				offsets[key].retracted -= weight
			}
		}
		return s.ctx.Err()
	})
	if err != nil || len(offsets) == 0 {
		return nil, err
	}
	err = each(func(part stretch) error {
		for row := part.from; row < part.to; row++ {
			if weight := part.Weight(row); weight > 0 {
				if o := offsets[string(s.encode(part, row))]; o != nil {
					o.met = min(o.met+weight, o.retracted)
				}
			}
		}
		return s.ctx.Err()
	})
	maps.DeleteFunc(offsets, func(_ string, o *offset) bool { return o.met == 0 })
	return offsets, err
}

func (s *sender) encode(part stretch, row int) []byte {
	s.encoded = rowcode.AppendExact(s.encoded[:0], part.Cols, row)
	return s.encoded
}

// send passes on the changes of one sign, less their offsets, each as many times as its weight.
func (s *sender) send(seq table.Seq, sign int64, part stretch, offsets map[string]*offset) error {
	s.rows = s.rows[:0]
	for row := part.from; row < part.to; row++ {
		times := sign * part.Weight(row)
		if times > 0 && len(offsets) > 0 {
			if o := offsets[string(s.encode(part, row))]; o != nil {
				skip := min(times, o.met-o.skipped)
				o.skipped, times = o.skipped+skip, times-skip
			}
		}
		for ; times > 0; times-- {
			// No more rows at once than the stretch has, as they may be large.
			if s.rows = append(s.rows, int32(row)); len(s.rows) == part.to-part.from {
				if err := s.flush(seq, sign, part); err != nil {
					return err
				}
			}
		}
	}
	return s.flush(seq, sign, part)
}

func (s *sender) flush(seq table.Seq, sign int64, part stretch) error {
	rows := s.rows
	if err := cmp.Or(context.Cause(s.subscription.life), s.ctx.Err()); err != nil || len(rows) == 0 {
		return err
	}
	s.rows, s.told = s.rows[:0], true
	return s.to.Rows(seq, sign, part.Batch, rows)
}

func (s *sender) complete(seq table.Seq) error {
	s.told = false
	s.subscription.completed, s.subscription.completedAt = seq, s.subscription.feed.store.options.now()
	return s.to.Complete(seq)
}
