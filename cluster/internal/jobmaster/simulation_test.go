package jobmaster

import (
	"flag"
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

var simulations = flag.Uint64("simulations", 100, "how many seeds TestSimulation tries")

// TestSimulation runs three jobs and the ResourceManager against a model of the workers and the store.
// Messages to the jobs are delayed, reordered, repeated and lost, and outlive attempts and crashes. Workers join,
// leave, freeze and die. Each job copies one table, so a commit that is lost or counted twice shows as a gap or
// an overlap. One also reads an endless source, which a flush must catch up with.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := range *simulations {
		s := &simulation{t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), now: startOfTest, faulty: true, seen: seen}
		s.jobs = []*simulatedJob{{slots: 1}, {slots: 3}, {slots: 2, endless: true}}
		s.crash()
		for range 1000 {
			s.act()
		}
		s.heal()
	}
	for _, what := range []string{"commit", "timeout", "lack", "move", "loss", "stale ack", "flush of the endless source"} {
		if seen[what] < 20 {
			t.Errorf("only %d cases of %q came up, too few to show anything", seen[what], what)
		}
	}
}

type simulation struct {
	t    *testing.T
	seed uint64
	rand *rand.Rand
	now  time.Time

	faulty         bool
	epoch, waiters uint64
	// seen counts the situations that the runs have come to.
	seen map[string]int
	// published is how far the endless source reaches.
	published int
	// written is the last commit to the table that the jobs read.
	written  table.Seq
	pool     resourcemanager.Pool
	workers  []*simulatedWorker
	sessions uint64
	jobs     []*simulatedJob
	network  []message
}

type message struct {
	to   executiongraph.Attempt
	what Happening
}

type simulatedJob struct {
	Job
	slots   int
	endless bool
	// These positions in the endless source are the worker's, that of its last barrier, and the store's.
	polled, staged, kept int
	// stored and copied are in the store: the job's records, and the last commit whose rows its table has.
	stored Saved
	copied table.Seq
	goals  map[uint64]simulatedGoal
	// deployed, granted and emitted are on the worker. An attempt that has ended is not live.
	deployed         Deploy
	live, inFlight   bool
	granted, emitted table.Seq
}

type simulatedGoal struct {
	Goal
	published int
}

func (s *simulation) check(holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) note(what string, happened bool) {
	if happened {
		s.seen[what]++
	}
}

func (s *simulation) chance(percent int) bool { return s.faulty && s.rand.IntN(100) < percent }

func (s *simulation) act() {
	j := s.jobs[s.rand.IntN(len(s.jobs))]
	switch roll := s.rand.IntN(200); {
	case roll < 134:
		s.deliver()
	case roll < 140:
		s.disturbWorkers()
	case roll < 160:
		s.now = s.now.Add(time.Duration(s.rand.IntN(500)) * time.Millisecond)
		s.tick()
	case roll < 172:
		s.written++
		s.published++
		for _, reader := range s.jobs {
			s.send(executiongraph.Attempt{Job: reader.attempt.Job}, InputChanged{s.written})
		}
	case roll < 184:
		s.waiters++
		j.goals[s.waiters] = simulatedGoal{Goal{Purpose(s.rand.IntN(3)), s.written}, s.published}
		s.step(j, 0, Await{s.waiters, j.goals[s.waiters].Goal})
	case roll < 188:
		s.send(j.attempt, Broke{&sql.Error{Code: sql.IOError}})
	case roll < 189:
		s.send(j.attempt, Broke{&sql.Error{Code: sql.DivisionByZero}})
	case roll < 191:
		s.step(j, 0, Pause{})
	case roll < 198:
		s.step(j, 0, Resume{})
	case roll < 199:
		s.step(j, 0, Fail{&sql.Error{Code: sql.UniqueViolation}})
	default:
		s.crash()
	}
}

// crash starts everything afresh from the store, but for the messages that are under way.
func (s *simulation) crash() {
	s.epoch++
	s.pool = resourcemanager.Pool{}
	for len(s.workers) > 0 {
		s.remove(s.workers[0])
	}
	for range 3 {
		s.addWorker(2)
	}
	for i, j := range s.jobs {
		graph := graphOf(executiongraph.Table, executiongraph.Table)
		if j.endless {
			graph = graphOf(executiongraph.Table, executiongraph.Unbounded)
		}
		graph.Slots = j.slots
		for i := range graph.Subtasks {
			graph.Subtasks[i].Group = i % j.slots
		}
		last := executiongraph.Attempt{Job: executiongraph.JobID(i), Number: s.epoch << 32}
		j.Job, j.goals, j.live = NewJob(graph, time.Second, last, j.stored, s.written), map[uint64]simulatedGoal{}, false
		j.timeout = time.Second
		s.step(j, 0, Start{})
		s.step(j, 0, InputChanged{s.written})
	}
}

// heal ends the faults. Every job must then catch up, answer every waiter, and fall silent.
func (s *simulation) heal() {
	s.faulty = false
	for _, w := range slices.Clone(s.workers) {
		if w.frozen || w.leaving {
			s.lose(w)
		}
	}
	s.addWorker(6)
	for range 5 {
		for len(s.network) > 0 {
			s.deliver()
		}
		for _, j := range s.jobs {
			s.step(j, 0, Resume{})
		}
		s.now = s.now.Add(time.Hour)
		s.tick()
	}
	for i, j := range s.jobs {
		s.check(j.Phase == Running && j.copied == s.written, "job %d is %s at %d of %d", i, j.Phase, j.copied, s.written)
		s.check(len(j.goals) == 0, "job %d leaves %v waiting", i, j.goals)
		s.check(j.endless || j.Deadline().IsZero(), "job %d is not idle", i)
		for _, host := range j.Placement.Hosts {
			s.check(s.worker(host) != nil, "job %d is still on %v, which is gone", i, host)
		}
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
	j := s.jobs[m.to.Job]
	if _, isAck := m.what.(Acked); isAck {
		if s.chance(3) {
			return
		}
		s.note("stale ack", m.to != j.attempt)
	}
	s.step(j, m.to.Number, m.what)
}

func (s *simulation) negotiate(event resourcemanager.Event) {
	var effects []resourcemanager.Effect
	s.pool, effects = resourcemanager.Step(s.pool, event)
	for _, effect := range effects {
		s.send(FromResourceManager(effect))
	}
	for _, usage := range s.pool.Usage() {
		s.check(usage.Used <= usage.Slots, "%+v is overbooked", usage)
	}
}

func (s *simulation) step(j *simulatedJob, attempt uint64, what Happening) {
	var effects []Effect
	s.now = s.now.Add(time.Microsecond)
	before := j.Job
	j.Job, effects = Step(j.Job, Event{At: s.now, Attempt: attempt, What: what})
	s.note("timeout", j.timeouts > before.timeouts)
	s.note("lack", j.Lack != nil && before.Lack == nil)
	s.note("move", before.run.moving && j.Phase == Created)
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
		case CatchUp:
			j.polled = s.published
			s.report(j, 1, CaughtUp{1, e.Token})
		case Completed:
			s.check(j.live && e.Checkpoint == j.stored.Checkpoint.ID, "told the sources of checkpoint %d, but %d is stored", e.Checkpoint, j.stored.Checkpoint.ID)
		case Commit:
			outcome = s.commit(j, e)
		case Answer:
			goal, waiting := j.goals[e.Waiter]
			s.check(waiting && (!e.Met || j.copied >= goal.Seq), "answered %+v to %+v at %d", e, goal, j.copied)
			if e.Met && j.endless && goal.Purpose == Flush {
				s.note("flush of the endless source", true)
				s.check(j.kept >= goal.published, "flushed at %d of %d", j.kept, goal.published)
			}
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
	j.polled = j.kept
}

// trigger has each subtask stage the commits (Retractions, Inserts], and save Inserts as its state.
func (s *simulation) trigger(j *simulatedJob, trigger Trigger) {
	s.check(j.live && !j.inFlight && trigger.Barrier.Seq >= j.granted, "triggered %+v with %d granted", trigger, j.granted)
	staged := []table.Part{{Retractions: int64(j.emitted), Inserts: int64(trigger.Barrier.Seq)}}
	for subtask := range j.graph.Subtasks {
		s.report(j, subtask, Acked{subtask, task.Ack{
			Checkpoint: trigger.Barrier.Checkpoint, Changed: true, State: staged, Rows: staged, Watermark: batch.NoWatermark,
		}})
	}
	j.inFlight, j.emitted, j.staged = true, trigger.Barrier.Seq, j.polled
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
	s.note("commit", true)
	j.kept = j.staged
	j.inFlight, j.copied, j.stored.Checkpoint, j.stored.States = false, commit.Next.Seq, commit.Next, commit.States
	return Committed{s.written}
}
