package mirror

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/contain"
)

// lookWait bounds how long a list of slots waits for a server.
const lookWait = 5 * time.Second

// A Phase is what a slot is being used for.
type Phase string

// The phases.
const (
	Snapshotting Phase = "SNAPSHOT"
	Streaming    Phase = "STREAMING"
	Retrying     Phase = "RETRYING"
	Halted       Phase = "HALTED"
	Dropping     Phase = "DROPPING"
)

// A Slot is a replication slot of a query.
type Slot struct {
	Query, Name string
	Tables      []string
	Phase       Phase
	// SlotState is what PostgreSQL says now. It is nil if Err says why that is not known.
	*connector.SlotState
	Err error
}

// Slots asks PostgreSQL about every slot.
func (k *Keeper) Slots(ctx context.Context) ([]Slot, error) {
	plans, err := k.plans()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookWait)
	defer cancel()
	slots := make([]Slot, len(plans))
	var asking sync.WaitGroup
	for i, p := range plans {
		slot := &slots[i]
		slot.Query, slot.Name, slot.Phase = p.Query, p.Capture.Slot, k.phaseOf(p)
		for _, t := range p.Capture.Tables {
			slot.Tables = append(slot.Tables, t.Name)
		}
		asking.Go(func() {
			slot.Err = contain.Run(func() error {
				state, err := p.Capture.State(ctx)
				if err == nil {
					slot.SlotState = &state
				}
				return err
			})
		})
	}
	asking.Wait()
	return slots, nil
}

func (k *Keeper) phaseOf(p *plan) Phase {
	if len(k.of(p.Identity)) == 0 {
		return Dropping
	}
	for _, m := range k.started(p.Identity) {
		switch s := m.present(); {
		case m.plan.Capture.Slot != p.Capture.Slot:
		case !m.job.Reading():
			return Halted
		case s.trouble != nil:
			return Retrying
		case s.reached > 0:
			return Streaming
		}
	}
	return Snapshotting
}
