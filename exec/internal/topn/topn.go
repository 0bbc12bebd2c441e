// Package topn keeps the first rows of each partition. Over append-only input it remembers only the rows
// that can still rank, and most others lose by their first sort key. Over changing input it remembers all,
// so that it can refill. A Flush costs the rows whose output changes, whatever N or the partition's size.
package topn

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// New returns the operator for a jobgraph.TopN.
func New(env operator.Env) (operator.Operator, error) {
	switch spec := env.Spec.TopN; {
	case spec.Partial:
		return &sieve{ranking: newRanking(env, env.NewDerivedTable), emit: env.Emit, out: batch.New(env.Spec.Types())}, nil
	case spec.KeepsOneRow():
		return newBest(env), nil
	case keepsFewRows(spec):
		return newFew(env), nil
	default:
		return newRanking(env, env.NewTable), nil
	}
}

// common is what all ways of ranking have.
type common struct {
	*partition.Set
	spec  *jobgraph.TopN
	codec *partition.Codec
	out   *partition.Output

	rank     []*batch.Vector
	rankCode []byte
}

func newCommon(env operator.Env, partitions *state.Table) common {
	spec := env.Spec.TopN
	codec := partition.NewCodec(env.Inputs[0], spec.Order)
	c := common{Set: partition.NewSet(env, &spec.Arrangement, partitions), spec: spec, codec: codec, out: partition.NewOutput(env, codec)}
	if spec.AddsRank {
		c.rank = []*batch.Vector{{Type: types.Of(types.Int8), Ints: make([]int64, 1)}}
	}
	return c
}

func (c *common) show(encoded []byte, rank, weight int64) error {
	if c.spec.AddsRank {
		c.rank[0].Ints[0] = rank
		c.rankCode = rowcode.AppendExact(c.rankCode[:0], c.rank, 0)
	}
	return c.out.Add(encoded, c.rankCode, weight)
}

// showDifference emits the copies of a row that are in one showing and not in another.
func (c *common) showDifference(encoded []byte, in, notIn showing, sign int64) error {
	if !c.spec.AddsRank || c.spec.Func != "row_number" {
		if in.rank == notIn.rank {
			in.count -= notIn.count
		}
		if in.count <= 0 {
			return nil
		}
		return c.show(encoded, in.rank, sign*in.count)
	}
	for rank := in.rank; rank < in.rank+in.count; rank++ {
		if rank >= notIn.rank && rank < notIn.rank+notIn.count {
			rank = notIn.rank + notIn.count - 1
		} else if err := c.show(encoded, rank, sign); err != nil {
			return err
		}
	}
	return nil
}

// isOver reports whether no row can come or go any more, so that the state has no further use.
func (c *common) isOver(watermark int64) bool {
	return watermark == batch.EndOfTime && !c.spec.Retracts
}

// A sieve is the first phase. It passes at once each row that ranks among those it has seen since it started.
type sieve struct {
	operator.Streamlined
	ranking *ranking
	emit    func(*batch.Batch) error
	kept    []int32
	out     *batch.Batch
}

func (s *sieve) Process(_ int, b *batch.Batch) error {
	ids := s.ranking.Assign(b)
	s.kept = s.kept[:0]
	for row, step := s.ranking.codec.BestFirst(b); row >= 0 && row < b.Len; row += step {
		if s.ranking.offer(ids[row], b, row) {
			s.kept = append(s.kept, int32(row))
		}
	}
	s.out.Reset()
	s.out.AppendRows(b, s.kept)
	return s.emit(s.out)
}
