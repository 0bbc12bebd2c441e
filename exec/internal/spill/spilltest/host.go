// Package spilltest keeps an operator's state and checkpoints in tests, with or without a shortage of memory.
package spilltest

import (
	"flag"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// A Host does for one operator what a subtask would.
type Host struct {
	// Saved is the last checkpoint.
	Saved []byte

	t      testing.TB
	store  *state.Store
	budget *state.Budget
	// neighbour, if set, fills the budget now and then.
	neighbour *state.Holding
	random    *rand.Rand
}

// The default is a prime, so that it does not keep step with what else a test takes from its seed.
var period = flag.Uint64("spill-period", 23, "let operators spill under two seeds in every so many, at least 3")

// roomyBytes holds all the state of a test, and lets a round take several batches and keys.
const roomyBytes = 256 << 10

// New returns a host with no budget.
func New(t testing.TB) *Host { return &Host{t: t} }

// Varied returns a host that depends on a seed. With one in every few, the state is always on disk and each key
// has a round of its own. With as many, a neighbour drives it to disk and lets it return, at random.
func Varied(t testing.TB, seed uint64) *Host {
	h := New(t)
	switch seed % *period {
	case 1:
		h.budget = state.NewBudget(1, t.TempDir())
	case 2:
		h.budget, h.random = state.NewBudget(roomyBytes, t.TempDir()), rand.New(rand.NewPCG(seed, 0))
		h.neighbour = h.newStore().Holding(0)
		h.check(h.neighbour.Charge(roomyBytes))
	}
	t.Cleanup(h.stop)
	return h
}

func (h *Host) check(err error) {
	if h.t.Helper(); err != nil {
		h.t.Fatal(err)
	}
}

func (h *Host) newStore() *state.Store {
	s := new(state.Store)
	s.Limit(h.t.Context(), h.budget, state.Host{Wake: func() {}, Logger: slog.New(slog.DiscardHandler)})
	return s
}

func (h *Host) stop() {
	if h.store != nil {
		h.check(h.store.Close())
	}
}

// Limited reports whether the operator is under a spill.Governor, and so may hold rows back until a barrier.
func (h *Host) Limited() bool { return h.budget != nil }

// Lift takes the budget away from the next Start, for a test that looks into its operator.
func (h *Host) Lift() { h.budget, h.neighbour = nil, nil }

// Start builds the operator and restores it from the last checkpoint.
func (h *Host) Start(env operator.Env, build func(operator.Env) (operator.Operator, error)) operator.Operator {
	h.t.Helper()
	h.stop()
	h.store = h.newStore()
	env.State = h.store
	op, err := spill.Govern(env, build)
	h.check(err)
	h.check(h.store.Restore(h.Saved))
	if restorer, ok := op.(operator.Restorer); ok {
		restorer.Restored()
	}
	return op
}

// Save takes a checkpoint of an operator that has been flushed.
func (h *Host) Save() {
	h.t.Helper()
	h.check(h.store.Save(func(part state.Snapshot) error {
		if part.Base {
			h.Saved = nil
		}
		h.Saved = append(h.Saved, part.Data...)
		return nil
	}))
	if h.neighbour != nil {
		h.check(h.neighbour.Charge(min(h.random.IntN(3), 1) * roomyBytes))
	}
	h.check(h.store.SettlePaged())
}
