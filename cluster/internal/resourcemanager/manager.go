package resourcemanager

import "sync"

// A ResourceManager drives a Pool. It is safe for concurrent use.
type ResourceManager struct {
	deliver func(Effect)

	mu   sync.Mutex
	pool Pool
}

// New returns a ResourceManager that passes each effect to deliver, in order.
// Deliver must neither block nor call the ResourceManager.
func New(deliver func(Effect)) *ResourceManager { return &ResourceManager{deliver: deliver} }

// Handle returns once the effects of event are delivered.
func (r *ResourceManager) Handle(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var effects []Effect
	r.pool, effects = Step(r.pool, event)
	for _, effect := range effects {
		r.deliver(effect)
	}
}

// Usage lists the TaskManagers.
func (r *ResourceManager) Usage() []Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pool.Usage()
}
