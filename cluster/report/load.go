package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

const (
	// A subtask is strained if it has not waited for input in this long, or has for less than restShare of its recent time.
	strainedAfter, restShare = time.Second, 0.2
	// blockedShare is the part of its recent time that a subtask must be blocked for that to be mentioned.
	blockedShare = 0.1

	// A key is hot if it has hotShare of at least hotRows, and hotExcess times what would be one subtask's fair part.
	hotRows, hotShare, hotExcess = 1000, 0.2, 1.2
)

// checkLoad finds what limits the job's speed.
func (j *Job) checkLoad() {
	hot := j.hotKeys()
	bottleneck := j.checkBackpressure(hot)
	for _, key := range hot {
		j.explainHotKey(key, bottleneck != nil && key.goesTo(bottleneck))
	}
}

func (s *Subtask) strained() bool {
	return !s.Restoring && (s.Unrested >= strainedAfter || s.Recent.Span() >= strainedAfter && s.Recent.Share(s.Recent.Idle) < restShare)
}

// ownTime is what a subtask spent on other things than waiting for other subtasks.
func (s *Subtask) ownTime() time.Duration { return s.Recent.Busy + s.Recent.Storing }

// checkBackpressure returns the subtask that the others wait for, if there is one.
func (j *Job) checkBackpressure(hot []hotKey) (bottleneck *Subtask) {
	if !j.Live {
		return nil
	}
	blocked := j.most(func(s *Subtask) time.Duration { return s.Recent.Blocked }, func(s *Subtask) bool {
		return s.Recent.Share(s.Recent.Blocked) >= blockedShare
	})
	bottleneck = j.most((*Subtask).ownTime, func(s *Subtask) bool { return s.strained() && s.ownTime() > s.Recent.Blocked })
	if bottleneck == nil && blocked != nil && blocked.strained() {
		// A sender waits for one receiver at a time, so those that work in bursts hold it up by turns, and each gets some rest.
		bottleneck = j.most((*Subtask).ownTime, func(s *Subtask) bool {
			task := j.Tasks[s.Task].Recent
			return s.Task > blocked.Task && !s.Restoring && 2*(task.Busy+task.Storing) >= blocked.Recent.Blocked
		})
	}
	// A job that reads only files to their end is meant to go as fast as it can.
	problem := slices.ContainsFunc(j.Graph.Sources(), func(s *jobgraph.Source) bool { return !s.Bounded })
	switch {
	case bottleneck != nil:
		operator, text, remedy := j.explainBottleneck(bottleneck, hot)
		if blocked != nil {
			text = append(text, blockedText(blocked))
		}
		j.find(Backpressure, problem, operator, text, remedy)
	case blocked != nil && blocked.strained() && j.whole():
		j.find(Backpressure, problem, NoOperator, say("There is backpressure, though no later task is busy. %s", blockedText(blocked)),
			say("See whether the TaskManagers are short of CPU or of network, or a later task is loading its state."))
	}
	return bottleneck
}

// most returns the eligible subtask with the most of some time, or nil.
func (j *Job) most(measure func(*Subtask) time.Duration, eligible func(*Subtask) bool) (found *Subtask) {
	for _, task := range j.Tasks {
		for i := range task.Subtasks {
			if s := &task.Subtasks[i]; eligible(s) && (found == nil || measure(s) > measure(found)) {
				found = s
			}
		}
	}
	return found
}

func blockedText(s *Subtask) string {
	return fmt.Sprintf("Task %d was blocked for %s of the last %s.", s.Task+1, percent(s.Recent.Share(s.Recent.Blocked)), span(s.Recent.Span()))
}

func (j *Job) explainBottleneck(s *Subtask, hot []hotKey) (operator int, text, remedy sentences) {
	busiest, outside := 0, s.Recent.Busy
	for i, op := range s.Operators {
		if outside -= op.Recent.Busy; op.Recent.Busy > s.Operators[busiest].Recent.Busy {
			busiest = i
		}
	}
	p, busy := j.placeAt(s.Task, busiest), s.Operators[busiest].Recent.Busy
	share := func(part time.Duration) string {
		return fmt.Sprintf("%s of the last %s in subtask %d, on TaskManager %q", percent(s.Recent.Share(part)), span(s.Recent.Span()), s.Index, s.TaskManager)
	}
	switch {
	case s.Recent.Storing > s.Recent.Busy:
		return NoOperator, say("Storage causes backpressure: task %d waited for it for %s.", p.number, share(s.Recent.Storing)),
			say("Check the disk or the bucket. A longer checkpoint_interval writes a key that keeps changing less often.")
	case outside > busy:
		return NoOperator, say("Checkpoints cause backpressure: task %d saved its state for %s.", p.number, share(outside)),
			say("Take them less often: %s", j.alter(fmt.Sprintf("SET (checkpoint_interval = '%d seconds')", 10*max(1, int(j.Graph.CheckpointInterval.Seconds())))))
	}
	text = say("%s causes backpressure: it was busy for %s.", p, share(busy))
	if p.spec.Source != nil {
		text = say("%s limits the speed: it was busy reading for %s.", p, share(busy))
	} else if p.Detail != "" {
		text = text.and("Its work: %s.", p.Detail)
	}
	if in, out := s.Operators[busiest].Total.RowsIn, s.Operators[busiest].Total.RowsOut; out > 10*max(in, 1) {
		text = text.and("It has made %s out of %s.", count(out, "row"), grouped(in))
	}
	return p.ID, text, j.speedRemedy(p, slices.ContainsFunc(hot, func(key hotKey) bool { return key.goesTo(s) }))
}

func (j *Job) speedRemedy(p place, hasHotKey bool) sentences {
	task := &j.Graph.Tasks[p.number-1]
	switch {
	case hasHotKey:
		return say("That subtask has a hot key, which more parallelism would not spread.")
	case p.SpilledBytes > 0:
		return say("Its state has spilled to disk. Raise --memory, or keep less state with a window or state_ttl.")
	case task.IsSource() && len(p.task.Splits) <= task.Parallelism:
		return say("One subtask reads a split and does this work on its rows, and there are no more splits to share out.").
			and("Make the work cheaper, or give the source more partitions or files and raise parallelism.")
	case cannotSpread(task):
		return say("It has no key to divide its rows by, so one subtask does all of it. Make the work cheaper, or give it a key.")
	default:
		return say("Make the work cheaper, or spread it over more cores: %s",
			j.alter(fmt.Sprintf("SET (parallelism = %d)", min(2*j.Graph.Parallelism(), jobgraph.KeyGroups))))
	}
}

func cannotSpread(task *jobgraph.Task) bool {
	return slices.ContainsFunc(task.Operators[0].Inputs, func(input jobgraph.Input) bool {
		return input.Exchange == jobgraph.Gather || input.Exchange == jobgraph.Hash && len(input.Keys) == 0
	})
}

// A hotKey has Rows out of the latest rows into one input of an operator.
type hotKey struct {
	gauge.Key
	to    place
	input int
	of    int64
}

func (k hotKey) goesTo(s *Subtask) bool { return k.to.number-1 == s.Task && k.Receiver == s.Index }

// hotKeys returns at most one for each input of a task.
func (j *Job) hotKeys() (hot []hotKey) {
	for t := range j.Tasks {
		p := j.placeAt(t, 0)
		// What a partial aggregate sends is one row for each key, however hot.
		if p.spec.Aggregate != nil && p.spec.Aggregate.Phase == jobgraph.Final {
			continue
		}
		for input := range p.spec.Inputs {
			key := j.commonestKey(p, input)
			share := float64(key.Rows) / float64(max(key.of, 1))
			if key.of >= hotRows && share >= max(hotShare, hotExcess/float64(p.task.Parallelism)) {
				hot = append(hot, key)
			}
		}
	}
	return hot
}

func (j *Job) commonestKey(p place, input int) hotKey {
	commonest, rows := hotKey{to: p, input: input}, map[string]int64{}
	for _, sender := range j.placeOf(p.spec.Inputs[input].Operator).task.Subtasks {
		for _, keys := range sender.Keys {
			if keys.Operator != p.ID || keys.Input != input {
				continue
			}
			commonest.of += keys.Rows
			for _, key := range keys.Commonest {
				rows[key.Text] += key.Rows
				if key.Rows = rows[key.Text]; key.Rows > commonest.Rows {
					commonest.Key = key
				}
			}
		}
	}
	return commonest
}

func (j *Job) explainHotKey(key hotKey, slowsJob bool) {
	side := ""
	if key.to.spec.Join != nil {
		side = [...]string{"the left side of ", "the right side of "}[key.input]
	}
	text := say("The key %s is hot: it has about %s of the latest rows into %s%s.", key.Text, percent(float64(key.Rows)/float64(key.of)), side, key.to).
		and("They all go to subtask %d of its %d.", key.Receiver, key.to.task.Parallelism)
	if !slowsJob && j.Live {
		text = text.and("So far that subtask keeps up.")
	}
	j.find(HotKey, slowsJob, key.to.ID, text,
		say("More parallelism does not spread one key. Filter it out if it is a placeholder, add a column to the key, or aggregate its rows first."))
}
