package operator

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// sorter orders the rows of an ad-hoc statement. Rows that tie keep their order.
// Under a LIMIT it holds at most about twice the rows that are wanted, ties included.
type sorter struct {
	Streamlined
	env    Env
	wanted int64
	// kept is how many rows were left when the others were last forgotten.
	kept      int
	keepsTies bool

	// The arena holds each row's sort key, then the row.
	arena []byte
	rows  []sortRow
	// cutoff, once set, is a key that enough rows are known to be at or before.
	cutoff []byte
}

type sortRow struct{ start, keyEnd, end int }

// NewSort returns the operator for a jobgraph.Sort.
func NewSort(env Env) (Operator, error) {
	s := &sorter{env: env, wanted: math.MaxInt64}
	env.Meter.Watch(func() int { return cap(s.arena) + cap(s.rows)*int(unsafe.Sizeof(sortRow{})) })
	if top := env.Spec.Sort.Top; top != nil {
		skip, take, err := evalLimit(top, env.Now)
		if err != nil {
			return nil, err
		}
		s.wanted = max(1, take+min(skip, math.MaxInt64-take))
		s.keepsTies = len(top.Ties) > 0
	}
	return s, nil
}

func (s *sorter) Process(_ int, b *batch.Batch) error {
	for row := range b.Len {
		start := len(s.arena)
		for _, key := range s.env.Spec.Sort.Keys {
			s.arena = rowcode.AppendOrdered(s.arena, b.Cols[key.Column], row, key.Descending, key.NullsFirst)
		}
		if s.cutoff != nil && s.isCutOff(s.arena[start:]) {
			s.arena = s.arena[:start]
			continue
		}
		keyEnd := len(s.arena)
		s.arena = rowcode.AppendExact(s.arena, b.Cols, row)
		s.rows = append(s.rows, sortRow{start, keyEnd, len(s.arena)})
	}
	if int64(len(s.rows)/2) >= max(s.wanted, int64(s.kept)) {
		s.forgetUnwanted()
	}
	return nil
}

func (s *sorter) isCutOff(key []byte) bool {
	order := bytes.Compare(key, s.cutoff)
	return order > 0 || order == 0 && !s.keepsTies
}

func (s *sorter) key(r sortRow) []byte { return s.arena[r.start:r.keyEnd] }

func (s *sorter) sort() {
	slices.SortFunc(s.rows, func(a, b sortRow) int {
		return cmp.Or(bytes.Compare(s.key(a), s.key(b)), cmp.Compare(a.start, b.start))
	})
}

func (s *sorter) forgetUnwanted() {
	s.sort()
	s.kept = int(s.wanted)
	s.cutoff = slices.Clone(s.key(s.rows[s.kept-1]))
	for s.kept < len(s.rows) && !s.isCutOff(s.key(s.rows[s.kept])) {
		s.kept++
	}
	s.rows = s.rows[:s.kept]
	var arena []byte
	for i, r := range s.rows {
		shift := len(arena) - r.start
		arena = append(arena, s.arena[r.start:r.end]...)
		s.rows[i] = sortRow{r.start + shift, r.keyEnd + shift, r.end + shift}
	}
	s.arena = arena
}

func (s *sorter) Advance(watermark int64) error {
	if watermark != batch.EndOfTime {
		return nil
	}
	s.sort()
	out := batch.New(s.env.Spec.Types())
	for _, r := range s.rows {
		rowcode.Decode(s.arena[r.keyEnd:r.end], out.Cols)
		if out.Len++; out.Full(s.env.BatchRows) {
			if err := s.env.Emit(out); err != nil {
				return err
			}
			out.Reset()
		}
	}
	return s.env.Emit(out)
}
