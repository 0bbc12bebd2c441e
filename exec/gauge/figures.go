// Package gauge measures a subtask while it runs. The subtask notes what it does once for each batch, never for each
// row, and any goroutine may read the figures at any time, even while the subtask waits. Nothing runs in the background.
// What the figures mean for a job is left to package report.
package gauge

import (
	"strings"
	"time"
)

// A Subtask holds the figures of one subtask. Total counts from the start of its attempt, and Recent over the last
// five to ten seconds. Watermarks are in microseconds, or are batch.NoWatermark or batch.EndOfTime.
type Subtask struct {
	Task, Index   int
	Total, Recent Times
	// Unrested is how long it has gone without waiting for input.
	Unrested time.Duration
	// Restoring reports that it is still loading its state.
	Restoring bool
	// Operators are in the order of the task's.
	Operators []Operator

	// Splits are those that a source has not read to their end. A stored or sink table is one, with no name.
	// Past MaxSplits only those furthest behind are listed, and the last entry sums up the others.
	Splits []Split `json:",omitempty"`
	// Keys holds the commonest keys that it has lately sent to each keyBy exchange with several receivers.
	Keys []Keys `json:",omitempty"`
	// Rejection is the last row that it rejected. It has no Reason if there is none.
	Rejection Rejection `json:",omitzero"`
}

// Times divides the time of a subtask.
type Times struct {
	// Busy is spent working, and Idle waiting for input.
	Busy, Idle time.Duration
	// Blocked is spent waiting for the next task to take rows, and Storing for storage to. Both are backpressure.
	Blocked, Storing time.Duration
}

// Span returns all of the time.
func (t Times) Span() time.Duration { return t.Busy + t.Idle + t.Blocked + t.Storing }

// Share returns part as a fraction of the Span, or 0 if that is empty.
func (t Times) Share(part time.Duration) float64 { return float64(part) / float64(max(t.Span(), 1)) }

// Plus adds u to t, times over.
func (t Times) Plus(u Times, times time.Duration) Times {
	return Times{t.Busy + times*u.Busy, t.Idle + times*u.Idle, t.Blocked + times*u.Blocked, t.Storing + times*u.Storing}
}

// Counts are what an operator has done. A retraction counts as a row. A sink has no RowsOut.
type Counts struct {
	RowsIn, RowsOut int64
	// Rejected falls when a rejection is withdrawn.
	Rejected int64
	// Busy leaves out the operators that follow. Blocked is the wait for another task, or storage, to take its rows.
	Busy, Blocked time.Duration
}

// Plus adds d to c, times over.
func (c Counts) Plus(d Counts, times int64) Counts {
	return Counts{
		c.RowsIn + times*d.RowsIn, c.RowsOut + times*d.RowsOut, c.Rejected + times*d.Rejected,
		c.Busy + time.Duration(times)*d.Busy, c.Blocked + time.Duration(times)*d.Blocked,
	}
}

// An Operator holds the figures of one operator.
type Operator struct {
	Total, Recent Counts
	Standing
	// Inputs divides Total.RowsIn by input. Settled is the part of each that the operator has dealt with for certain:
	// as a rule, the rows before the last barrier.
	Inputs, Settled []int64

	// Held counts the groups that waited for the watermark at the last barrier, and NextClose is what the first waited for.
	Held, NextClose int64
	// Released reports that the watermark has let go of some of the operator's rows, or that none had to wait for it.
	Released bool
}

// Standing is how an operator stood when it last returned.
type Standing struct {
	// StateBytes are in memory, and SpilledBytes on disk.
	StateBytes, SpilledBytes int64
	Watermark                int64
	// FiltersPassed is how many of a Calc's filters, which are tried in order, any one row has passed.
	FiltersPassed int
}

// MaxSplits bounds the answer of a subtask that reads a large folder.
const MaxSplits = 256

// A Split is a file, a partition or a table that a source reads.
type Split struct {
	Name string
	// Rows counts those read in this attempt. LastRowAt is zero if there were none.
	Rows      int64
	LastRowAt time.Time
	// Watermark has stood still since MovedAt, which is no earlier than the start of the attempt.
	Watermark int64
	MovedAt   time.Time
	// CaughtUp reports that the last read found nothing, and Idle that idle_timeout has released the watermark from it.
	CaughtUp, Idle bool
	// Lag is how much is left to read, as of the last look at the source. LagUnit is empty if that is not known.
	Lag     int64
	LagUnit Unit
}

// A Unit is what a lag is counted in.
type Unit string

// The units.
const (
	Records Unit = "records"
	Bytes   Unit = "bytes"
)

// Keys is an estimate, from a sample, of how the latest rows sent to one input of an operator divide among keys.
type Keys struct {
	Operator, Input int
	Rows            int64
	Commonest       []Key
}

// A Key has had at least about Rows of the rows, which go to the subtask Receiver.
type Key struct {
	Text     string
	Rows     int64
	Receiver int
}

// A Rejection is a row that was set aside, as in millrace.rejected_rows.
type Rejection struct {
	Source, Split       string
	Reason, Detail, Raw string
	At                  time.Time
}

// Abridged returns r with its texts cut to a length that can be shown.
func (r Rejection) Abridged() Rejection {
	const shownBytes = 200
	r.Detail, r.Raw = Cut(r.Detail, 2*shownBytes), Cut(r.Raw, shownBytes)
	return r
}

// Cut returns text, or its start and an ellipsis if it has more than that many bytes.
func Cut(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
