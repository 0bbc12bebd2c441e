package kafka

import (
	"io"
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
)

// A reader is a driver.Tail.
type reader struct {
	session *session
	feed    *feed
	name    string
	// next is the offset before which all has been returned, and mirrored the last one given to the group.
	next, mirrored int64
	// chunk holds the records that are fetched and not yet returned.
	chunk chunk
	// arrived wakes a Read that waits for the present end.
	arrived chan struct{}
	out     *batch.Batch
	// err ends the reader, since the records that met it have left the chunk.
	err error
}

func newReader(s *session, from spec) *reader {
	r := &reader{session: s, name: from.name(), next: from.Start, mirrored: -1, arrived: make(chan struct{}, 1), out: s.rows.newBatch()}
	r.feed = &feed{partition: from.partition, next: from.Start, end: math.MaxInt64, wake: func() { signal(r.arrived) }}
	if s.ToPresentEnd {
		r.feed.end = from.End
	}
	s.fetcher.add(r.feed)
	return r
}

func (r *reader) Read() (*batch.Batch, []driver.BadRecord, error) {
	for r.err == nil {
		if more, err := r.refill(); !more {
			return nil, nil, err
		}
		var bad []driver.BadRecord
		r.out.Reset()
		if bad, r.err = r.session.rows.make(r.session.ctx, r.feed, &r.chunk, r.out); r.err != nil {
			break
		}
		if r.next = r.chunk.next; r.out.Len+len(bad) > 0 {
			r.out.Source, r.out.Split = r.session.table.Name, r.name
			return r.out, bad, nil
		}
	}
	return nil, nil, r.err
}

// refill reports whether a chunk is at hand, even one of only aborted records.
func (r *reader) refill() (bool, error) {
	if r.next >= r.feed.end {
		return false, io.EOF
	}
	for r.next >= r.chunk.end {
		next, ok, err := r.session.fetcher.take(r.feed)
		switch {
		case ok:
			r.chunk = next
		case err != nil || !r.session.ToPresentEnd:
			return false, err
		default:
			select {
			case <-r.arrived:
			case <-r.session.ctx.Done():
				return false, r.session.ctx.Err()
			}
		}
	}
	return true, nil
}

func (r *reader) Reached() int64 { return r.next }

func (r *reader) Position() []byte {
	return position{Version: version, TopicID: r.feed.TopicID, Next: r.next}.encode()
}

// Close leaves the feed of a streaming query running, for the split will be opened again.
func (r *reader) Close() error {
	if r.session.ToPresentEnd {
		r.session.fetcher.remove(r.feed)
		delete(r.session.readers, r.name)
	}
	return nil
}
