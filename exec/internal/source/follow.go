package source

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// unlisted is the end of a split that no survey has, or the last one lacked. Any read reaches it.
const unlisted = math.MinInt64 + 1

// following is how a subtask keeps up with a table whose splits grow, come and go.
type following struct {
	follower driver.Follower
	surveyor *surveyor
	// surveyed reports that there has been a survey, and listed that the last one had a split, for any subtask.
	surveyed, listed bool
	// known has this subtask's splits by name. planned has the key group of each name in the plan.
	known   map[string]*split
	planned map[string]uint8

	// floor is the greatest time behind the subtask's watermark. A new split starts from it.
	floor, savedFloor int64
	// vacantSince is the time of the first barrier to find no pending split, or 0.
	vacantSince int64

	// flushes have yet to be passed to the surveyor. With its answer they become goals.
	flushes []func()
	goals   []goal

	// unconfirmed reports that a split has moved since the last barrier. positions were taken at a barrier.
	unconfirmed bool
	positions   map[string][]byte
}

// A goal holds the splits that have yet to reach the ends they had at some moment.
type goal struct {
	ends map[*split]int64
	done []func()
}

func (g goal) needs(sp *split) bool {
	_, short := g.ends[sp]
	return short
}

func (s *splits) mayGrow() bool {
	return !s.Spec.Source.Bounded && (s.session == nil || s.follower != nil)
}

// raiseFloor moves the floor up to the slowest pending split or, with none, to the furthest that has ended.
func (s *splits) raiseFloor() {
	if len(s.pending) > 0 {
		s.floor = max(s.floor, s.pending[len(s.pending)-1].greatest)
	} else {
		s.floor = max(s.floor, s.ended)
	}
}

func (s *splits) CatchUp(done func()) { s.flushes = append(s.flushes, done) }

// takeSurvey passes flushes to the surveyor, and acts on what it has found.
func (s *splits) takeSurvey() error {
	for _, done := range s.flushes {
		if s.follower == nil {
			done() // A generator holds nothing until it is asked.
		} else {
			s.surveyor.ask(done)
		}
	}
	if s.flushes = nil; s.follower == nil {
		return nil
	}
	found := s.surveyor.take()
	if found == nil {
		return nil
	}
	if found.err != nil {
		return found.err
	}
	s.update(found.extents)
	if len(found.asked) > 0 {
		next := goal{ends: map[*split]int64{}, done: found.asked}
		for _, sp := range s.pending {
			next.ends[sp] = sp.end
		}
		s.goals = append(s.goals, next)
	}
	return nil
}

func (s *splits) update(extents []driver.Extent) {
	s.raiseFloor()
	ends, added := make(map[string]int64, len(extents)), []*split(nil)
	for _, extent := range extents {
		ends[extent.Name] = extent.End
		if s.known[extent.Name] != nil {
			continue
		}
		if sp := s.foundSplit(extent.Split); s.owns(sp.keyGroup) {
			sp.greatest, sp.turn = s.floor, s.floor
			s.known[sp.Name], added = sp, append(added, sp)
			s.post(sp, 0)
			s.save(sp)
		}
	}
	if len(added) > 0 {
		slices.Reverse(added)
		s.pending, s.vacantSince = append(added, s.pending...), 0
		slices.SortStableFunc(s.pending, s.laterFirst)
	}
	for name, sp := range s.known {
		end, listed := ends[name]
		if !listed {
			end = unlisted
		}
		switch {
		case sp.status != splitPending && !listed:
			s.forget(sp)
		case sp.status == splitPending && (end != sp.end || !s.surveyed):
			sp.end, sp.reached, sp.dry = end, math.MinInt64, false
			sp.woken.Store(true)
		}
	}
	s.surveyed, s.listed = true, len(extents) > 0
}

// forget keeps the state from growing with every file there ever was. A split that takes the name is a new one.
// Only the last name stays, by which Recall knows that there has been a loss.
func (s *splits) forget(sp *split) {
	delete(s.known, sp.Name)
	if len(sp.position) > 0 {
		var first uint8
		for !s.owns(first) {
			first++
		}
		s.saved.SetValue(s.saved.Upsert(append([]byte(goneTag), first), first), []byte(sp.Name))
	}
	if !sp.found {
		sp.status, sp.position = splitGone, nil
		s.save(sp)
	} else if id, found := s.saved.Find(sp.key, rowcode.Hash(sp.key)); found {
		s.saved.Delete(id)
	}
}

func (s *splits) answerGoals() {
	for len(s.goals) > 0 {
		first := s.goals[0]
		maps.DeleteFunc(first.ends, func(sp *split, end int64) bool { return sp.reached >= min(end, sp.end) })
		if len(first.ends) > 0 {
			return
		}
		for _, done := range first.done {
			done()
		}
		s.goals = s.goals[1:]
	}
}

// tickVacancy moves the watermark of a subtask that has no pending split, and may get one.
func (s *splits) tickVacancy(standing *Standing, now, lead int64) {
	switch s.raiseFloor(); {
	case len(s.pending) > 0:
	case !s.surveyed:
		standing.addActive(s.clock.watermark(s.floor))
	case s.listed && s.ended == batch.NoWatermark: // The table's splits are with other subtasks, which speak for it.
		s.floor = s.clock.follow(standing, s.floor, lead)
	default:
		s.vacantSince = cmp.Or(s.vacantSince, now)
		s.floor = s.clock.moveQuiet(standing, s.floor, s.vacantSince, now, lead)
	}
}

// notePositions keeps what to confirm once the barrier's checkpoint is complete.
func (s *splits) notePositions() {
	if s.follower == nil || !s.unconfirmed {
		return
	}
	s.positions, s.unconfirmed = map[string][]byte{}, false
	for _, sp := range s.pending {
		if len(sp.position) > 0 {
			s.positions[sp.Name] = bytes.Clone(sp.position)
		}
	}
}

func (s *splits) Committed() {
	if s.positions != nil {
		s.follower.Confirm(s.positions)
		s.positions = nil
	}
}
