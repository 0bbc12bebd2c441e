package join

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/leader"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// A matcher tests pairs of rows, many at a time, and emits those that match. One row of each pair is in a batch,
// the probe, and the other is stored. The calls for a probe are begin, any number of offers, and resolve.
type matcher struct {
	env   operator.Env
	spec  *jobgraph.Join
	sides [2]*side
	out   *output
	// emitsPairs is unset for the kinds that only ask whether a left row has a match.
	emitsPairs bool

	// condition is nil if the keys decide. It reads tested, which holds the left's tested columns, then the right's.
	condition *eval.Program
	tested    *batch.Batch
	unpackers [2]unpacker

	from  int
	probe *batch.Batch
	// widest bounds the bytes of a row of the probe.
	widest int
	// matches holds, for each row of the probe, the sum of the counts of the stored rows that it matched.
	matches []int64
	// onMatch, if set, is told of each stored row that matched, and the weight of the row that it matched.
	onMatch func(side int, id state.ID, weight int64)

	// leads holds those of the probe's rows if only leading pairs are wanted, and is otherwise empty.
	leads []uint64

	pending      []candidate
	pendingBytes int
	rows         []int32
}

// A candidate is a pair of rows whose keys are equal.
type candidate struct {
	row    int32
	id     state.ID
	count  int64
	stored []byte
}

func newMatcher(env operator.Env) (*matcher, error) {
	spec := env.Spec.Join
	m := &matcher{env: env, spec: spec, sides: [2]*side{newSide(env, left), newSide(env, right)}}
	m.emitsPairs = spec.Kind != logical.SemiJoin && spec.Kind != logical.AntiJoin && spec.Kind != logical.MarkJoin
	m.out = newOutput(env, m.sides)
	if spec.Condition == nil {
		return m, nil
	}
	l, r := m.sides[left], m.sides[right]
	m.tested = newBatch(slices.Concat(l.columns[:l.tested], r.columns[:r.tested]))
	columns := spec.Condition.Columns()
	var err error
	m.condition, err = eval.Compile(spec.Condition.Renumber(func(c int) int { return slices.Index(columns, c) }), env.Now)
	return m, err
}

// KeyColumns serves operator.Spiller for every kind of join.
func (m *matcher) KeyColumns(input int) []int { return m.sides[input].Keys }

// begin starts on a batch of one side's rows.
func (m *matcher) begin(from int, probe *batch.Batch) {
	m.from, m.probe, m.pending, m.pendingBytes = from, probe, m.pending[:0], 0
	m.matches = slices.Grow(m.matches[:0], probe.Len)[:probe.Len]
	clear(m.matches)
	m.widest, m.leads = 0, m.leads[:0]
	if leading := m.spec.Leading; leading != nil && leading.Side == from {
		v := probe.Cols[slices.Index(m.sides[from].kept, leading.Order.Column)]
		m.leads = rowcode.Leads(m.leads, v, leading.Order.Descending, leading.Order.NullsFirst)
	}
	for _, v := range probe.Cols {
		if v.Type.Layout() == types.BytesLayout {
			longest := int32(0)
			for row, end := range v.Offsets[1:] {
				longest = max(longest, end-v.Offsets[row])
			}
			m.widest += int(longest)
		}
	}
}

// offer queues a pair.
func (m *matcher) offer(c candidate) error {
	m.pending = append(m.pending, c)
	if m.pendingBytes += m.widest + len(c.stored); len(m.pending) < m.env.BatchRows && m.pendingBytes < batch.TargetBytes {
		return nil
	}
	return m.resolve()
}

// resolve tests the queued pairs.
func (m *matcher) resolve() error {
	pairs := m.pending
	m.pending, m.pendingBytes = m.pending[:0], 0
	// One batch can meet millions of rows without a match, and so without an Emit.
	if m.env.Interrupted != nil {
		if err := m.env.Interrupted(); err != nil {
			return err
		}
	}
	if m.condition != nil && len(pairs) > 0 {
		var err error
		if pairs, err = m.test(pairs); err != nil {
			return err
		}
	}
	for _, c := range pairs {
		m.matches[c.row] += c.count
	}
	if m.onMatch != nil && m.sides[1-m.from].followsMatches() {
		for _, c := range pairs {
			m.onMatch(1-m.from, c.id, m.probe.Weight(int(c.row)))
		}
	}
	if !m.emitsPairs || len(pairs) == 0 {
		return nil
	}
	if len(m.leads) > 0 {
		pairs = m.leading(pairs)
	}
	return m.out.addPairs(m.from, m.probe, m.probeRows(pairs), pairs)
}

// leading drops the pairs that another with the same stored row beats.
func (m *matcher) leading(pairs []candidate) []candidate {
	var board leader.Board
	for i := range pairs {
		board.Enter(uint64(pairs[i].id), m.leads[pairs[i].row])
	}
	kept := pairs[:0]
	for i := range pairs {
		if c := &pairs[i]; !board.Beats(uint64(c.id), m.leads[c.row]) {
			kept = append(kept, *c)
		}
	}
	return kept
}

func (m *matcher) probeRows(pairs []candidate) []int32 {
	m.rows = m.rows[:0]
	for _, c := range pairs {
		m.rows = append(m.rows, c.row)
	}
	return m.rows
}

// test returns the pairs that pass the condition, and rejects those for which it fails.
func (m *matcher) test(pairs []candidate) ([]candidate, error) {
	m.tested.Reset()
	m.tested.Len = len(pairs)
	split := m.sides[left].tested
	cols := [2][]*batch.Vector{m.tested.Cols[:split], m.tested.Cols[split:]}
	rows := m.probeRows(pairs)
	for i, v := range cols[m.from] {
		v.AppendRows(m.probe.Cols[i], rows)
	}
	m.unpackers[1-m.from].unpack(pairs, cols[1-m.from])
	passes, failures := m.condition.Eval(m.tested)
	for _, failure := range failures {
		if err := m.reject(pairs[failure.Row], failure); err != nil {
			return nil, err
		}
	}
	kept := pairs[:0]
	for i, c := range pairs {
		if passes.Bools[i] && !passes.IsNull(i) {
			kept = append(kept, c)
		}
	}
	return kept, nil
}

// reject describes a pair alike whichever of its rows came last, so that the retraction of either withdraws it.
func (m *matcher) reject(c candidate, failure eval.Failure) error {
	columns := slices.Concat(m.sides[left].columns, m.sides[right].columns)
	pair := newBatch(columns)
	split := len(m.sides[left].columns)
	cols := [2][]*batch.Vector{pair.Cols[:split], pair.Cols[split:]}
	for i, v := range cols[m.from] {
		v.AppendRows(m.probe.Cols[i], []int32{c.row})
	}
	rowcode.Decode(c.stored, cols[1-m.from])
	pair.Len, pair.Weights = 1, []int64{c.count * m.probe.Weight(int(c.row))}
	return m.env.Reject(operator.RejectRow(operator.Expression, failure.Err, pair, 0, columns))
}

// meet joins each row of a batch of left rows with one version of a right row, or with none if that is empty.
func (m *matcher) meet(lefts *batch.Batch, versions [][]byte) error {
	m.begin(left, lefts)
	for row, version := range versions {
		if len(version) > 0 {
			if err := m.offer(candidate{row: int32(row), count: 1, stored: version}); err != nil {
				return err
			}
		}
	}
	if err := m.resolve(); err != nil {
		return err
	}
	return m.showAlone(nil)
}

// showAlone emits the rows of the probe that come out alone. A row with no match waits unless certain says that
// its time has come; nil means that it has for all.
func (m *matcher) showAlone(certain func(row int) bool) error {
	s := m.sides[m.from]
	if !s.followsMatches() {
		return nil
	}
	m.rows = m.rows[:0]
	for row, matches := range m.matches {
		if s.shows(matches > 0) && m.probe.Weight(row) != 0 && (matches > 0 || certain == nil || certain(row)) {
			m.rows = append(m.rows, int32(row))
		}
	}
	return m.out.addAlone(m.from, m.probe, m.rows, m.matches)
}
