package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// readAhead is how many chunks may wait for a reader.
	readAhead = 2
	// A broker answers one fetch at a time, so one that waits keeps out the partitions that it does not name.
	// It waits briefly while there are such.
	longWait  = 250 * time.Millisecond
	briefWait = 10 * time.Millisecond
	// patience is how long a partition may be out of reach, as during an election, before its reader is told.
	patience = 30 * time.Second
)

// A feed is the records fetched for one reader. All but its partition and end are guarded by the fetcher's lock.
type feed struct {
	partition
	end int64

	next   int64
	chunks []chunk
	err    error
	wake   func()
	// located is the partition as the brokers last described it, or nil if they must be asked again.
	located *partition
	// served orders feeds by when they last got records, since a broker fills its answer in the order asked.
	served int64
	// failures counts those in a row since failingSince. Each puts off the next try until retryAt.
	failures              int
	failingSince, retryAt time.Time
}

// A fetcher keeps feeds filled, with one request at a time to each broker.
type fetcher struct {
	brokers *cluster
	changed chan struct{}

	mu       sync.Mutex
	feeds    map[place]*feed
	busy     map[int32]bool
	locating bool
	clock    int64
}

func newFetcher(brokers *cluster) *fetcher {
	return &fetcher{brokers: brokers, changed: make(chan struct{}, 1), feeds: map[place]*feed{}, busy: map[int32]bool{}}
}

// update makes a change under the lock, after which there may be more to fetch.
func (f *fetcher) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	signal(f.changed)
}

// add replaces any feed of the same partition.
func (f *fetcher) add(d *feed) { f.update(func() { f.feeds[d.place()] = d }) }

func (f *fetcher) remove(d *feed) { f.update(func() { delete(f.feeds, d.place()) }) }

// notify sets what is called when a chunk or an error arrives.
func (f *fetcher) notify(d *feed, wake func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	d.wake = wake
}

// take returns the next chunk, or after the last whatever ended the feed.
func (f *fetcher) take(d *feed) (_ chunk, ok bool, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(d.chunks) == 0 {
		return chunk{}, false, d.err
	}
	first := d.chunks[0]
	d.chunks = slices.Delete(d.chunks, 0, 1)
	signal(f.changed)
	return first, true, nil
}

func (f *fetcher) run(ctx context.Context) {
	var requests sync.WaitGroup
	defer requests.Wait()
	for {
		for _, request := range f.schedule() {
			requests.Go(func() { f.perform(ctx, request) })
		}
		select {
		case <-f.changed:
		case <-ctx.Done():
			return
		}
	}
}

// perform makes one request. A panic in it ends every feed.
func (f *fetcher) perform(ctx context.Context, request func(context.Context)) {
	err := contain.Run(func() error {
		request(ctx)
		return nil
	})
	if err == nil {
		return
	}
	f.mu.Lock()
	feeds := slices.Collect(maps.Values(f.feeds))
	f.mu.Unlock()
	f.finish(feeds, func() {}, func(d *feed) bool { return f.fail(d, err) })
}

// schedule returns the requests that can be made now.
func (f *fetcher) schedule() (requests []func(context.Context)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var lost []*feed
	hungry, waits := map[int32][]*feed{}, map[int32]time.Duration{}
	now := time.Now()
	for _, d := range f.feeds {
		switch {
		case d.err != nil || d.next >= d.end || now.Before(d.retryAt):
		case d.located == nil:
			lost = append(lost, d)
		case len(d.chunks) >= readAhead:
			waits[d.located.leader] = briefWait
		case !f.busy[d.located.leader]:
			hungry[d.located.leader] = append(hungry[d.located.leader], d)
		}
	}
	if len(lost) > 0 && !f.locating {
		f.locating = true
		requests = append(requests, func(ctx context.Context) { f.locate(ctx, lost) })
	}
	for leader, feeds := range hungry {
		f.busy[leader] = true
		slices.SortFunc(feeds, func(a, b *feed) int { return cmp.Compare(a.served, b.served) })
		request := fetchRequest{
			level: readCommitted, wait: cmp.Or(waits[leader], longWait),
			bytes: min(max(maxRequestBytes/len(f.feeds), minFetchBytes), maxFetchBytes),
		}
		if len(lost) > 0 {
			request.wait = briefWait
		}
		for _, d := range feeds {
			request.asks = append(request.asks, ask{*d.located, d.next})
		}
		requests = append(requests, func(ctx context.Context) { f.fill(ctx, feeds, request) })
	}
	return requests
}

// locate finds the leaders of some feeds.
func (f *fetcher) locate(ctx context.Context, feeds []*feed) {
	var topics []string
	for _, d := range feeds {
		topics = append(topics, d.Topic)
	}
	slices.Sort(topics)
	partitions, err := f.brokers.partitions(ctx, slices.Compact(topics)...)
	err = whileReading(err)
	found := map[place]*partition{}
	for i, p := range partitions {
		found[p.place()] = &partitions[i]
	}
	f.finish(feeds, func() { f.locating = false }, func(d *feed) bool {
		switch p := found[d.place()]; {
		case err != nil:
			return f.fail(d, err)
		case p != nil && p.TopicID.differs(d.TopicID):
			return f.fail(d, errReplaced(d.partition))
		case p == nil || p.leader < 0:
			return f.fail(d, sql.Errorf(sql.ConnectionFailure, "partition %s has no leader", d.name()))
		default:
			d.located = p
			return false
		}
	})
}

func (f *fetcher) fill(ctx context.Context, feeds []*feed, request fetchRequest) {
	answers, err := f.brokers.fetch(ctx, request)
	faults := map[place]error{}
	for _, asked := range request.asks {
		if fault := cmp.Or(err, answers[asked.place()].err); fault != nil {
			faults[asked.place()] = f.explain(ctx, fault, asked)
		}
	}
	f.finish(feeds, func() { f.busy[request.asks[0].leader] = false }, func(d *feed) bool {
		if fault := faults[d.place()]; fault != nil {
			return f.fail(d, fault)
		}
		got := answers[d.place()].chunk
		if d.failures = 0; got.end <= d.next {
			return false
		}
		f.clock++
		d.chunks, d.next, d.served = append(d.chunks, got), got.end, f.clock
		return true
	})
}

// finish ends a request under the lock, and then wakes the readers for which settle reports news.
func (f *fetcher) finish(feeds []*feed, release func(), settle func(*feed) bool) {
	var wakes []func()
	f.update(func() {
		release()
		for _, d := range feeds {
			if settle(d) {
				wakes = append(wakes, d.wake)
			}
		}
	})
	for _, wake := range wakes {
		wake()
	}
}

// fail reports whether the feed has ended. If not, its leader is looked for again after a pause.
func (f *fetcher) fail(d *feed, err error) bool {
	if d.failures++; d.failures == 1 {
		d.failingSince = time.Now()
	}
	if !driver.Passing(err) || time.Since(d.failingSince) > patience {
		d.err = err
		return true
	}
	d.located, d.retryAt = nil, time.Now().Add(backoff(d.failures))
	time.AfterFunc(time.Until(d.retryAt), func() { signal(f.changed) })
	return false
}

func (f *fetcher) explain(ctx context.Context, err error, asked ask) error {
	if !errors.Is(err, kerr.OffsetOutOfRange) {
		return f.brokers.explain(err, "read partition "+asked.name())
	}
	first, err := f.brokers.offsets(ctx, []partition{asked.partition}, earliest)
	if err != nil {
		return err
	}
	return errLost(asked.partition, asked.offset, first[asked.place()])
}
