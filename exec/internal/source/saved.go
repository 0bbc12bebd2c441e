package source

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// The state of splits has four kinds of entry. Each lies in a key group, and so moves when parallelism changes.
//
//	key                     value
//	uvarint(number)         position                         a split of the plan
//	foundTag, name          uvarint(len(spec)) spec position a split that a survey found
//	floorTag, key group                                      where a new split of that key group would start
//	goneTag, key group      name                             a subtask's last split to be read and forgotten
const (
	// No uvarint starts with a tag.
	foundTag = "\x80\x00"
	floorTag = "\x81\x00"
	goneTag  = "\x82\x00"
)

// The words of an entry.
const (
	greatestWord = iota
	statusWord
	splitStride
)

const (
	splitPending = iota
	splitEnded
	// splitGone is a split of the plan that has ended and is no longer there. Its name is free for another.
	splitGone
)

func newSplit(spec jobgraph.Split, key []byte, keyGroup uint8) *split {
	sp := &split{Split: spec, key: key, keyGroup: keyGroup, greatest: batch.NoWatermark, end: unlisted, reached: math.MinInt64}
	sp.woken.Store(true)
	return sp
}

func (s *splits) owns(keyGroup uint8) bool { return state.Owner(keyGroup, s.Parallelism) == s.Index }

// foundSplit returns a split that is not of the plan. Its name alone decides its key group.
func (s *splits) foundSplit(spec jobgraph.Split) *split {
	keyGroup, planned := s.planned[spec.Name]
	if s.latest != nil {
		keyGroup = changesKeyGroup
	} else if !planned {
		keyGroup = uint8(rowcode.Hash([]byte(spec.Name)) % jobgraph.KeyGroups)
	}
	sp := newSplit(spec, []byte(foundTag+spec.Name), keyGroup)
	sp.found = true
	return sp
}

func (s *splits) Restored() {
	s.restorePlanned()
	var found []*split
	var floors []int64
	for id := range s.saved.All() {
		if key := s.saved.Key(id); bytes.HasPrefix(key, []byte(floorTag)) {
			floors = append(floors, int64(s.saved.WordsOf(id)[greatestWord]))
		} else if name, is := bytes.CutPrefix(key, []byte(foundTag)); is {
			found = append(found, s.foundSplit(jobgraph.Split{Name: string(name)}))
		}
	}
	slices.SortFunc(found, func(a, b *split) int { return bytes.Compare(a.key, b.key) })
	for _, sp := range found {
		s.restore(sp)
	}
	if len(floors) > 0 {
		s.floor = slices.Min(floors)
	}
	s.savedFloor = s.floor
	slices.Reverse(s.pending)
	slices.SortStableFunc(s.pending, s.laterFirst)
}

// restorePlanned spreads the splits of the plan over the key groups by size.
func (s *splits) restorePlanned() {
	all := s.Spec.Source.Splits
	total, before := 0.0, 0.0
	for _, spec := range all {
		total += float64(max(spec.Size, 1))
	}
	for number, spec := range all {
		size := float64(max(spec.Size, 1))
		keyGroup := uint8(min((before+size/2)/total*jobgraph.KeyGroups, jobgraph.KeyGroups-1))
		if before += size; s.latest != nil {
			keyGroup = changesKeyGroup
		}
		if s.planned[spec.Name] = keyGroup; s.owns(keyGroup) {
			s.restore(newSplit(spec, binary.AppendUvarint(nil, uint64(number)), keyGroup))
		}
	}
}

func (s *splits) restore(sp *split) {
	if id, found := s.saved.Find(sp.key, rowcode.Hash(sp.key)); found {
		words, value := s.saved.WordsOf(id), s.saved.Value(id)
		if sp.found {
			length, width := binary.Uvarint(value)
			sp.Spec, value = bytes.Clone(value[width:][:length]), value[width:][length:]
		}
		sp.greatest, sp.status = int64(words[greatestWord]), words[statusWord]
		sp.position = append(sp.position, value...) // Still nil if only its watermark has moved.
	}
	if sp.status != splitGone {
		s.known[sp.Name] = sp
	}
	if sp.status == splitPending {
		sp.turn, s.pending = sp.greatest, append(s.pending, sp)
		s.post(sp, 0)
	} else {
		s.ended, sp.reached = max(s.ended, sp.greatest), math.MaxInt64
	}
}

func (s *splits) save(sp *split) {
	value := sp.position
	if sp.found {
		value = slices.Concat(binary.AppendUvarint(nil, uint64(len(sp.Spec))), sp.Spec, sp.position)
	}
	id := s.saved.Upsert(sp.key, sp.keyGroup)
	words := s.saved.WordsOf(id)
	words[greatestWord], words[statusWord] = uint64(sp.greatest), sp.status
	s.saved.SetValue(id, value)
}

// saveFloor writes under every key group, since any of them may be all that some subtask gets in a rescale.
func (s *splits) saveFloor() {
	if s.raiseFloor(); s.floor == s.savedFloor {
		return
	}
	s.savedFloor = s.floor
	for group := range jobgraph.KeyGroups {
		if keyGroup := uint8(group); s.owns(keyGroup) {
			s.saved.WordsOf(s.saved.Upsert(append([]byte(floorTag), keyGroup), keyGroup))[greatestWord] = uint64(s.floor)
		}
	}
}
