// Package meta is the seam for metadata: a small, ordered, transactional map that only the leader may change.
// It is kept in bbolt or in etcd. What the keys mean, and checksums of the values, are left to package store.
package meta

import (
	"context"
	"errors"
)

// An Epoch numbers one leader's term. Each is greater than all before it.
type Epoch uint64

var (
	// ErrDeposed refuses a commit because a later epoch has begun.
	ErrDeposed = errors.New("another leader has taken over the metadata")
	// ErrUncertain marks a commit that failed too late to tell whether it will last.
	ErrUncertain = errors.New("the outcome of a commit is unknown")
)

// An Op is one change. With End set it deletes the keys in [Key, End). Otherwise it sets Key to Value.
type Op struct {
	Key, End string
	Value    []byte
}

// Put returns the Op that sets a key.
func Put(key string, value []byte) Op { return Op{Key: key, Value: value} }

// Delete returns the Op that deletes the keys from first to last, both included, if there are any.
func Delete(first, last string) Op { return Op{Key: first, End: last + "\x00"} }

// A Pair is a key and its value.
type Pair struct {
	Key   string
	Value []byte
}

// A Store holds the metadata. It is safe for concurrent use, and the values that it returns are the caller's.
type Store interface {
	// Lead begins an epoch, and so refuses all further commits of earlier ones.
	Lead(ctx context.Context) (Epoch, error)
	// SkipEpochs makes every later Lead return an epoch above floor. It may end the present epoch.
	SkipEpochs(ctx context.Context, floor Epoch) error
	// Get returns the value of a key, and whether there is one.
	Get(ctx context.Context, key string) ([]byte, bool, error)
	// List returns the keys that start with prefix, in bytewise order, as of one instant.
	List(ctx context.Context, prefix string) ([]Pair, error)
	// Commit applies ops in order, all or none, and they are durable on return. With no ops it only checks the epoch.
	// After any error but ErrUncertain, none was applied.
	Commit(ctx context.Context, epoch Epoch, ops []Op) error
	Close() error
}
