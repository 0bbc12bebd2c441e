package jobmaster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

// TestSimulation runs three jobs and the ResourceManager against a model of the workers and the store.
// Messages to the jobs are delayed, reordered and repeated, and outlive attempts and crashes.
// Each job copies one table, so a commit that is lost or counted twice shows as a gap or an overlap.
func TestSimulation(t *testing.T) {
	commits := 0
	for seed := range uint64(100) {
		s := &simulation{t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), now: startOfTest, faulty: true}
		s.jobs = []*simulatedJob{{slots: 1}, {slots: 2}, {slots: 2}}
		s.crash()
		for range 1000 {
			s.act()
		}
		s.heal()
		commits += s.commits
	}
	if commits < 1000 {
		t.Errorf("only %d checkpoints were committed, too few to show anything", commits)
	}
}

type simulation struct {
	t    *testing.T
	seed uint64
	rand *rand.Rand
	now  time.Time

	faulty         bool
	epoch, waiters uint64
	commits        int
	// written is the last commit to the table that the jobs read.
	written table.Seq
	pool    resourcemanager.Pool
	workers []string
	jobs    []*simulatedJob
	network []message
}

type message struct {
	to   executiongraph.Attempt
	what Happening
}

type simulatedJob struct {
	Job
	slots int
	// stored and copied are in the store: the job's records, and the last commit whose rows its table has.
	stored Saved
	copied table.Seq
	goals  map[uint64]Goal
	// deployed, granted and emitted are on the worker. An attempt that has ended is not live.
	deployed         Deploy
	live, inFlight   bool
	granted, emitted table.Seq
}

func (s *simulation) check(holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) chance(percent int) bool { return s.faulty && s.rand.IntN(100) < percent }

func (s *simulation) act() {
	j := s.jobs[s.rand.IntN(len(s.jobs))]
	switch roll := s.rand.IntN(200); {
	case roll < 140:
		s.deliver()
	case roll < 160:
		s.now = s.now.Add(time.Duration(s.rand.IntN(500)) * time.Millisecond)
		s.tick()
	case roll < 172:
		s.written++
		for _, reader := range s.jobs {
			s.send(executiongraph.Attempt{Job: reader.attempt.Job}, InputChanged{s.written})
		}
	case roll < 184:
		s.waiters++
		j.goals[s.waiters] = Goal{Purpose(s.rand.IntN(3)), s.written}
		s.step(j, 0, Await{s.waiters, j.goals[s.waiters]})
	case roll < 188:
		s.send(j.attempt, Broke{&sql.Error{Code: sql.IOError}})
	case roll < 189:
		s.send(j.attempt, Broke{&sql.Error{Code: sql.DivisionByZero}})
	case roll < 191:
		s.step(j, 0, Pause{})
	case roll < 198:
		s.step(j, 0, Resume{})
	case roll < 199:
		s.negotiate(resourcemanager.Lost{ID: s.workers[len(s.workers)-1]})
		s.addWorker(3)
	default:
		s.crash()
	}
}

// crash starts everything afresh from the store, but for the messages that are under way.
func (s *simulation) crash() {
	s.epoch++
	s.pool = resourcemanager.Pool{}
	s.addWorker(3)
	for i, j := range s.jobs {
		graph := graphOf(executiongraph.Table, executiongraph.Table)
		graph.Slots = j.slots
		last := executiongraph.Attempt{Job: executiongraph.JobID(i), Number: s.epoch << 32}
		j.Job, j.goals, j.live = NewJob(graph, time.Second, last, j.stored, s.written), map[uint64]Goal{}, false
		s.step(j, 0, Start{})
		s.step(j, 0, InputChanged{s.written})
	}
}

func (s *simulation) addWorker(slots int) {
	s.workers = append(s.workers, fmt.Sprint("worker", len(s.workers)))
	s.negotiate(resourcemanager.Registered{TaskManager: resourcemanager.TaskManager{Host: resourcemanager.Host{ID: s.workers[len(s.workers)-1]}, Slots: slots}})
}

// heal ends the faults. Every job must then catch up, answer every waiter, and fall silent.
func (s *simulation) heal() {
	s.faulty = false
	s.addWorker(5)
	for range 5 {
		for len(s.network) > 0 {
			s.deliver()
		}
		for _, j := range s.jobs {
			s.step(j, 0, Resume{})
		}
		s.now = s.now.Add(time.Minute)
		s.tick()
	}
	for i, j := range s.jobs {
		s.check(j.Phase == Running && j.copied == s.written, "job %d is %s at %d of %d", i, j.Phase, j.copied, s.written)
		s.check(len(j.goals) == 0, "job %d leaves %v waiting", i, j.goals)
		s.check(j.Deadline().IsZero() && len(s.network) == 0, "job %d is not idle", i)
	}
}

func (s *simulation) tick() {
	for _, j := range s.jobs {
		if deadline := j.Deadline(); !deadline.IsZero() && !deadline.After(s.now) {
			s.step(j, 0, Tick{})
			s.check(j.Deadline().IsZero() || j.Deadline().After(s.now), "a tick left its deadline in the past")
		}
	}
}

func (s *simulation) send(to executiongraph.Attempt, what Happening) {
	s.network = append(s.network, message{to, what})
}

func (s *simulation) deliver() {
	if len(s.network) == 0 {
		return
	}
	i := s.rand.IntN(len(s.network))
	m := s.network[i]
	if !s.chance(15) {
		s.network = slices.Delete(s.network, i, i+1)
	}
	s.step(s.jobs[m.to.Job], m.to.Number, m.what)
}

func (s *simulation) negotiate(event resourcemanager.Event) {
	var effects []resourcemanager.Effect
	s.pool, effects = resourcemanager.Step(s.pool, event)
	for _, effect := range effects {
		s.send(FromResourceManager(effect))
	}
}

func (s *simulation) step(j *simulatedJob, attempt uint64, what Happening) {
	var effects []Effect
	s.now = s.now.Add(time.Microsecond)
	j.Job, effects = Step(j.Job, Event{At: s.now, Attempt: attempt, What: what})
	var outcome Happening
	for _, effect := range effects {
		switch e := effect.(type) {
		case Save:
			j.stored.Paused, j.stored.Failure = e.Paused, e.Failure
		case Negotiate:
			s.negotiate(e.Event)
		case Deploy:
			s.deploy(j, e)
		case Cancel:
			s.check(j.live && e.Attempt == j.deployed.Attempt, "cancelled %v, which is not running", e.Attempt)
			j.live = false
		case Grant:
			s.check(j.live && j.granted < e.Seq && e.Seq <= s.written, "granted %d after %d of %d", e.Seq, j.granted, s.written)
			j.granted = e.Seq
		case Trigger:
			s.trigger(j, e)
		case Commit:
			outcome = s.commit(j, e)
		case Answer:
			goal, waiting := j.goals[e.Waiter]
			s.check(waiting && (!e.Met || j.copied >= goal.Seq), "answered %+v to %+v at %d", e, goal, j.copied)
			delete(j.goals, e.Waiter)
		}
	}
	if outcome != nil {
		s.step(j, j.attempt.Number, outcome)
	}
}

func (s *simulation) deploy(j *simulatedJob, deploy Deploy) {
	s.check(!j.live && deploy.Attempt.Number > j.deployed.Attempt.Number, "deployed %v after %v", deploy.Attempt, j.deployed.Attempt)
	s.check(deploy.Seq == j.copied && len(deploy.Placement.Slots) == j.slots, "deployed %+v with %d copied", deploy, j.copied)
	s.check((deploy.States == nil) == (j.stored.Checkpoint.ID == 0), "deployed with states %v", deploy.States)
	for _, state := range deploy.States {
		s.check(table.Seq(state[0].Inserts) == j.copied, "restored state %d with %d copied", state[0].Inserts, j.copied)
	}
	for _, other := range s.jobs {
		for group, host := range other.deployed.Placement.Hosts {
			for mine, slot := range deploy.Placement.Slots {
				s.check(!other.live || host != deploy.Placement.Hosts[mine] || slot != other.deployed.Placement.Slots[group], "two jobs share a slot")
			}
		}
	}
	j.deployed, j.live, j.inFlight, j.granted, j.emitted = deploy, true, false, deploy.Seq, deploy.Seq
}

// trigger has each subtask stage the commits (Retractions, Inserts], and save Inserts as its state.
func (s *simulation) trigger(j *simulatedJob, trigger Trigger) {
	s.check(j.live && !j.inFlight && trigger.Barrier.Seq >= j.granted, "triggered %+v with %d granted", trigger, j.granted)
	staged := []table.Part{{Retractions: int64(j.emitted), Inserts: int64(trigger.Barrier.Seq)}}
	for subtask := range j.graph.Subtasks {
		s.send(trigger.Attempt, Acked{subtask, task.Ack{
			Checkpoint: trigger.Barrier.Checkpoint, Changed: true, State: staged, Rows: staged, Watermark: batch.NoWatermark,
		}})
	}
	j.inFlight, j.emitted = true, trigger.Barrier.Seq
}

func (s *simulation) commit(j *simulatedJob, commit Commit) Happening {
	s.check(j.live && j.inFlight && commit.Next.ID > j.stored.Checkpoint.ID, "committed %+v out of turn", commit.Next)
	s.check(len(commit.Rows) == len(j.graph.Subtasks), "committed %d parts", len(commit.Rows))
	for _, part := range commit.Rows {
		s.check(table.Seq(part.Retractions) == j.copied && table.Seq(part.Inserts) == commit.Next.Seq,
			"committed (%d, %d] as %d onto %d", part.Retractions, part.Inserts, commit.Next.Seq, j.copied)
	}
	if s.chance(10) {
		return Broke{&sql.Error{Code: sql.DiskFull}}
	}
	s.commits++
	j.inFlight, j.copied, j.stored.Checkpoint, j.stored.States = false, commit.Next.Seq, commit.Next, commit.States
	return Committed{s.written}
}
