package meta

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// standbyPoll is how often a standby looks for a leader. A poll, unlike a watch, cannot hang on one member.
	standbyPoll = 200 * time.Millisecond
	// renewalsPerLease is high, so that nearly a whole lease is left whenever an outage begins.
	renewalsPerLease = 12
	// A leader gives up this share of its lease, against clocks of unequal speed and a late renewal by a deposed member.
	marginPerLease = 6
)

// A term is one process's time as the leader.
type term struct {
	lease clientv3.LeaseID
	// ctx ends with the term, and its cause says why.
	ctx context.Context
	end context.CancelCauseFunc
	// safeUntil is a time before which etcd cannot have let the lease run out.
	safeUntil atomic.Pointer[time.Time]
}

var errLeaseRanOut = errors.New("it could not renew its lease in etcd in time")

// Campaign waits as a standby until this process leads, or ctx ends. Other candidates are shown its name.
func (e *Etcd) Campaign(ctx context.Context, name string) error {
	for known := ""; ; {
		var leader string
		err := e.await(ctx, func(ctx context.Context) (err error) {
			leader, err = e.stand(ctx, name)
			return err
		})
		if err != nil {
			return err
		}
		if e.term != nil {
			break
		}
		if leader != known && leader != "" {
			e.logger.Info("standing by", "leader", leader)
			known = leader
		}
		if !pause(ctx, standbyPoll) {
			return ctx.Err()
		}
	}
	e.logger.Info("elected leader", "cluster", e.address.cluster)
	e.background.Go(e.keepLease)
	if e.address.compact {
		e.background.Go(e.compactHistory)
	}
	return nil
}

// Leader returns the name of the process that leads, or "" if none does.
func (e *Etcd) Leader(ctx context.Context) (string, error) {
	name, _, err := e.get(ctx, leaderKey)
	return string(name), err
}

// stand begins a term if nobody leads. Otherwise it returns the leader's name, if it learns it.
func (e *Etcd) stand(ctx context.Context, name string) (leader string, _ error) {
	key := e.root + leaderKey
	present, err := e.client.Get(ctx, key)
	if err != nil {
		return "", err
	}
	if len(present.Kvs) > 0 {
		return string(present.Kvs[0].Value), nil
	}
	asked := time.Now()
	lease, err := e.client.Grant(ctx, int64(e.address.lease/time.Second))
	if err != nil {
		return "", err
	}
	claim, err := e.client.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(key), "=", 0)).
		Then(clientv3.OpPut(key, name, clientv3.WithLease(lease.ID))).Commit()
	if err != nil || !claim.Succeeded {
		e.revoke(lease.ID)
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return "", nil
		}
		return "", err
	}
	e.term = &term{lease: lease.ID}
	e.term.ctx, e.term.end = context.WithCancelCause(context.Background())
	e.extend(asked)
	return "", nil
}

// extend counts a lease from when it was asked for, which is before etcd starts to.
func (e *Etcd) extend(asked time.Time) {
	e.term.safeUntil.Store(new(asked.Add(e.address.lease - e.address.lease/marginPerLease)))
}

func (e *Etcd) keepLease() {
	for pause(e.term.ctx, e.address.lease/renewalsPerLease) {
		if err := within(e.term.ctx, time.Until(*e.term.safeUntil.Load()), e.renew); err != nil {
			e.term.end(err)
		}
	}
}

func (e *Etcd) renew(ctx context.Context) error {
	var asked time.Time
	err := persist(ctx, func(ctx context.Context) error {
		asked = time.Now()
		_, err := e.client.KeepAliveOnce(ctx, e.term.lease)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errLeaseRanOut, e.explain(err))
	}
	// A member renews a lease without asking the others. A read needs their majority.
	leader, err := e.read(ctx, e.root+leaderKey)
	if err != nil {
		return fmt.Errorf("%w: %w", errLeaseRanOut, e.explain(err))
	}
	if len(leader.Kvs) == 0 || clientv3.LeaseID(leader.Kvs[0].Lease) != e.term.lease {
		return ErrDeposed
	}
	e.extend(asked)
	return nil
}

// revoke tries once, since the lease runs out by itself.
func (e *Etcd) revoke(lease clientv3.LeaseID) {
	_ = within(context.Background(), firstTimeout, func(ctx context.Context) error {
		_, err := e.client.Revoke(ctx, lease)
		return err
	})
}

// Lost returns a channel that closes when this process stops leading. Call it after Campaign.
func (e *Etcd) Lost() <-chan struct{} { return e.term.ctx.Done() }

// Leading returns nil only if no other process can have been elected yet. It reads the clock and nothing else,
// so it is right even in a process that has just woken and not yet closed Lost. Call it after Campaign.
func (e *Etcd) Leading() error {
	now, until := time.Now(), *e.term.safeUntil.Load()
	cause := context.Cause(e.term.ctx)
	// The monotonic clock stands still while a machine is suspended, so the wall clock is asked too.
	if cause == nil && (now.After(until) || now.Round(0).After(until)) {
		cause = errLeaseRanOut
	}
	if cause == nil {
		return nil
	}
	return sql.Errorf(sql.AdminShutdown, "this JobManager is no longer the leader: %v", cause).
		WithHint("Connect again, to the JobManager that has taken over.")
}
