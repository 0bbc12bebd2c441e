package task

import (
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
)

const (
	// stretchRows is how many rows a source reads between looks at the others. It may be one or two stretches ahead of them.
	stretchRows = 16 << 10
	// reach is how many stretches behind a source may be and still be waited for. Sources that are further apart,
	// such as the files of two days, would otherwise be read one after the other.
	reach = 4
	// patience is how long it waits for one that has stopped.
	patience = time.Second
)

// A convoy keeps the event times of a job's external sources close, as far as they run in one process.
// One that ran ahead would fill the state with windows that the slowest holds open.
type convoy struct {
	mu      sync.Mutex
	members []*member
}

// A member is one source subtask of a convoy. A nil member never waits.
type member struct {
	convoy *convoy
	wake   func()
	// at is the watermark of the split last read, or batch.EndOfTime while there are none at hand.
	// awaits is the time that all must reach for the member to go on, or batch.NoWatermark.
	// span is the event time that its last stretch covered. The convoy's lock guards all three.
	at, awaits, span int64

	// rows counts those of this stretch, which began at the time in began.
	rows  int
	began int64
	// givesUp ends the wait that is under way, or is zero. astray is set from then until a stretch ends with no cause to wait.
	givesUp time.Time
	astray  bool
}

func (c *convoy) join(wake func()) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &member{convoy: c, wake: wake, at: batch.NoWatermark, awaits: batch.NoWatermark, began: batch.NoWatermark}
	c.members = append(c.members, m)
	return m
}

// release ends the waits that are over, and returns the time of the slowest member.
func (c *convoy) release() int64 {
	slowest := int64(batch.EndOfTime)
	for _, m := range c.members {
		slowest = min(slowest, m.at)
	}
	for _, m := range c.members {
		if m.awaits != batch.NoWatermark && !m.waitsFor(slowest, m.awaits) {
			m.awaits = batch.NoWatermark
			m.wake()
		}
	}
	return slowest
}

// waitsFor reports whether the slowest is short of due, but within reach. One that has yet to read anything may be.
func (m *member) waitsFor(slowest, due int64) bool {
	return slowest < due && (slowest == batch.NoWatermark || (due-slowest)/reach < m.span)
}

// read notes a batch. After a stretch, the member waits for the others to reach the time at which that began.
func (m *member) read(rows int, watermark int64) {
	if m == nil {
		return
	}
	m.convoy.mu.Lock()
	defer m.convoy.mu.Unlock()
	m.at = watermark
	slowest := m.convoy.release()
	if m.rows += rows; m.rows < stretchRows {
		return
	}
	// Time goes back when another split is read. The slowest must never wait.
	due := min(m.began, m.at)
	if m.span = m.at - due; !m.waitsFor(slowest, due) {
		m.astray = false
	} else if !m.astray {
		m.awaits, m.givesUp = due, time.Now().Add(patience)
	}
	m.rows, m.began = 0, m.at
}

// ranDry lets the others go on without the member, until it reads again.
func (m *member) ranDry() {
	if m == nil {
		return
	}
	m.convoy.mu.Lock()
	defer m.convoy.mu.Unlock()
	m.at = batch.EndOfTime
	m.convoy.release()
}

// delay returns the longest that the member must wait before it reads, or 0. Its wake is called if the wait ends sooner.
func (m *member) delay() time.Duration {
	if m == nil || m.givesUp.IsZero() {
		return 0
	}
	m.convoy.mu.Lock()
	defer m.convoy.mu.Unlock()
	waits := m.awaits != batch.NoWatermark
	if left := time.Until(m.givesUp); waits && left > 0 {
		return left
	}
	m.awaits, m.givesUp, m.astray = batch.NoWatermark, time.Time{}, waits
	return 0
}
