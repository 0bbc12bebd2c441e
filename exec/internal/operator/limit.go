package operator

import (
	"bytes"
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// limit passes a range of the rows of an ad-hoc statement, then asks for no more.
type limit struct {
	Streamlined
	env        Env
	skip, take int64
	out        *batch.Batch
	// last, under WITH TIES, is the key of the last row within the count.
	last, key []byte
}

// NewLimit returns the operator for a jobgraph.Limit.
func NewLimit(env Env) (Operator, error) {
	skip, take, err := evalLimit(env.Spec.Limit, env.Now)
	return &limit{env: env, skip: skip, take: take, out: batch.New(env.Spec.Types())}, err
}

func evalLimit(spec *jobgraph.Limit, now time.Time) (skip, take int64, err error) {
	offset, err := eval.Constant(spec.Offset, now)
	if err != nil {
		return 0, 0, err
	}
	count, err := eval.Constant(spec.Count, now)
	if err != nil {
		return 0, 0, err
	}
	skip, take = 0, math.MaxInt64
	if !offset.Null {
		skip = offset.Int
	}
	if !count.Null {
		take = count.Int
	}
	switch {
	case skip < 0:
		err = sql.Errorf(sql.InvalidRowCountInOffset, "OFFSET must not be negative")
	case take < 0:
		err = sql.Errorf(sql.InvalidRowCountInLimit, "LIMIT must not be negative")
	}
	return skip, take, err
}

func (l *limit) Process(_ int, b *batch.Batch) error {
	from := min(l.skip, int64(b.Len))
	count := min(l.take, int64(b.Len)-from)
	l.skip, l.take = l.skip-from, l.take-count
	if l.take == 0 && len(l.env.Spec.Limit.Ties) > 0 {
		count += l.ties(b, int(from+count), count > 0)
	}
	mayTie := l.last != nil && int(from+count) == b.Len
	if int(count) < b.Len {
		l.out.Reset()
		l.out.AppendRange(b, int(from), int(from+count))
		b = l.out
	}
	if err := l.env.Emit(b); err != nil || l.take > 0 || mayTie {
		return err
	}
	return ErrEnough
}

// ties counts the rows from end on that tie with the last row within the count, which may be the one before end.
func (l *limit) ties(b *batch.Batch, end int, holdsLast bool) (count int64) {
	cols := b.Select(l.env.Spec.Limit.Ties).Cols
	if holdsLast {
		l.last = rowcode.AppendKey(nil, cols, end-1)
	}
	for row := end; row < b.Len; row++ {
		if l.key = rowcode.AppendKey(l.key[:0], cols, row); !bytes.Equal(l.key, l.last) {
			break
		}
		count++
	}
	return count
}
