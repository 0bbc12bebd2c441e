package meta

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-sql/millrace/sql"
)

// By default etcd takes 128 operations and 1.5 MiB in a request. These leave room for the turn and for framing.
const (
	requestOps   = 120
	requestBytes = 1 << 20
)

// A turn names one write. Each write is guarded by the turn before it and stores its own. That fences
// earlier leaders, makes a write safe to send again, and shows afterwards whether it was applied.
type turn struct {
	epoch Epoch
	// lease keeps two processes from ever proposing the same turn.
	lease clientv3.LeaseID
	write uint64
}

const turnFormat = "epoch %d, lease %x, write %d"

func (t turn) String() string { return fmt.Sprintf(turnFormat, t.epoch, int64(t.lease), t.write) }

// storedTurn returns the last write's turn, or the zero turn if there was none.
func (e *Etcd) storedTurn(ctx context.Context) (stored turn, _ error) {
	value, found, err := e.get(ctx, turnKey)
	if !found {
		return stored, err
	}
	if _, err := fmt.Sscanf(string(value), turnFormat, &stored.epoch, &stored.lease, &stored.write); err != nil {
		return stored, sql.Errorf(sql.DataCorrupted, "key %q in etcd is damaged: %v", e.root+turnKey, err)
	}
	return stored, nil
}

// Lead implements Store. It also completes a large commit that an earlier leader left half applied.
func (e *Etcd) Lead(ctx context.Context) (Epoch, error) { return e.lead(ctx, 0) }

// SkipEpochs implements Store.
func (e *Etcd) SkipEpochs(ctx context.Context, floor Epoch) error {
	_, err := e.lead(ctx, floor)
	return err
}

func (e *Etcd) lead(ctx context.Context, least Epoch) (Epoch, error) {
	e.writing.Lock()
	defer e.writing.Unlock()
	last, err := e.storedTurn(ctx)
	if err != nil {
		return 0, err
	}
	format, err := e.read(ctx, e.root+etcdFormatKey)
	if err != nil {
		return 0, e.explain(err)
	}
	var begun int64
	if len(format.Kvs) > 0 {
		begun = format.Kvs[0].Version
	}
	// The turn is no guard here, since an earlier leader may still move it. Each epoch writes the format once instead.
	first := turn{epoch: max(last.epoch+1, least), lease: e.term.lease}
	err = e.take(first, []Op{Put(etcdFormatKey, []byte(etcdFormat))},
		clientv3.Compare(clientv3.LeaseValue(e.root+leaderKey), "=", e.term.lease),
		clientv3.Compare(clientv3.Version(e.root+etcdFormatKey), "=", begun))
	if err != nil {
		return 0, err
	}
	return first.epoch, e.recoverStaged(ctx)
}

// Commit implements Store. It rides out any outage of etcd that the lease does, whether or not ctx ends meanwhile.
// ErrUncertain ends the term.
func (e *Etcd) Commit(ctx context.Context, epoch Epoch, ops []Op) error {
	if len(ops) == 0 {
		stored, err := e.storedTurn(ctx)
		if err == nil && stored.epoch != epoch {
			return ErrDeposed
		}
		return err
	}
	ops = flatten(ops)
	for i, op := range ops {
		if op.End != "" {
			ops[i].End = mapPrefix + op.End
		} else if op.Key == "" || op.size() > requestBytes {
			return fmt.Errorf("key %.100q: it must not be empty, nor over %d bytes with its value", op.Key, requestBytes)
		}
		ops[i].Key = mapPrefix + op.Key
	}
	e.writing.Lock()
	defer e.writing.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case epoch != e.turn.epoch:
		return ErrDeposed
	case fitting(ops) == len(ops):
		return e.write(ops)
	}
	if err := e.stage(ops); err != nil {
		return err
	}
	// The commit is durable. If it cannot be applied here, the next leader applies it.
	if err := e.applyStaged(ops); err != nil {
		e.term.end(err)
	}
	return nil
}

func (op Op) size() int { return len(op.Key) + len(op.End) + len(op.Value) }

// fitting returns how many of ops go into the next request.
func fitting(ops []Op) int {
	bytes := 0
	for i, op := range ops {
		if bytes += op.size(); i == requestOps || i > 0 && bytes > requestBytes {
			return i
		}
	}
	return len(ops)
}

// write applies ops that fit one request, and whose keys are relative to the root, as the next turn.
func (e *Etcd) write(ops []Op) error {
	next := e.turn
	next.write++
	return e.take(next, ops, clientv3.Compare(clientv3.Value(e.root+turnKey), "=", e.turn.String()))
}

// take stores a turn with its ops if the guards hold, and finds out what became of a request that had no answer.
func (e *Etcd) take(next turn, ops []Op, guards ...clientv3.Cmp) error {
	if cause := context.Cause(e.term.ctx); cause != nil {
		return fmt.Errorf("%w: %s", ErrDeposed, cause.Error())
	}
	request := e.request(next, ops)
	var answer *clientv3.TxnResponse
	tries := 0
	err := persist(e.term.ctx, func(ctx context.Context) (err error) {
		tries++
		answer, err = e.client.Txn(ctx).If(guards...).Then(request...).Commit()
		return err
	})
	if err == nil && answer.Succeeded {
		e.history.note(answer.Header.Revision, ops)
	} else if err := e.resolve(next, tries, err); err != nil {
		return err
	}
	e.turn = next
	return nil
}

// resolve returns nil if a write took effect although its last try failed with failure, or met a false guard.
// An earlier try may have got through, and etcd applies the very write that exhausts its quota.
func (e *Etcd) resolve(sent turn, tries int, failure error) error {
	if failure == nil {
		failure = ErrDeposed
	}
	// Only a sole try that etcd answered is known not to be on its way still.
	settled := tries == 1 && (errors.Is(failure, ErrDeposed) || isRefusal(failure))
	if !errors.Is(failure, ErrDeposed) {
		failure = e.explain(failure)
	} else if settled {
		e.term.end(ErrDeposed)
		return ErrDeposed
	}
	stored, err := e.storedTurn(e.term.ctx)
	switch {
	case err == nil && stored == sent:
		return nil
	case err == nil && settled && (stored == e.turn || sent.write == 0):
		return failure
	}
	e.term.end(failure)
	return fmt.Errorf("%w: %s", ErrUncertain, context.Cause(e.term.ctx).Error())
}

func (e *Etcd) request(next turn, ops []Op) []clientv3.Op {
	request := append(make([]clientv3.Op, 0, len(ops)+1), clientv3.OpPut(e.root+turnKey, next.String()))
	for _, op := range ops {
		if op.End == "" {
			request = append(request, clientv3.OpPut(e.root+op.Key, string(op.Value)))
		} else {
			request = append(request, clientv3.OpDelete(e.root+op.Key, clientv3.WithRange(e.root+op.End)))
		}
	}
	return request
}
