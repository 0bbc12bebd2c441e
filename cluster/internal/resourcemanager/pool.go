// Package resourcemanager hands the slots of TaskManagers to jobs.
//
// A slot belongs to at most one job. A job gets all the slots that it needs, on one TaskManager, or none.
// Jobs are served in the order in which they asked, but one that does not fit holds up no other.
// Step makes every decision and does no I/O. A ResourceManager runs it for concurrent callers.
package resourcemanager

import (
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
)

// A TaskManager is a worker as it registered.
type TaskManager struct {
	ID, Address string
	// Slots is zero if they come on demand.
	Slots  int
	Memory int64
}

// A Placement is the slots that a job holds.
type Placement struct {
	TaskManager string
	// Slots has one entry for each slot-sharing group.
	Slots []int
}

// A Pool is the state of the ResourceManager. Its zero value has no TaskManagers.
type Pool struct {
	taskManagers []TaskManager
	claims       []claim
}

type claim struct {
	attempt executiongraph.Attempt
	need    int
	held    Placement
	// told is the shortage that the job last heard of.
	told Lack
}

func (c claim) waiting() bool { return c.held.Slots == nil }

// An Event is one of Registered, Lost, Requested and Released.
type Event interface{ event() }

type (
	// Registered adds a TaskManager.
	Registered struct{ TaskManager TaskManager }
	// Lost removes a TaskManager.
	Lost struct{ ID string }
	// Requested asks for slots. A job that holds some for an earlier attempt keeps them.
	Requested struct {
		Attempt executiongraph.Attempt
		Slots   int
	}
	// Released gives up the slots of an attempt and of those before it, or their place in the queue.
	Released struct{ Attempt executiongraph.Attempt }
)

// An Effect is a message to a JobMaster: an Offer, a Lack or a Revoke.
type Effect interface{ effect() }

type (
	// Offer gives an attempt its slots.
	Offer struct {
		Attempt   executiongraph.Attempt
		Placement Placement
	}
	// Lack says that an attempt must wait. Free is the most free slots that any TaskManager has.
	Lack struct {
		Attempt    executiongraph.Attempt
		Need, Free int
	}
	// Revoke says that an attempt's slots went with their TaskManager.
	Revoke struct {
		Attempt     executiongraph.Attempt
		TaskManager string
	}
)

func (Registered) event() {}
func (Lost) event()       {}
func (Requested) event()  {}
func (Released) event()   {}

func (Offer) effect()  {}
func (Lack) effect()   {}
func (Revoke) effect() {}

// Step returns the pool after event, and the messages to send. It leaves p as it was.
func Step(p Pool, event Event) (Pool, []Effect) {
	p.taskManagers, p.claims = slices.Clone(p.taskManagers), slices.Clone(p.claims)
	var effects []Effect
	switch event := event.(type) {
	case Registered:
		if !slices.ContainsFunc(p.taskManagers, func(tm TaskManager) bool { return tm.ID == event.TaskManager.ID }) {
			p.taskManagers = append(p.taskManagers, event.TaskManager)
		}
	case Lost:
		effects = p.lose(event.ID)
	case Requested:
		effects = p.request(event)
	case Released:
		p.claims = slices.DeleteFunc(p.claims, func(c claim) bool {
			return c.attempt.Job == event.Attempt.Job && c.attempt.Number <= event.Attempt.Number
		})
	}
	effects = append(effects, p.serve()...)
	return p, effects
}

func (p *Pool) lose(id string) []Effect {
	var effects []Effect
	onLost := func(c claim) bool { return !c.waiting() && c.held.TaskManager == id }
	for _, c := range p.claims {
		if onLost(c) {
			effects = append(effects, Revoke{c.attempt, id})
		}
	}
	p.claims = slices.DeleteFunc(p.claims, onLost)
	p.taskManagers = slices.DeleteFunc(p.taskManagers, func(tm TaskManager) bool { return tm.ID == id })
	return effects
}

func (p *Pool) request(event Requested) []Effect {
	i := slices.IndexFunc(p.claims, func(c claim) bool { return c.attempt.Job == event.Attempt.Job })
	if i < 0 {
		p.claims = append(p.claims, claim{attempt: event.Attempt, need: event.Slots})
		return nil
	}
	switch c := &p.claims[i]; {
	case event.Attempt.Number <= c.attempt.Number: // Stale, or a repeat.
	case len(c.held.Slots) == event.Slots:
		c.attempt = event.Attempt
		return []Effect{Offer{c.attempt, c.held}}
	default:
		*c = claim{attempt: event.Attempt, need: event.Slots}
	}
	return nil
}

// serve places every waiting job that fits, and then tells the rest how things stand.
func (p *Pool) serve() []Effect {
	var effects []Effect
	for i := range p.claims {
		if c := &p.claims[i]; c.waiting() {
			if c.held = p.place(c.need); !c.waiting() {
				effects = append(effects, Offer{c.attempt, c.held})
			}
		}
	}
	for i := range p.claims {
		if c := &p.claims[i]; c.waiting() {
			if lack := (Lack{c.attempt, c.need, p.mostFree()}); lack != c.told {
				c.told = lack
				effects = append(effects, lack)
			}
		}
	}
	return effects
}

// place picks the lowest free slots of the least used TaskManager that has enough, which spreads jobs out.
func (p *Pool) place(need int) Placement {
	var best *TaskManager
	var bestTaken map[int]bool
	for i, tm := range p.taskManagers {
		taken := p.taken(tm.ID)
		fits := tm.Slots == 0 || tm.Slots-len(taken) >= need
		if fits && (best == nil || len(taken) < len(bestTaken)) {
			best, bestTaken = &p.taskManagers[i], taken
		}
	}
	if best == nil {
		return Placement{}
	}
	placement := Placement{TaskManager: best.ID}
	for slot := 0; len(placement.Slots) < need; slot++ {
		if !bestTaken[slot] {
			placement.Slots = append(placement.Slots, slot)
		}
	}
	return placement
}

func (p *Pool) taken(taskManager string) map[int]bool {
	taken := map[int]bool{}
	for _, c := range p.claims {
		if c.held.TaskManager == taskManager {
			for _, slot := range c.held.Slots {
				taken[slot] = true
			}
		}
	}
	return taken
}

func (p *Pool) mostFree() int {
	most := 0
	for _, usage := range p.Usage() {
		most = max(most, usage.Slots-usage.Used)
	}
	return most
}

// Usage is a TaskManager and how many of its slots jobs hold.
type Usage struct {
	TaskManager
	Used int
}

// Usage lists the TaskManagers in the order in which they registered.
func (p *Pool) Usage() []Usage {
	usage := make([]Usage, len(p.taskManagers))
	for i, tm := range p.taskManagers {
		usage[i] = Usage{tm, len(p.taken(tm.ID))}
	}
	return usage
}
