//go:build integration

package meta

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-sql/millrace/sql"
)

func fromService(t *testing.T, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set: run .ci/services/etcd", variable)
	}
	return value
}

func freshCluster(t *testing.T) string {
	return fromService(t, "MILLRACE_TEST_ETCD") + "/" + rand.Text()
}

func dial(t *testing.T, urls ...string) *Etcd {
	t.Helper()
	e, err := DialEtcd(t.Context(), urls, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func elect(t *testing.T, urls ...string) *Etcd {
	t.Helper()
	e := dial(t, urls...)
	check(t, e.Campaign(t.Context(), t.Name()))
	return e
}

func wantCode(t *testing.T, err error, code sql.Code) {
	t.Helper()
	if err == nil || sql.AsError(err).Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}

// A link is a network between one client and etcd, which can lose all of etcd's answers.
type link struct {
	url   string
	deaf  atomic.Bool
	mutex sync.Mutex
	open  []net.Conn
}

func newLink(t *testing.T, cluster string) *link {
	server, name, _ := strings.Cut(strings.TrimPrefix(cluster, "http://"), "/")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &link{url: listener.Addr().String() + "/" + name}
	t.Cleanup(func() { listener.Close(); l.heal() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if etcd, err := net.Dial("tcp", server); err == nil {
				l.mutex.Lock()
				l.open = append(l.open, client, etcd)
				l.mutex.Unlock()
				go func() { _, _ = io.Copy(etcd, client) }()
				go func() { _, _ = io.Copy(lossy{l, client}, etcd) }()
			}
		}
	}()
	return l
}

type lossy struct {
	link   *link
	client net.Conn
}

func (w lossy) Write(answer []byte) (int, error) {
	if w.link.deaf.Load() {
		return len(answer), nil
	}
	return w.client.Write(answer)
}

// heal breaks the connections that have lost bytes, and lets new ones work.
func (l *link) heal() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, conn := range l.open {
		conn.Close()
	}
	l.open = nil
	l.deaf.Store(false)
}

// until polls a condition. The test's own timeout bounds it.
func until(t *testing.T, condition func() bool) {
	for !condition() && pause(t.Context(), retryPause) {
	}
}

func TestEtcdIsAStore(t *testing.T) {
	testStore(t, func(t *testing.T) func() Store {
		cluster := freshCluster(t)
		return func() Store { return elect(t, cluster) }
	})
}

func TestCommitWhoseAnswerIsLostSucceedsOnce(t *testing.T) {
	cluster := freshCluster(t)
	link, witness := newLink(t, cluster+"?lease=60s"), dial(t, cluster)
	e := elect(t, link.url)
	epoch, committed := begin(t, e), make(chan error)
	link.deaf.Store(true)
	go func() { committed <- e.Commit(t.Context(), epoch, []Op{Put("k", []byte("v"))}) }()
	until(t, func() bool { _, found, _ := witness.Get(t.Context(), "k"); return found })
	link.heal()
	check(t, <-committed)
	check(t, e.Commit(t.Context(), epoch, []Op{Put("next", nil)}))
	stored, err := witness.read(t.Context(), e.root+mapPrefix+"k")
	check(t, errors.Join(err, e.Leading()))
	if writes := stored.Kvs[0].Version; writes != 1 {
		t.Errorf("the key was written %d times", writes)
	}
}

func TestCutOffLeaderStopsBeforeItsSuccessorStarts(t *testing.T) {
	t.Parallel()
	cluster := freshCluster(t)
	link := newLink(t, cluster+"?lease=3s")
	old, next := elect(t, link.url), dial(t, cluster)
	epoch, committed := begin(t, old), make(chan error)
	check(t, old.Leading())
	link.deaf.Store(true)
	go func() { committed <- old.Commit(t.Context(), epoch, []Op{Put("k", nil)}) }()

	check(t, next.Campaign(t.Context(), "next"))
	wantCode(t, old.Leading(), sql.AdminShutdown)
	<-old.Lost()
	if err := <-committed; !errors.Is(err, ErrUncertain) {
		t.Errorf("a commit with no answer gave %v", err)
	}
	link.heal()
	if later := begin(t, next); later <= epoch {
		t.Errorf("epoch %d came after %d", later, epoch)
	}
	if _, err := old.Lead(t.Context()); !errors.Is(err, ErrDeposed) {
		t.Errorf("the old leader began an epoch: %v", err)
	}
}

func TestLeaderThatHasNotNoticedIsFenced(t *testing.T) {
	cluster := freshCluster(t)
	old := elect(t, cluster+"?lease=600s")
	epoch := begin(t, old)
	old.revoke(old.term.lease)
	next := elect(t, cluster)
	begin(t, next)
	for _, ops := range [][]Op{nil, {Put("k", nil)}} {
		if err := old.Commit(t.Context(), epoch, ops); !errors.Is(err, ErrDeposed) {
			t.Errorf("got %v", err)
		}
	}
	<-old.Lost()
	model{}.compare(t, next)
}

func TestStandbyGivesUpWithItsContext(t *testing.T) {
	cluster := freshCluster(t)
	elect(t, cluster)
	ctx, cancel := context.WithTimeout(t.Context(), standbyPoll)
	defer cancel()
	if err := dial(t, cluster).Campaign(ctx, "standby"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestLargeCommitIsAtomicWhereverItsLeaderDies(t *testing.T) {
	ops := flatten(randomOps(mathrand.New(mathrand.NewPCG(3, 4)), 600, 900, 8<<10))
	stored := make([]Op, len(ops))
	for i, op := range ops {
		if stored[i] = Put(mapPrefix+op.Key, op.Value); op.End != "" {
			stored[i].End = mapPrefix + op.End
		}
	}
	for name, death := range map[string]struct {
		after     []Op
		committed bool
	}{
		"before the seal": {[]Op{Delete(stagedPrefix+sealKey, stagedPrefix+sealKey)}, false},
		"after the seal":  {nil, true},
		"half applied":    {stored[:len(stored)/2], true},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, want := freshCluster(t), model{}
			old := elect(t, cluster)
			begin(t, old)
			check(t, errors.Join(old.stage(stored), old.writeAll(death.after), old.Close()))
			next := elect(t, cluster)
			begin(t, next)
			if death.committed {
				want.apply(ops)
			}
			want.compare(t, next)
			if left, err := next.list(t.Context(), stagedPrefix, ""); err != nil || len(left) > 0 {
				t.Errorf("%d staged parts are left, %v", len(left), err)
			}
		})
	}
}

func TestDamagedAndLaterFormatsInEtcdAreRefused(t *testing.T) {
	cluster := freshCluster(t)
	e := elect(t, cluster)
	begin(t, e)
	check(t, errors.Join(e.stage([]Op{Put(mapPrefix+"k", nil)}), e.write([]Op{Put(stagedPrefix+sealKey, []byte("0"))})))
	_, err := e.Lead(t.Context())
	wantCode(t, err, sql.DataCorrupted)
	check(t, e.write([]Op{Put(etcdFormatKey, []byte("2"))}))
	_, err = DialEtcd(t.Context(), []string{cluster}, e.logger)
	wantCode(t, err, sql.FeatureNotSupported)
}

func TestHistoryIsCompacted(t *testing.T) {
	t.Parallel()
	e := elect(t, freshCluster(t))
	epoch, value := begin(t, e), []Op{Put("k", make([]byte, requestBytes/2))}
	first := clientv3.WithRev(e.history.revision.Load())
	for range 2 {
		check(t, e.Commit(t.Context(), epoch, value))
		e.history.bytes.Add(spanBytes)
		until(t, func() bool { return e.history.bytes.Load() == 0 })
	}
	if _, err := e.read(t.Context(), e.root+turnKey, first); !errors.Is(err, rpctypes.ErrCompacted) {
		t.Errorf("reading the first revision gave %v", err)
	}
}
