package kafka

import (
	"io"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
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
	for {
		if more, err := r.refill(); !more {
			return nil, nil, err
		}
		records := r.nextRecords()
		r.out.Reset()
		bad, err := r.session.rows.make(r.session.ctx, records, r.out)
		if err != nil {
			return nil, nil, err
		}
		if r.chunk.records = r.chunk.records[len(records):]; len(r.chunk.records) > 0 {
			r.next = r.chunk.records[0].Offset
		} else {
			r.chunk.release()
			r.next, r.chunk = r.chunk.next, chunk{}
		}
		if r.out.Len+len(bad) > 0 {
			r.out.Source, r.out.Split = r.session.table.Name, r.name
			return r.out, bad, nil
		}
	}
}

// refill reports whether there are records at hand. It moves past those that are aborted or only end a transaction.
func (r *reader) refill() (bool, error) {
	for r.next < r.feed.end {
		if len(r.chunk.records) > 0 {
			return true, nil
		}
		next, ok, err := r.session.fetcher.take(r.feed)
		switch {
		case ok && len(next.records) > 0:
			r.chunk, r.next = next, next.records[0].Offset
		case ok:
			r.next = next.next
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
	return false, io.EOF
}

// nextRecords returns as many as fit a batch, and at least one.
func (r *reader) nextRecords() []*kgo.Record {
	most := r.session.BatchRows
	if r.session.value.format == message.Debezium {
		most = max(most/2, 1) // An update is two rows.
	}
	records, size := r.chunk.records[:min(most, len(r.chunk.records))], 0
	for i, record := range records {
		if size >= batch.TargetBytes || record.Offset >= r.feed.end {
			return records[:i]
		}
		size += len(record.Key) + len(record.Value)
	}
	return records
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
