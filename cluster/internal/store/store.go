// Package store keeps the catalog, the rows of stored and sink tables, and the control plane's records.
//
// Every change is a Tx. One committer orders them, gives each the next table.Seq, and syncs all that wait at once.
// A commit is atomic, and durable when acknowledged. One that fails changes nothing. Reads go through a View,
// which is the whole store at one Seq, or through the Store as a table.Log. A client's transaction
// gathers its changes in a Workspace, which it can read, and which ends in one Tx.
//
// A table is a base, which holds its rows as of some commit, and a log of the weighted changes since.
// In the background the store packs small commits into objects, folds logs into bases, drops rows past their
// retention, and deletes objects that nothing needs.
// What records mean, NOT NULL and defaults are left to the caller. See docs/storage.md.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Options tune a Store. The zero value of each field means its default.
type Options struct {
	// Logger hears of failures in the background, which are retried.
	Logger *slog.Logger
	// RejectedRows is how many of the newest rows a table of rejected rows keeps. The default is 1,000,000.
	RejectedRows int64
	// CacheBytes bounds the cache of decoded segments. The default is 64 MiB.
	CacheBytes int64

	// rejectedBytes limits a table of rejected rows too.
	rejectedBytes int64
	// now is the clock by which rows expire.
	now func() time.Time
	// segmentBytes is where the store cuts the segments that it writes.
	segmentBytes int64
	// packBytes is how much small commits must cost before they are worth an object and its syncs.
	packBytes int64
	// valueBytes is the largest value kept in the metadata itself. It is well under etcd's limit on a request.
	valueBytes int
	// ignoredHashBits lets tests make the hashes of keys collide.
	ignoredHashBits uint
	// retryDelay is the first wait after a failure in the background.
	retryDelay time.Duration
	// manual leaves compaction and collection to a test.
	manual bool
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.RejectedRows = cmp.Or(o.RejectedRows, 1_000_000)
	o.rejectedBytes = cmp.Or(o.rejectedBytes, 256<<20)
	o.CacheBytes = cmp.Or(o.CacheBytes, 64<<20)
	o.segmentBytes = cmp.Or(o.segmentBytes, 2<<20)
	o.packBytes = cmp.Or(o.packBytes, 256<<10)
	o.valueBytes = cmp.Or(o.valueBytes, 256<<10)
	o.retryDelay = cmp.Or(o.retryDelay, time.Second)
	if o.now == nil {
		o.now = time.Now
	}
	return o
}

// A Store is safe for concurrent use. It implements table.Log.
type Store struct {
	options Options
	meta    meta.Store
	objects objects.Store
	epoch   meta.Epoch

	keeper    *keeper
	cache     *cache
	journal   *journal
	compactor *compactor
	requests  chan *request
	rowLocks  rowLocks

	lastTableID, lastObject atomic.Uint64

	watchMutex sync.Mutex
	watchers   map[*func(Commit)]struct{}

	// life ends at Close.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

var errClosed = sql.Errorf(sql.AdminShutdown, "the server is shutting down")

// OpenFolder opens or creates the store in a data folder. It fails at once if another process has it open.
func OpenFolder(ctx context.Context, dir string, options Options) (*Store, error) {
	metadata, err := meta.OpenBolt(dir)
	if err != nil {
		return nil, err
	}
	folder, err := objects.OpenFolder(filepath.Join(dir, "objects"))
	if err != nil {
		return nil, errors.Join(err, metadata.Close())
	}
	s, err := Open(ctx, metadata, folder, options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %q: %w", dir, err), metadata.Close())
	}
	return s, nil
}

// Open becomes the leader of metadata, and loads it. If it succeeds, Close closes metadata too.
func Open(ctx context.Context, metadata meta.Store, objectStore objects.Store, options Options) (*Store, error) {
	epoch, err := metadata.Lead(ctx)
	if err != nil {
		return nil, objects.IOError("write the metadata", err)
	}
	s := &Store{
		options: options.withDefaults(), meta: metadata, objects: objectStore, epoch: epoch,
		keeper: newKeeper(), requests: make(chan *request), watchers: map[*func(Commit)]struct{}{},
	}
	s.cache, s.journal, s.compactor = newCache(s.options.CacheBytes), newJournal(s), newCompactor(s)
	s.rowLocks.holdings = map[catalog.TableID]map[*locker]*demand{}
	loaded, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	s.lastTableID.Store(uint64(loaded.LastTableID))
	s.keeper.publish(loaded, s.journal.allObjects(), nil)
	s.keeper.sweep("")

	s.life, s.end = context.WithCancel(context.Background())
	s.background.Go(s.runCommitter)
	if !s.options.manual {
		s.background.Go(s.runCollector)
		s.background.Go(s.watchClock)
	}
	for id := range loaded.tables {
		s.compactor.wake(id)
	}
	return s, nil
}

// Close waits for the commit in flight, stops the work in the background, and refuses further commits.
func (s *Store) Close() error {
	s.end()
	s.background.Wait()
	return s.meta.Close()
}

// Epoch is greater each time the store is opened. With it, names of objects can be kept from ever repeating.
func (s *Store) Epoch() uint64 { return uint64(s.epoch) }

// Seq returns the last commit.
func (s *Store) Seq() table.Seq { return s.keeper.present().Seq }

// Objects is where jobs put their segments and state. An object is deleted unless a table or a Record names it,
// or it is under a held prefix. Names that start with "store/" are the store's own.
func (s *Store) Objects() table.Objects { return s.objects }

// Hold protects the objects under prefix that no commit has named yet. Call it before a job's attempt writes any.
// Call release once the attempt has stopped and its last Commit has returned: what it left behind is then deleted.
// A hold is not stored, and does not keep an object that was named and no longer is. Release may be repeated.
func (s *Store) Hold(prefix string) (release func()) { return s.keeper.hold(prefix) }

// A Commit tells watchers of one transaction.
type Commit struct {
	Seq table.Seq
	// Changed lists the tables whose rows or watermark changed. It may be empty, and must not be modified.
	Changed []catalog.TableID
}

// Watch calls notify for every later commit, in order, once views show it and before its Tx.Commit returns.
// The committer makes the calls: notify may take a View, but must not block, commit, or call Watch or stop.
func (s *Store) Watch(notify func(Commit)) (stop func()) {
	s.watchMutex.Lock()
	defer s.watchMutex.Unlock()
	s.watchers[&notify] = struct{}{}
	return func() {
		s.watchMutex.Lock()
		defer s.watchMutex.Unlock()
		delete(s.watchers, &notify)
	}
}

func (s *Store) notify(commit Commit) {
	s.watchMutex.Lock()
	defer s.watchMutex.Unlock()
	for notify := range s.watchers {
		(*notify)(commit)
	}
}

// retry runs work in the background until it succeeds or the store closes.
func (s *Store) retry(what string, work func() error) {
	const longest = 64
	for delay := s.options.retryDelay; ; delay = min(2*delay, longest*s.options.retryDelay) {
		err := work()
		if err == nil || s.life.Err() != nil {
			return
		}
		s.options.Logger.Warn("storage: "+what+" failed", "error", err, "retry_in", delay)
		select {
		case <-time.After(delay):
		case <-s.life.Done():
			return
		}
	}
}
