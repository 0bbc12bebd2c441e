package join

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/state"
)

// symmetric is what the joins that store both sides share: it probes groups, and follows which stored rows have a match.
type symmetric struct {
	*matcher
	*store
	// byRow is set if each row counts its own matches. Otherwise a row has one if its group has any row of the other side.
	byRow bool
	// once is set if a row is shown as unmatched only when that is final.
	once bool
	// firstMatchDecides is set if a left row need not be tested further once it has a match.
	firstMatchDecides bool

	// probed holds the group of each row of the probe, and entries where the row is stored, if it is.
	probed, entries []link
	// flipped lists a stored row, or a group, each time that it gains its first match or loses its last.
	flipped []state.ID
}

func newSymmetric(m *matcher, keys *state.Table, stride int, byRow bool) *symmetric {
	var counted [2]bool
	for i, s := range m.sides {
		// An interval join keeps a time for each row, so even rows of no columns differ.
		counted[i] = s.Retracts || len(s.kept) == 0 && m.spec.Interval == nil
	}
	j := &symmetric{matcher: m, store: newStore(m.env, keys, stride, counted), byRow: byRow, once: m.env.Spec.AppendOnly}
	// Whether a pair is rejected must not depend on the order in which rows came.
	failsAlike := m.env.AdHoc || m.spec.Condition == nil || !m.spec.Condition.CanFail()
	j.firstMatchDecides = !m.emitsPairs && !m.sides[right].Retracts && failsAlike
	if byRow {
		m.onMatch = j.countMatch
	}
	return j
}

// probeGroups matches each row of the probe with the other side of its group.
func (j *symmetric) probeGroups() error {
	other := 1 - j.from
	for row, g := range j.probed {
		switch {
		case g == 0 || j.groups[g.id()][other].first == 0:
		case j.byRow || j.emitsPairs:
			if err := j.offerGroup(row, g.id(), nil); err != nil {
				return err
			}
		default:
			j.matches[row] = j.groups[g.id()][other].total
		}
	}
	return j.resolve()
}

// offerGroup pairs a row of the probe with the other side's rows in a group, or those of them that are wanted.
func (j *symmetric) offerGroup(row int, g state.ID, wanted func(state.ID) bool) error {
	t := &j.tables[1-j.from]
	for at := j.groups[g][1-j.from].first; at != 0; at = t.nodes[at.id()].next {
		id := at.id()
		if j.firstMatchDecides {
			if j.from == left && j.matches[row] > 0 {
				break
			}
			if j.from == right && t.word(id, matchesWord) > 0 {
				continue
			}
		}
		if wanted != nil && !wanted(id) {
			continue
		}
		if err := j.offer(candidate{row: int32(row), id: id, count: t.count(id), stored: t.row(id)}); err != nil {
			return err
		}
	}
	return nil
}

func (j *symmetric) countMatch(side int, id state.ID, weight int64) {
	t := &j.tables[side]
	before := t.word(id, matchesWord)
	if before > 0 && !j.sides[1-side].Retracts {
		return // It stays matched, and touching it would save the whole row again.
	}
	t.Touch(id)
	t.setWord(id, matchesWord, before+weight)
	if before == 0 || before+weight == 0 {
		j.flipped = append(j.flipped, id)
	}
}

// keepMatches gives the rows of the probe that were stored their counts of matches.
func (j *symmetric) keepMatches() {
	if !j.byRow || !j.sides[j.from].followsMatches() {
		return
	}
	for row, entry := range j.entries {
		if entry != 0 {
			j.tables[j.from].setWord(entry.id(), matchesWord, j.matches[row])
		}
	}
}

func (j *symmetric) isMatched(side int, id state.ID) bool {
	t := &j.tables[side]
	if j.byRow {
		return t.word(id, matchesWord) > 0
	}
	return j.groups[t.nodes[id].group][1-side].total > 0
}

// showFlipped updates the output of the stored rows that the probe gave a first match or took the last from.
// Two flips cancel, so an update of a row's only match costs nothing here.
func (j *symmetric) showFlipped() error {
	side, flipped := 1-j.from, j.flipped
	j.flipped = j.flipped[:0]
	slices.Sort(flipped)
	for i := 0; i < len(flipped); i++ {
		var err error
		switch {
		case i+1 < len(flipped) && flipped[i+1] == flipped[i]:
			i++
		case j.byRow:
			err = j.flip(side, flipped[i])
		default:
			err = j.flipGroup(side, flipped[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *symmetric) flipGroup(side int, g state.ID) error {
	for id := range j.members(side, g) {
		if err := j.flip(side, id); err != nil {
			return err
		}
	}
	return nil
}

func (j *symmetric) flip(side int, id state.ID) error {
	t, matched := &j.tables[side], j.isMatched(side, id)
	if !j.once && j.sides[side].shows(!matched) {
		if err := j.out.addStored(side, t.row(id), -t.count(id), !matched); err != nil {
			return err
		}
	}
	if j.sides[side].shows(matched) {
		return j.out.addStored(side, t.row(id), t.count(id), matched)
	}
	return nil
}

// showIfUnmatched is for a stored row that can gain no more matches.
func (j *symmetric) showIfUnmatched(side int, id state.ID) error {
	if !j.sides[side].showsUnmatched || j.isMatched(side, id) {
		return nil
	}
	t := &j.tables[side]
	return j.out.addStored(side, t.row(id), t.count(id), false)
}
