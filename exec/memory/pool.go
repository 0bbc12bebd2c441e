package memory

import (
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql"
)

// allowance is what a statement may hold whatever the others do, so that a large one never fails a small one.
const allowance = 4 << 20

// A Pool is the memory that ad-hoc statements share. It is safe for concurrent use. A nil Pool is no limit.
type Pool struct {
	limit int64
	held  atomic.Int64
}

// NewPool returns a pool of the given size.
func NewPool(bytes int64) *Pool { return &Pool{limit: bytes} }

// A Share is what one statement holds of a Pool.
type Share struct {
	pool *Pool
	held int64
}

// Share returns an empty share, which must be released.
func (p *Pool) Share() *Share { return &Share{pool: p} }

// Hold sets the size of the share. It fails with SQLSTATE 53200 if that grows it past what the pool has left.
func (s *Share) Hold(bytes int64) error {
	if s.pool == nil || bytes == s.held {
		return nil
	}
	grown := bytes - s.held
	total := s.pool.held.Add(grown)
	if grown < 0 || total <= s.pool.limit || bytes <= allowance {
		s.held = bytes
		return nil
	}
	s.pool.held.Add(-grown)
	err := sql.Errorf(sql.OutOfMemory, "out of memory: the statement needs more than the %d MB that --query-memory leaves it",
		max(allowance, s.pool.limit-(total-bytes))>>20)
	if others := (total - bytes) >> 20; others > 0 {
		err = err.WithDetail("Other statements hold %d MB of its %d MB.", others, s.pool.limit>>20)
	}
	return err.WithHint("Sort, group or join fewer rows, raise --query-memory, or use a streaming query, whose state spills to disk.")
}

// Release gives the share back.
func (s *Share) Release() { _ = s.Hold(0) } // Shrinking cannot fail.
