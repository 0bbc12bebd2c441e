package jobmaster

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
)

// A simulatedWorker is one stay of a TaskManager.
type simulatedWorker struct {
	resourcemanager.Host
	leaving, frozen bool
	// unsent is what it will say when it wakes, even if it has been given up by then.
	unsent []message
}

// addWorker takes the first free name, so a worker that was lost comes back under its own.
func (s *simulation) addWorker(slots int) {
	s.sessions++
	w := &simulatedWorker{Host: resourcemanager.Host{Session: s.sessions}}
	for n := 0; n == 0 || slices.ContainsFunc(s.workers, func(other *simulatedWorker) bool { return other.ID == w.ID }); n++ {
		w.ID = fmt.Sprint("worker", n)
	}
	s.workers = append(s.workers, w)
	s.negotiate(resourcemanager.Registered{TaskManager: resourcemanager.TaskManager{Host: w.Host, Slots: slots}})
}

// worker returns nil for one that is gone.
func (s *simulation) worker(host resourcemanager.Host) *simulatedWorker {
	if i := slices.IndexFunc(s.workers, func(w *simulatedWorker) bool { return w.Host == host }); i >= 0 {
		return s.workers[i]
	}
	return nil
}

func (s *simulation) disturbWorkers() {
	roll := s.rand.IntN(6)
	if len(s.workers) <= roll {
		s.addWorker(1 + s.rand.IntN(3))
		return
	}
	switch w := s.workers[roll]; {
	case w.frozen && s.chance(50):
		s.wake(w)
	case w.frozen || w.leaving || s.chance(25):
		s.lose(w)
	case s.chance(40):
		w.frozen = true
	default:
		w.leaving = true
		s.negotiate(resourcemanager.Leaving{ID: w.ID})
	}
}

func (s *simulation) wake(w *simulatedWorker) {
	s.network, w.unsent, w.frozen = append(s.network, w.unsent...), nil, false
}

func (s *simulation) remove(w *simulatedWorker) {
	s.wake(w)
	s.workers = slices.DeleteFunc(s.workers, func(other *simulatedWorker) bool { return other == w })
}

// lose checks that the loss breaks only jobs that held a slot of the worker.
func (s *simulation) lose(w *simulatedWorker) {
	s.remove(w)
	sent := len(s.network)
	s.negotiate(resourcemanager.Lost{ID: w.ID})
	for _, m := range s.network[sent:] {
		if j := s.jobs[m.to.Job]; j.live && j.deployed.Attempt == m.to {
			s.note("loss", true)
			s.check(slices.Contains(j.deployed.Placement.Hosts, w.Host), "the loss of %v reached job %d, with %+v", w.Host, m.to.Job, m.what)
		}
	}
}

// report has a subtask of the deployed attempt speak, if its worker can.
func (s *simulation) report(j *simulatedJob, subtask int, what Happening) {
	switch w := s.worker(j.deployed.Placement.Hosts[j.graph.Subtasks[subtask].Group]); {
	case w == nil:
	case w.frozen:
		w.unsent = append(w.unsent, message{j.deployed.Attempt, what})
	default:
		s.send(j.deployed.Attempt, what)
	}
}
