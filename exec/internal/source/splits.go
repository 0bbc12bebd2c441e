package source

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// openReaders bounds the files and buffers that one subtask holds. Other splits are reopened for each batch.
const openReaders = 16

// splits reads a subtask's splits of an external table. With event time it always reads the split that is
// furthest behind, so that none runs ahead and fills the state with open windows.
type splits struct {
	Config
	clock   *clock
	session driver.Session
	// saved maps a split's number to its greatest time, whether it has ended, and its position.
	saved *state.Table
	// pending holds the splits that have not ended, the next to read last.
	pending []*split
	open    int
	reads   int64
	// ended is the greatest time of the splits that have ended.
	ended int64
	view  batch.Batch
}

// The words of a saved split.
const (
	greatestWord = iota
	endedWord
	splitStride
)

type split struct {
	jobgraph.Split
	key      []byte
	keyGroup uint8
	position []byte
	greatest int64
	// turn orders the splits: the least is read next.
	turn   int64
	reader driver.Reader
	// dry reports that the last read found nothing, and quietSince is the time of the first barrier to see that, or 0.
	// A restore clears both, because the source may no longer be reachable.
	dry        bool
	quietSince int64
}

func newSplits(config Config) *splits {
	return &splits{Config: config, saved: config.NewTable(splitStride), clock: newClock(config.Env), ended: batch.NoWatermark}
}

// Restored spreads the splits over the key groups by size, so they move with their state when parallelism changes.
func (s *splits) Restored() {
	all := s.Spec.Source.Splits
	total, before := 0.0, 0.0
	for _, spec := range all {
		total += float64(max(spec.Size, 1))
	}
	for number, spec := range all {
		size := float64(max(spec.Size, 1))
		keyGroup := uint8(min((before+size/2)/total*jobgraph.KeyGroups, jobgraph.KeyGroups-1))
		before += size
		if state.Owner(keyGroup, s.Parallelism) != s.Index {
			continue
		}
		sp := &split{Split: spec, key: binary.AppendUvarint(nil, uint64(number)), keyGroup: keyGroup, greatest: batch.NoWatermark}
		if id, found := s.saved.Find(sp.key, rowcode.Hash(sp.key)); found {
			words := s.saved.WordsOf(id)
			if words[endedWord] != 0 {
				s.ended = max(s.ended, int64(words[greatestWord]))
				continue
			}
			sp.greatest = int64(words[greatestWord])
			sp.position = append(sp.position, s.saved.Value(id)...) // Still nil if only its watermark has moved.
		}
		sp.turn = sp.greatest
		s.pending = append(s.pending, sp)
	}
	slices.Reverse(s.pending)
	slices.SortStableFunc(s.pending, laterFirst)
}

func laterFirst(a, b *split) int { return cmp.Compare(b.turn, a.turn) }

func (s *splits) Reached(table.Seq) bool { return true }

func (s *splits) Watermark() int64 {
	if len(s.pending) == 0 {
		return batch.EndOfTime
	}
	return s.clock.watermark(s.pending[len(s.pending)-1].greatest)
}

func (s *splits) Step(ctx context.Context, _ table.Seq) (_ bool, err error) {
	if s.session == nil {
		if s.session, err = connector.Start(ctx, driver.Reading{Source: s.Spec.Source, BatchRows: s.BatchRows}); err != nil {
			return false, err
		}
	}
	for i := range slices.Backward(s.pending) {
		if moved, err := s.visit(i); moved || err != nil {
			return moved, err
		}
	}
	return false, nil
}

// visit reads from a pending split, and reports whether it had records or ended.
func (s *splits) visit(index int) (bool, error) {
	sp := s.pending[index]
	read, err := s.read(sp)
	switch {
	case errors.Is(err, io.EOF):
		s.pending, s.ended = slices.Delete(s.pending, index, index+1), max(s.ended, sp.greatest)
		s.saved.WordsOf(s.save(sp))[endedWord] = 1
		return true, s.close(sp)
	case err != nil:
		return false, err
	case read:
		sp.dry, sp.quietSince = false, 0
		return true, s.requeue(index)
	default:
		sp.dry = true
		return false, nil
	}
}

func (s *splits) Tick(now, lead int64) (*Standing, error) {
	if s.clock == nil {
		return nil, nil
	}
	if err := s.confirmDry(); err != nil {
		return nil, err
	}
	standing := newStanding()
	standing.Greatest = s.clock.watermark(s.ended)
	for _, sp := range s.pending {
		if !sp.dry || !s.clock.mindsQuiet() {
			standing.addActive(s.clock.watermark(sp.greatest))
			continue
		}
		sp.quietSince = cmp.Or(sp.quietSince, now)
		if moved := s.clock.moveQuiet(standing, sp.greatest, sp.quietSince, now, lead); moved > sp.greatest {
			sp.greatest, sp.turn = moved, moved
			s.save(sp)
		}
	}
	slices.SortStableFunc(s.pending, laterFirst)
	return standing, nil
}

// confirmDry tries the dry splits again. Step comes to one only when all that are further behind are dry too.
func (s *splits) confirmDry() (err error) {
	for _, sp := range slices.Clone(s.pending) {
		if sp.dry && s.clock.mindsQuiet() && err == nil {
			_, err = s.visit(slices.Index(s.pending, sp))
		}
	}
	return err
}

func (s *splits) save(sp *split) state.ID {
	id := s.saved.Upsert(sp.key, sp.keyGroup)
	s.saved.WordsOf(id)[greatestWord] = uint64(sp.greatest)
	s.saved.SetValue(id, sp.position)
	return id
}

// read emits the split's next batch, and reports whether it had one.
func (s *splits) read(sp *split) (bool, error) {
	if sp.reader == nil {
		reader, err := s.session.Open(sp.Split, sp.position, s.Wake)
		if err != nil {
			return false, err
		}
		sp.reader = reader
		s.open++
	}
	b, bad, err := sp.reader.Read()
	if err != nil {
		return false, err
	}
	for _, record := range bad {
		if err := s.Reject(rejectionOf(s.Spec.Source, sp.Split, record)); err != nil {
			return false, err
		}
	}
	if b == nil || b.Len == 0 {
		return len(bad) > 0, nil
	}
	s.view = *b
	s.view.Source, s.view.Split = s.Spec.Source.Table.Name, sp.Name
	b = &s.view
	if s.clock != nil {
		if b, err = s.clock.stamp(b, &sp.greatest, false); err != nil {
			return false, err
		}
	}
	return true, s.Emit(b)
}

func rejectionOf(source *jobgraph.Source, split jobgraph.Split, record driver.BadRecord) operator.Rejection {
	reason := operator.Parse
	if record.Computing {
		reason = operator.Expression
	}
	return operator.Rejection{
		Reason: reason, Err: record.Err, Raw: record.Raw, Weight: 1,
		Source: source.Table.Name, Split: split.Name, Position: record.Position,
	}
}

// requeue saves how far a split has come and moves it to its next turn.
func (s *splits) requeue(index int) error {
	sp := s.pending[index]
	sp.position = append(sp.position[:0], sp.reader.Position()...)
	s.save(sp)

	switch s.reads++; {
	case s.clock != nil:
		sp.turn = sp.greatest
	case !s.Spec.Source.Bounded:
		sp.turn = s.reads // An endless split must not starve the others.
	default:
		return nil
	}
	place, _ := slices.BinarySearchFunc(s.pending[:index], sp, laterFirst)
	copy(s.pending[place+1:], s.pending[place:index])
	s.pending[place] = sp
	if s.open > openReaders {
		return s.close(sp)
	}
	return nil
}

func (s *splits) close(sp *split) error {
	reader := sp.reader
	if sp.reader = nil; reader == nil {
		return nil
	}
	s.open--
	return reader.Close()
}

func (s *splits) Close() (err error) {
	for _, sp := range s.pending {
		err = errors.Join(err, s.close(sp))
	}
	return err
}
