package wallclock

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// mostAhead is how many microseconds stamps may run ahead of the clock. Within that each is later than the last,
// so that ORDER BY proctime is the order of arrival even inside a batch.
const mostAhead = 2 * batch.DefaultRows

type stamp struct {
	operator.Streamlined
	env   operator.Env
	spec  *jobgraph.Stamp
	clock func() time.Time
	calls []*eval.Program
	// memory is nil if no row is ever retracted.
	memory *memory
	// ticked is the time of the last barrier, and latest the greatest of that and all stamps.
	ticked, latest int64

	times      *batch.Vector
	fresh      []*batch.Vector
	copies     []int32
	single     *batch.Batch
	watermarks []int64
	out        batch.Batch
}

// NewStamp returns the operator for a jobgraph.Stamp.
func NewStamp(env operator.Env) (operator.Operator, error) {
	s := &stamp{
		env: env, spec: env.Spec.Stamp, clock: time.Now, ticked: batch.NoWatermark, latest: env.Now.UnixMicro(),
		times: batch.NewVector(types.Of(types.Timestamptz)), single: batch.New(env.Spec.Types()[:len(env.Inputs[0])]),
	}
	if !env.Spec.AppendOnly {
		s.memory = newMemory(env)
	}
	for _, call := range s.spec.Calls {
		program, err := eval.Compile(call, env.Now)
		if err != nil {
			return nil, err
		}
		s.calls = append(s.calls, program)
	}
	return s, nil
}

func (s *stamp) Restored() {
	if s.memory != nil {
		s.memory.expiry.Restored()
	}
}

// Process takes the copies of a row one by one, since each has values of its own.
func (s *stamp) Process(_ int, b *batch.Batch) error {
	if !slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight != 1 && weight != -1 }) {
		return s.stampAll(b)
	}
	for row, weight := range b.Weights {
		for range max(weight, -weight) {
			if s.copies = append(s.copies, int32(row)); len(s.copies) < s.env.BatchRows {
				continue
			}
			if err := s.stampCopies(b); err != nil {
				return err
			}
		}
	}
	return s.stampCopies(b)
}

func (s *stamp) stampCopies(b *batch.Batch) error {
	s.single.Reset()
	s.single.AppendRows(b, s.copies)
	s.copies = s.copies[:0]
	for row, weight := range s.single.Weights {
		s.single.Weights[row] = max(-1, min(weight, 1))
	}
	return s.stampAll(s.single)
}

// stampAll emits rows whose weights are 1 or -1.
func (s *stamp) stampAll(b *batch.Batch) error {
	now := s.clock().UnixMicro()
	values := s.freshValues(b, now)
	if s.memory != nil {
		b, values = s.memory.reconcile(b, values, max(now, s.ticked))
		if err := s.memory.settle(); err != nil {
			return err
		}
	}
	cols := append(append(s.out.Cols[:0], b.Cols...), values...)
	s.out = *b
	s.out.Cols = cols
	if s.spec.MakesWatermark {
		s.out.Watermarks = s.ownWatermarks(b)
	}
	return s.env.Emit(&s.out)
}

func (s *stamp) freshValues(b *batch.Batch, now int64) []*batch.Vector {
	s.fresh = s.fresh[:0]
	if s.spec.Time {
		s.times.Reset()
		for range b.Len {
			s.latest = max(s.latest, now, min(s.latest+1, now+mostAhead))
			s.times.Ints = append(s.times.Ints, s.latest)
		}
		s.fresh = append(s.fresh, s.times)
	}
	for _, call := range s.calls {
		values, _ := call.Eval(b) // It cannot fail.
		s.fresh = append(s.fresh, values)
	}
	return s.fresh
}

// ownWatermarks lets a window tell that a retraction has come after its end. A row with a fresh stamp is never late.
func (s *stamp) ownWatermarks(b *batch.Batch) []int64 {
	s.watermarks = s.watermarks[:0]
	for _, weight := range b.Weights {
		watermark := int64(batch.NoWatermark)
		if weight < 0 {
			watermark = s.latest
		}
		s.watermarks = append(s.watermarks, watermark)
	}
	return s.watermarks
}

func (s *stamp) Tick(now int64) error {
	s.ticked, s.latest = now, max(s.latest, now)
	if s.memory != nil {
		s.memory.expire(now)
	}
	return nil
}

// NextTick leaves it to the windows downstream to ask for the watermark to move.
func (s *stamp) NextTick() int64 {
	if s.memory == nil {
		return batch.EndOfTime
	}
	return s.memory.expiry.Next()
}

func (s *stamp) Pace(watermarks []int64) (int64, error) {
	if s.spec.MakesWatermark && watermarks[0] != batch.EndOfTime {
		return s.ticked, nil
	}
	return watermarks[0], nil
}
