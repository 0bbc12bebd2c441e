package gauge

import "math/rand/v2"

const (
	// candidates is how many keys a Sampler follows. It finds every key with more than one in that many of the rows.
	candidates = 16
	// The mean gap between samples grows with the rows seen, so that a small stream has enough of them
	// and a large one pays for a few in each batch.
	samplesPerGap, widestGap = 512, 512
	// Counts are halved at this many rows, so that a key which was hot long ago is forgotten.
	halveAt = 1 << 20
)

// A Sampler finds the commonest keys of an exchange, by the space-saving algorithm over a sample of its rows.
type Sampler struct {
	gauge *Gauge
	// skip is how many rows come before the next sample, which stands for gap rows.
	skip, gap int

	keys     Keys
	followed [candidates]candidate
}

type candidate struct {
	hash uint64
	// rows includes the inherited rows of the keys that it displaced.
	rows, inherited int64
	// text and receiver are set once it has come twice.
	text     string
	receiver int
}

// Sampler returns one for the rows that the subtask sends to an input of an operator.
func (g *Gauge) Sampler(operator, input int) *Sampler {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := &Sampler{gauge: g, gap: 1, keys: Keys{Operator: operator, Input: input}}
	g.samplers = append(g.samplers, s)
	return s
}

// Sample looks at a few of a batch's hashes. It calls describe for a key that has become a candidate.
func (s *Sampler) Sample(hashes []uint64, describe func(row int) (text string, receiver int)) {
	if s.skip < len(hashes) {
		s.gauge.mu.Lock()
		defer s.gauge.mu.Unlock()
	}
	for s.skip < len(hashes) {
		if c := s.count(hashes[s.skip]); c != nil && c.text == "" {
			c.text, c.receiver = describe(s.skip)
		}
		// A fixed gap could fall in step with keys that take turns.
		mean := min(int(s.keys.Rows/samplesPerGap)+1, widestGap)
		s.gap = 1 + rand.IntN(2*mean-1)
		s.skip += s.gap
	}
	s.skip -= len(hashes)
}

// count returns the candidate with that hash, or nil if there was none.
func (s *Sampler) count(hash uint64) *candidate {
	if s.keys.Rows >= halveAt {
		s.keys.Rows /= 2
		for i := range s.followed {
			s.followed[i].rows /= 2
			s.followed[i].inherited /= 2
		}
	}
	s.keys.Rows += int64(s.gap)
	rarest := &s.followed[0]
	for i := range s.followed {
		c := &s.followed[i]
		if c.hash == hash && c.rows > 0 {
			c.rows += int64(s.gap)
			return c
		}
		if c.rows < rarest.rows {
			rarest = c
		}
	}
	*rarest = candidate{hash: hash, rows: rarest.rows + int64(s.gap), inherited: rarest.rows}
	return nil
}

func (s *Sampler) estimate() Keys {
	keys := s.keys
	for _, c := range s.followed {
		if rows := c.rows - c.inherited; c.text != "" && rows*candidates >= keys.Rows {
			keys.Commonest = append(keys.Commonest, Key{c.text, rows, c.receiver})
		}
	}
	return keys
}
