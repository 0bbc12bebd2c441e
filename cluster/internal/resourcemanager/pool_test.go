package resourcemanager

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
)

func attempt(job executiongraph.JobID, number uint64) executiongraph.Attempt {
	return executiongraph.Attempt{Job: job, Number: number}
}

func register(id string, slots int) Event {
	return Registered{TaskManager{Host: Host{ID: id}, Slots: slots}}
}

// offer takes the slots' TaskManagers as one letter for each, or one for all.
func offer(to executiongraph.Attempt, taskManagers string, slots ...int) Effect {
	placement := Placement{Slots: slots}
	for i := range slots {
		placement.Hosts = append(placement.Hosts, Host{ID: string(taskManagers[i%len(taskManagers)])})
	}
	return Offer{to, placement}
}

func TestScripts(t *testing.T) {
	a, b, c := attempt(1, 1), attempt(2, 1), attempt(3, 1)
	type line struct {
		event Event
		want  []Effect
	}
	for name, script := range map[string][]line{
		"a job waits until slots come": {
			{Requested{a, 2}, []Effect{Lack{a, 2, 0}}},
			{register("x", 1), []Effect{Lack{a, 2, 1}}},
			{register("y", 2), []Effect{offer(a, "xy", 0, 0)}},
		},
		"a job spreads over TaskManagers, and keeps its slots from others until it has heard of a loss": {
			{register("x", 2), nil},
			{register("y", 2), nil},
			{Requested{a, 3}, []Effect{offer(a, "xyx", 0, 0, 1)}},
			{Requested{b, 2}, []Effect{Lack{b, 2, 1}}},
			{Lost{"x"}, []Effect{Revoke{a, "x"}}},
			{Requested{attempt(1, 2), 3}, []Effect{offer(b, "y", 0, 1), Lack{attempt(1, 2), 3, 0}}},
		},
		"TaskManagers that come together share the jobs that waited": {
			{Requested{a, 2}, []Effect{Lack{a, 2, 0}}},
			{Gathering{true}, nil},
			{register("x", 2), nil},
			{register("y", 2), nil},
			{Gathering{false}, []Effect{offer(a, "xy", 0, 0)}},
		},
		"a TaskManager that is leaving has its jobs move, and gets no more": {
			{register("x", 2), nil},
			{Requested{a, 1}, []Effect{offer(a, "x", 0)}},
			{Leaving{"x"}, []Effect{Vacate{a}}},
			{Requested{attempt(1, 2), 1}, []Effect{Lack{attempt(1, 2), 1, 0}}},
			{register("y", 1), []Effect{offer(attempt(1, 2), "y", 0)}},
		},
		"a small job passes a large one, and the first to ask is served first": {
			{register("x", 3), nil},
			{Requested{a, 2}, []Effect{offer(a, "x", 0, 1)}},
			{Requested{b, 2}, []Effect{Lack{b, 2, 1}}},
			{Requested{c, 1}, []Effect{offer(c, "x", 2), Lack{b, 2, 0}}},
			{Requested{attempt(4, 1), 2}, []Effect{Lack{attempt(4, 1), 2, 0}}},
			{Released{a}, []Effect{offer(b, "x", 0, 1)}},
		},
		"slots on demand are never short, and are reused": {
			{register("x", 0), nil},
			{Requested{a, 2}, []Effect{offer(a, "x", 0, 1)}},
			{Requested{b, 1}, []Effect{offer(b, "x", 2)}},
			{Released{a}, nil},
			{Requested{c, 3}, []Effect{offer(c, "x", 0, 1, 3)}},
		},
		"a restart keeps its slots, and stale messages do nothing": {
			{register("x", 1), nil},
			{register("x", 1), nil},
			{Requested{a, 1}, []Effect{offer(a, "x", 0)}},
			{Requested{b, 1}, []Effect{Lack{b, 1, 0}}},
			{Requested{attempt(1, 2), 1}, []Effect{offer(attempt(1, 2), "x", 0)}},
			{Requested{a, 1}, nil},
			{Released{a}, nil},
			{Released{attempt(1, 2)}, []Effect{offer(b, "x", 0)}},
		},
		"jobs spread out, and a loss touches only those that were there": {
			{register("x", 2), nil},
			{register("y", 2), nil},
			{Requested{a, 1}, []Effect{offer(a, "x", 0)}},
			{Requested{b, 1}, []Effect{offer(b, "y", 0)}},
			{Lost{"x"}, []Effect{Revoke{a, "x"}}},
			{Lost{"x"}, nil},
			{Requested{attempt(1, 2), 1}, []Effect{offer(attempt(1, 2), "y", 1)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pool Pool
			for i, line := range script {
				before := fmt.Sprint(pool)
				next, got := Step(pool, line.event)
				if !reflect.DeepEqual(got, line.want) {
					t.Fatalf("line %d, %T%+v: got %+v, want %+v", i+1, line.event, line.event, got, line.want)
				}
				if fmt.Sprint(pool) != before {
					t.Fatalf("line %d changed the pool that it was given", i+1)
				}
				pool = next
			}
		})
	}
}
