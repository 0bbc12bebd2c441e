package store

import "context"

// rejectedOverflow reports that a table of rejected rows is a quarter past one of its limits.
func (o Options) rejectedOverflow(t totals) bool {
	return t.inserts > o.RejectedRows+o.RejectedRows/4 || t.bytes > o.rejectedBytes+o.rejectedBytes/4
}

// newestRows drops all but the newest Options.RejectedRows from pieces that hold no retraction,
// and the oldest pieces while they take more than Options.rejectedBytes.
func (s *Store) newestRows(ctx context.Context, t *tableState, pieces []*piece, out *scratch) ([]*piece, error) {
	excess, excessBytes := -s.options.RejectedRows, -s.options.rejectedBytes
	for _, p := range pieces {
		excess, excessBytes = excess+p.Inserts, excessBytes+p.Bytes
	}
	for len(pieces) > 1 && (pieces[0].Inserts <= excess || excessBytes > 0) {
		excess, excessBytes, pieces = excess-pieces[0].Inserts, excessBytes-pieces[0].Bytes, pieces[1:]
	}
	if excess <= 0 {
		return pieces, nil
	}
	w := out.newWriter(t.Desc)
	err := s.consume(t, span{piece: pieces[0]}).each(ctx, func(r run) error {
		var left survivors
		for row := range r.Len {
			dropped := min(r.Weight(row), excess)
			if excess -= dropped; dropped < r.Weight(row) {
				left.rows, left.weights = append(left.rows, int32(row)), append(left.weights, r.Weight(row)-dropped)
			}
		}
		return w.add(ctx, left.of(r.Batch))
	})
	if err != nil {
		return nil, err
	}
	oldest, err := w.finish(ctx)
	return append(oldest, pieces[1:]...), err
}
