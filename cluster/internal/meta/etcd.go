package meta

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/millrace-sql/millrace/sql"
)

// The keys of one cluster, under /millrace/NAME/.
const (
	// etcdFormatKey holds etcdFormat, the version of this layout.
	etcdFormatKey = "format"
	// leaderKey says who leads. It goes with that process's lease.
	leaderKey = "leader"
	// turnKey holds a turn. Every write compares and replaces it.
	turnKey = "turn"
	// mapPrefix holds the Store's keys.
	mapPrefix = "map/"
	// stagedPrefix holds the parts of a commit that is too large for one request. See stage.
	stagedPrefix = "staged/"

	etcdFormat = "1"
)

// pageKeys is how many keys one request lists.
const pageKeys = 256

// Etcd is a Store that several processes share, and that elects one of them to change it.
// Get and List work at any time, but only the leader is sure never to see half of a large commit.
// Lead and Commit work from Campaign's return until Lost. An Etcd leads at most once.
type Etcd struct {
	address etcdAddress
	root    string
	client  *clientv3.Client
	logger  *slog.Logger
	// unreachable is gRPC's reason for the latest failure, which etcd's client would report as a bare timeout.
	unreachable atomic.Pointer[string]

	term       *term
	background sync.WaitGroup
	history    history

	// writing orders commits, keeps readers from one that takes several requests, and guards turn.
	writing sync.RWMutex
	turn    turn
}

// DialEtcd connects to the members at urls, and waits until they answer or ctx ends.
func DialEtcd(ctx context.Context, urls []string, logger *slog.Logger) (*Etcd, error) {
	address, err := parseEtcdAddress(urls)
	if err != nil {
		return nil, err
	}
	e := &Etcd{address: address, root: "/millrace/" + address.cluster + "/", logger: logger}
	if err := e.await(ctx, e.dial); err != nil {
		return nil, err
	}
	if err := e.await(ctx, e.checkFormat); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Etcd) dial(context.Context) (err error) {
	// gRPC's own backoff would soon outlast the lease.
	reconnect := backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: firstTimeout / 2}
	e.client, err = clientv3.New(clientv3.Config{
		Endpoints: e.address.endpoints, TLS: e.address.tls, Username: e.address.user, Password: e.address.password,
		DialTimeout: longestTimeout, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: firstTimeout * 2, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: longestTimeout}),
			grpc.WithChainUnaryInterceptor(e.noteFailure),
		},
	})
	return err
}

func (e *Etcd) checkFormat(ctx context.Context) error {
	answer, err := e.client.Get(ctx, e.root+etcdFormatKey)
	if err == nil && len(answer.Kvs) > 0 && string(answer.Kvs[0].Value) != etcdFormat {
		return sql.Errorf(sql.FeatureNotSupported, "the metadata under %s in etcd has format version %q, but this release reads version %s",
			e.root, answer.Kvs[0].Value, etcdFormat).WithHint("Run the release of millrace that wrote it, or a later one.")
	}
	return err
}

// Get implements Store.
func (e *Etcd) Get(ctx context.Context, key string) ([]byte, bool, error) {
	e.writing.RLock()
	defer e.writing.RUnlock()
	return e.get(ctx, mapPrefix+key)
}

func (e *Etcd) get(ctx context.Context, key string) ([]byte, bool, error) {
	answer, err := e.read(ctx, e.root+key)
	if err != nil || len(answer.Kvs) == 0 {
		return nil, false, e.explain(err)
	}
	return answer.Kvs[0].Value, true, nil
}

// List implements Store.
func (e *Etcd) List(ctx context.Context, prefix string) ([]Pair, error) {
	e.writing.RLock()
	defer e.writing.RUnlock()
	return e.list(ctx, mapPrefix, prefix)
}

// list reads every page at the revision of the first, and starts again if that is compacted meanwhile.
func (e *Etcd) list(ctx context.Context, area, prefix string) (pairs []Pair, _ error) {
	start := e.root + area + prefix
	within := clientv3.WithRange(clientv3.GetPrefixRangeEnd(start))
	for from, revision := start, int64(0); ; {
		page, err := e.read(ctx, from, within, clientv3.WithRev(revision), clientv3.WithLimit(pageKeys))
		if errors.Is(err, rpctypes.ErrCompacted) {
			pairs, from, revision = nil, start, 0
			continue
		}
		if err != nil {
			return nil, e.explain(err)
		}
		for _, pair := range page.Kvs {
			pairs = append(pairs, Pair{strings.TrimPrefix(string(pair.Key), e.root+area), pair.Value})
			from = string(pair.Key) + "\x00"
		}
		if !page.More {
			return pairs, nil
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
	}
}

func (e *Etcd) read(ctx context.Context, key string, options ...clientv3.OpOption) (answer *clientv3.GetResponse, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		answer, err = e.client.Get(ctx, key, options...)
		return err
	})
	return answer, err
}

// Close implements Store. A leader resigns, so that a standby need not wait for the lease to run out.
func (e *Etcd) Close() error {
	select {
	case <-e.client.Ctx().Done(): // It is closed already.
		return nil
	default:
	}
	if e.term != nil {
		e.term.end(errors.New("it is shutting down"))
		e.background.Wait()
		e.revoke(e.term.lease)
	}
	if err := e.client.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
