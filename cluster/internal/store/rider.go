package store

import "context"

type riderKey struct{}

// WithRider makes every Tx that commits under the context also put a record. It lets the caller of code that commits
// note in that very commit that the code has run.
func WithRider(ctx context.Context, r Record) context.Context {
	return context.WithValue(ctx, riderKey{}, r)
}

func (tx *Tx) takeRider(ctx context.Context) {
	if r, rides := ctx.Value(riderKey{}).(Record); rides {
		tx.PutRecord(r)
	}
}
