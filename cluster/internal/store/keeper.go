package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The keeper holds the present state, and decides when an object may be deleted:
// once nothing names it, and no state that did is pinned. It does no I/O.
type keeper struct {
	state atomic.Pointer[state]
	// wake tells the collector that there is something in doomed or sweeps.
	wake chan struct{}

	mutex   sync.Mutex
	objects map[string]*object
	pins    map[uint64]*pin
	holds   map[*string]struct{}
	// doomed are objects whose references fell to zero. sweeps are prefixes that may hide objects never named.
	doomed, sweeps []string
	halted         bool
}

// An object may be needed by the states whose versions are in [born, died).
type object struct {
	references int
	born, died uint64
}

type pin struct {
	state *state
	count int
	// parked are doomed objects that wait for this pin.
	parked []string
}

func newKeeper() *keeper {
	k := &keeper{
		wake: make(chan struct{}, 1), objects: map[string]*object{}, pins: map[uint64]*pin{}, holds: map[*string]struct{}{},
	}
	k.state.Store(&state{})
	return k
}

// present returns the present state, unpinned: its objects must not be read.
func (k *keeper) present() *state { return k.state.Load() }

// publish makes next the present state, with the references that it adds and drops.
func (k *keeper) publish(next *state, added, dropped []string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	published := *next
	published.version = k.present().version + 1
	k.state.Store(&published)
	k.count(added, +1)
	k.count(dropped, -1)
}

// reference changes the references to objects that are being written.
func (k *keeper) reference(names []string, by int) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.count(names, by)
}

func (k *keeper) count(names []string, by int) {
	version := k.present().version
	for _, name := range names {
		o := k.objects[name]
		if o == nil {
			o = &object{born: version}
			k.objects[name] = o
		}
		if o.references += by; o.references == 0 {
			o.died = version
			k.doom(name)
		}
	}
}

func (k *keeper) doom(names ...string) {
	if len(names) > 0 {
		k.doomed = append(k.doomed, names...)
		k.signal()
	}
}

func (k *keeper) signal() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// pin keeps the objects of a state until release. The state must be pinned already, or be nil for the present one.
func (k *keeper) pin(s *state) (pinned *state, release func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if s == nil {
		s = k.present()
	}
	version := s.version
	p := k.pins[version]
	if p == nil {
		p = &pin{state: s}
		k.pins[version] = p
	}
	p.count++
	return s, k.once(func() {
		if p.count--; p.count == 0 {
			delete(k.pins, version)
			k.doom(p.parked...)
		}
	})
}

// pinnedBefore returns the states older than s that are pinned. Their objects must not be read.
func (k *keeper) pinnedBefore(s *state) (older []*state) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for version, p := range k.pins {
		if version < s.version {
			older = append(older, p.state)
		}
	}
	return older
}

func (k *keeper) hold(prefix string) (release func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.holds[&prefix] = struct{}{}
	return k.once(func() {
		delete(k.holds, &prefix)
		k.sweeps = append(k.sweeps, prefix)
		k.signal()
	})
}

// once returns a function whose first call runs undo under the mutex.
func (k *keeper) once(undo func()) func() {
	return func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if undo != nil {
			undo()
			undo = nil
		}
	}
}

// sweep asks for a search under prefix for objects that nothing names.
func (k *keeper) sweep(prefix string) { k.hold(prefix)() }

// halt stops all deletion, because what is stored may name objects that the present state does not.
func (k *keeper) halt() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.halted = true
}

func (k *keeper) takeSweeps() []string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	sweeps := k.sweeps
	k.sweeps = nil
	return sweeps
}

// doomStrays dooms those of the listed objects that are neither named nor held.
func (k *keeper) doomStrays(names []string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, name := range names {
		if k.objects[name] == nil && !k.held(name) {
			k.objects[name] = &object{}
			k.doom(name)
		}
	}
}

func (k *keeper) held(name string) bool {
	for prefix := range k.holds {
		if strings.HasPrefix(name, *prefix) {
			return true
		}
	}
	return false
}

// takeGarbage forgets and returns the objects that may be deleted.
func (k *keeper) takeGarbage() (garbage []string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, name := range k.doomed {
		o := k.objects[name]
		if o == nil || o.references > 0 || k.halted {
			continue
		}
		if p := k.pinOn(o); p != nil {
			p.parked = append(p.parked, name)
		} else {
			delete(k.objects, name)
			garbage = append(garbage, name)
		}
	}
	k.doomed = nil
	return garbage
}

func (k *keeper) pinOn(o *object) *pin {
	for version, p := range k.pins {
		if o.born <= version && version < o.died {
			return p
		}
	}
	return nil
}

// A collector deletes what the keeper gives up. It keeps the work that fails for its next run.
type collector struct {
	store           *Store
	garbage, sweeps []string
}

func (s *Store) runCollector() {
	c := &collector{store: s}
	for {
		select {
		case <-s.life.Done():
			return
		case <-s.keeper.wake:
			s.retry("deleting unused objects", func() error { return c.run(s.life) })
		}
	}
}

func (c *collector) run(ctx context.Context) (err error) {
	done := func(failure error) bool {
		if failure != nil {
			err = failure
		}
		return failure == nil
	}
	c.sweeps = slices.DeleteFunc(append(c.sweeps, c.store.keeper.takeSweeps()...), func(prefix string) bool {
		return done(c.sweep(ctx, prefix))
	})
	c.garbage = slices.DeleteFunc(append(c.garbage, c.store.keeper.takeGarbage()...), func(name string) bool {
		return done(ctx.Err()) && done(c.store.objects.Delete(ctx, name))
	})
	return err
}

func (c *collector) sweep(ctx context.Context, prefix string) error {
	names, err := c.store.objects.List(ctx, prefix)
	if err != nil {
		return err
	}
	// Being the leader after the listing proves that no successor wrote any of these.
	if err := c.store.meta.Commit(ctx, c.store.epoch, nil); err != nil {
		return err
	}
	c.store.keeper.doomStrays(names)
	return nil
}
