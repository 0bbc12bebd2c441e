package resourcemanager

import (
	"slices"
	"sync"
)

// A ResourceManager drives a Pool. It is safe for concurrent use.
type ResourceManager struct {
	deliver func(Effect)
	changed chan struct{}

	mu   sync.Mutex
	pool Pool
}

// New returns a ResourceManager that passes each effect to deliver, in order.
// Deliver must neither block nor call the ResourceManager.
func New(deliver func(Effect)) *ResourceManager {
	return &ResourceManager{deliver: deliver, changed: make(chan struct{}, 1)}
}

// Handle returns once the effects of event are delivered.
func (r *ResourceManager) Handle(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step(event)
}

func (r *ResourceManager) step(event Event) {
	var effects []Effect
	r.pool, effects = Step(r.pool, event)
	for _, effect := range effects {
		r.deliver(effect)
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Changed holds a signal whenever Usage or Lacking may have changed since it was last received. It serves one watcher.
func (r *ResourceManager) Changed() <-chan struct{} { return r.changed }

// Usage lists the TaskManagers.
func (r *ResourceManager) Usage() []Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pool.Usage()
}

// Lacking returns how many more slots would let every waiting job start.
func (r *ResourceManager) Lacking() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pool.Lacking()
}

// Retire reports whether no job holds a slot of a TaskManager, or waits for slots. If so, none will get one of its
// slots until it registers again.
func (r *ResourceManager) Retire(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	inUse := slices.ContainsFunc(r.pool.Usage(), func(u Usage) bool { return u.ID == id && u.Used > 0 })
	if inUse || slices.ContainsFunc(r.pool.claims, claim.waiting) {
		return false
	}
	r.step(Leaving{id})
	return true
}
