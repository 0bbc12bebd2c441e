// Package provider gets workers for the ResourceManager. A Scaler watches the demand for slots and hands it to
// a Provider, which starts and stops workers in some outside system. Workers always register by themselves,
// so a Provider never speaks to one, and which job gets which slot is left to the ResourceManager.
package provider

import (
	"context"
	"time"
)

// A Worker is a TaskManager that has registered.
type Worker struct {
	ID string
	// Idle is how long no slot of it has been in use, and zero while one is.
	Idle time.Duration
	// Leaving says that it is retired or shutting down, and gets no more work.
	Leaving bool
}

// Demand is what the cluster has and needs at one instant.
type Demand struct {
	Now time.Time
	// Lacking is how many more slots would start every job that waits.
	Lacking int
	Workers []Worker
	// Retire takes a worker out of use for good, unless it has a slot in use. Only then may it be stopped.
	Retire func(id string) bool
}

// A Provider starts and stops workers. One goroutine makes every call, and only in the leader.
type Provider interface {
	// Reconcile takes steps towards the demand, and does not wait for their effect. It is called again soon,
	// and must find the workers of an earlier leader. Its error tells a user why the lacking slots do not come.
	Reconcile(ctx context.Context, demand Demand) error
}

// Standalone is the Provider for workers that someone else starts.
type Standalone struct{}

// Reconcile implements Provider.
func (Standalone) Reconcile(context.Context, Demand) error { return nil }
