// Package resourcemanager hands the slots of TaskManagers to jobs.
//
// A slot belongs to at most one job. A job gets all the slots that it needs, spread over the TaskManagers, or none.
// Jobs are served in the order in which they asked, but one that does not fit holds up no other.
// Step makes every decision and does no I/O. A ResourceManager runs it for concurrent callers.
package resourcemanager

import (
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
)

// A TaskManager is a worker as it registered.
type TaskManager struct {
	Host
	// Slots is zero if they come on demand.
	Slots  int
	Memory int64
	// Leaving reports that its slots are no longer offered.
	Leaving bool
}

// A Pool is the state of the ResourceManager. Its zero value has no TaskManagers.
type Pool struct {
	taskManagers []TaskManager
	claims       []claim
	gathering    bool
}

type claim struct {
	attempt executiongraph.Attempt
	need    int
	held    Placement
	// mustMove reports that some of those slots are gone, or are about to be.
	mustMove bool
	// told is the shortage that the job last heard of.
	told Lack
}

func (c claim) waiting() bool { return c.held.Slots == nil }

// An Event is one of Gathering, Registered, Leaving, Lost, Requested and Released.
type Event interface{ event() }

type (
	// Gathering holds back offers while it is On, so that the first TaskManager of several does not get every job.
	Gathering struct{ On bool }
	// Registered adds a TaskManager.
	Registered struct{ TaskManager TaskManager }
	// Leaving asks the jobs on a TaskManager to move, and keeps others from coming.
	Leaving struct{ ID string }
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

// An Effect is a message to a JobMaster: an Offer, a Lack, a Vacate or a Revoke.
type Effect interface{ effect() }

type (
	// Offer gives an attempt its slots.
	Offer struct {
		Attempt   executiongraph.Attempt
		Placement Placement
	}
	// Lack says that an attempt must wait. Free counts the slots that no job holds.
	Lack struct {
		Attempt    executiongraph.Attempt
		Need, Free int
	}
	// Vacate says that a TaskManager of an attempt is about to stop.
	Vacate struct{ Attempt executiongraph.Attempt }
	// Revoke says that some of an attempt's slots went with their TaskManager.
	Revoke struct {
		Attempt     executiongraph.Attempt
		TaskManager string
	}
)

func (Gathering) event()  {}
func (Registered) event() {}
func (Leaving) event()    {}
func (Lost) event()       {}
func (Requested) event()  {}
func (Released) event()   {}

func (Offer) effect()  {}
func (Lack) effect()   {}
func (Vacate) effect() {}
func (Revoke) effect() {}

// Step returns the pool after event, and the messages to send. It leaves p as it was.
func Step(p Pool, event Event) (Pool, []Effect) {
	p.taskManagers, p.claims = slices.Clone(p.taskManagers), slices.Clone(p.claims)
	var effects []Effect
	switch event := event.(type) {
	case Gathering:
		p.gathering = event.On
	case Registered:
		if p.find(event.TaskManager.ID) < 0 {
			p.taskManagers = append(p.taskManagers, event.TaskManager)
		}
	case Leaving:
		if i := p.find(event.ID); i >= 0 {
			p.taskManagers[i].Leaving = true
			effects = p.disown(p.taskManagers[i].Host, func(a executiongraph.Attempt) Effect { return Vacate{a} })
		}
	case Lost:
		if i := p.find(event.ID); i >= 0 {
			effects = p.disown(p.taskManagers[i].Host, func(a executiongraph.Attempt) Effect { return Revoke{a, event.ID} })
			p.taskManagers = slices.Delete(p.taskManagers, i, i+1)
		}
	case Requested:
		effects = p.request(event)
	case Released:
		p.claims = slices.DeleteFunc(p.claims, func(c claim) bool {
			return c.attempt.Job == event.Attempt.Job && c.attempt.Number <= event.Attempt.Number
		})
	}
	if !p.gathering {
		effects = append(effects, p.serve()...)
	}
	return p, effects
}

func (p *Pool) find(id string) int {
	return slices.IndexFunc(p.taskManagers, func(tm TaskManager) bool { return tm.ID == id })
}

// disown tells each job with a slot on a TaskManager. The job keeps its other slots, in which its subtasks
// are still running, and its place in the queue, until it asks again or gives them up.
func (p *Pool) disown(host Host, tell func(executiongraph.Attempt) Effect) []Effect {
	var effects []Effect
	for i, c := range p.claims {
		if slices.Contains(c.held.Hosts, host) {
			p.claims[i].mustMove = true
			effects = append(effects, tell(c.attempt))
		}
	}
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
	case len(c.held.Slots) == event.Slots && !c.mustMove:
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
			if lack := (Lack{c.attempt, c.need, p.free()}); lack != c.told {
				c.told = lack
				effects = append(effects, lack)
			}
		}
	}
	return effects
}
