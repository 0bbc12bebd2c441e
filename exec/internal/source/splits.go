package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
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
	// saved is laid out in saved.go.
	saved *state.Table
	// pending holds the splits that have not ended, the next to read last.
	pending []*split
	// ordered reports that a split is read only while those of earlier names have nothing at hand.
	ordered bool
	open    int
	reads   int64
	// ended is the greatest time of the splits that have ended.
	ended int64
	view  batch.Batch
	board board
	// latest is nil if the table is append-only.
	latest *latest
	// following is what a table that grows needs besides.
	following
}

type split struct {
	jobgraph.Split
	key      []byte
	keyGroup uint8
	position []byte
	greatest int64
	status   uint64
	// turn orders the splits: the least is read next.
	turn   int64
	reader driver.Reader
	// dry reports that the last read found nothing, and quietSince is the time of the first barrier to see that, or 0.
	// A restore clears both, because the source may no longer be reachable.
	dry        bool
	quietSince int64
	// idle reports that the last barrier found it quiet for longer than idle_timeout.
	idle bool

	// The rest serves a table that grows.

	// found reports that a survey found the split, and not the plan.
	found bool
	// woken reports that a read is worth a try. end is from the last survey, and reached from the last read since it moved.
	woken        atomic.Bool
	end, reached int64
}

func newSplits(config Config) *splits {
	s := &splits{Config: config, saved: config.NewTable(splitStride), clock: newClock(config.Env), ended: batch.NoWatermark}
	if !config.Spec.Source.Table.AppendOnly {
		s.latest, s.ordered = newLatest(config.Env), connector.SplitsAreOrdered(config.Spec.Source.Table)
	}
	s.known, s.planned, s.floor = map[string]*split{}, map[string]uint8{}, batch.NoWatermark
	return s
}

func (s *splits) laterFirst(a, b *split) int {
	if s.ordered {
		return cmp.Compare(b.Name, a.Name)
	}
	return cmp.Compare(b.turn, a.turn)
}

func (s *splits) Reached(table.Seq) bool { return true }

func (s *splits) Watermark() int64 {
	if len(s.pending) == 0 && !s.mayGrow() {
		return batch.EndOfTime
	}
	s.raiseFloor()
	return s.clock.watermark(s.floor)
}

func (s *splits) start(ctx context.Context) (err error) {
	reading := driver.Reading{Source: s.Spec.Source, BatchRows: s.BatchRows}
	if s.latest != nil {
		reading.Source = s.latest.source
	}
	if s.session, err = connector.Start(ctx, reading); err != nil {
		s.session = nil
	}
	if follower, grows := s.session.(driver.Follower); grows {
		s.follower, s.surveyor = follower, startSurveyor(ctx, follower, s.Wake)
		s.board.watch(s.surveyor)
	}
	return err
}

func (s *splits) Step(ctx context.Context, _ table.Seq) (bool, error) {
	if s.session == nil {
		if err := s.start(ctx); err != nil {
			return false, err
		}
	}
	if err := s.takeSurvey(); err != nil {
		return false, err
	}
	defer s.answerGoals()
	// A busy split that is behind in time must not keep a FLUSH from the others.
	if len(s.goals) > 0 {
		if moved, err := s.visitFirst(s.goals[0].needs); moved || err != nil {
			return moved, err
		}
	}
	return s.visitFirst(func(*split) bool { return true })
}

// visitFirst reads from the first split in turn that is wanted and has anything at hand.
func (s *splits) visitFirst(wanted func(*split) bool) (bool, error) {
	for i, sp := range slices.Backward(s.pending) {
		if s.follower != nil && !sp.woken.Load() || !wanted(sp) {
			continue
		}
		if moved, err := s.visit(i); moved || err != nil {
			return moved, err
		}
	}
	return false, nil
}

// visit reads from a pending split, and reports whether it had records or ended.
func (s *splits) visit(index int) (bool, error) {
	sp := s.pending[index]
	sp.woken.Store(false)
	read, err := s.read(sp)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, driver.ErrGone):
		s.pending, s.ended = slices.Delete(s.pending, index, index+1), max(s.ended, sp.greatest)
		sp.status, sp.reached = splitEnded, math.MaxInt64
		s.board.remove(sp)
		if s.save(sp); errors.Is(err, driver.ErrGone) {
			s.forget(sp)
		}
		return true, s.close(sp)
	case err != nil:
		return false, err
	case read:
		sp.dry, sp.quietSince, sp.idle = false, 0, false
		sp.woken.Store(true)
		s.notePosition(sp)
		s.save(sp)
		s.requeue(index)
	case s.follower == nil:
		sp.dry = true
		s.post(sp, 0)
		return false, nil
	default:
		// A reader may have passed over records that are not rows.
		if s.notePosition(sp) {
			s.save(sp)
		}
		sp.dry = s.surveyed && sp.reached >= sp.end
	}
	if s.post(sp, 0); s.open > openReaders {
		err = s.close(sp)
	}
	return read, err
}

// notePosition takes how far a split's reader has come, and reports whether it has moved.
func (s *splits) notePosition(sp *split) bool {
	if tail, follows := sp.reader.(driver.Tail); follows {
		sp.reached = tail.Reached()
	}
	position := sp.reader.Position()
	if bytes.Equal(position, sp.position) {
		return false
	}
	sp.position, s.unconfirmed = bytes.Clone(position), true // The board may hold the old one.
	return true
}

func (s *splits) Tick(now, lead int64) (*Standing, error) {
	if err := s.confirmDry(); err != nil {
		return nil, err
	}
	if s.notePositions(); s.clock == nil {
		return nil, nil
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
		sp.idle = s.clock.isIdle(sp.quietSince, now)
		s.post(sp, 0)
	}
	slices.SortStableFunc(s.pending, s.laterFirst)
	if s.mayGrow() {
		s.tickVacancy(standing, now, lead)
		s.saveFloor()
	}
	return standing, nil
}

// confirmDry tries the dry splits again. Step comes to one only when all that are further behind are dry too.
func (s *splits) confirmDry() (err error) {
	for _, sp := range slices.Clone(s.pending) {
		if sp.dry && s.clock.mindsQuiet() && (s.follower == nil || sp.woken.Load()) && err == nil {
			_, err = s.visit(slices.Index(s.pending, sp))
		}
	}
	return err
}

// read emits the split's next batch, and reports whether it had one.
func (s *splits) read(sp *split) (bool, error) {
	if sp.reader == nil {
		reader, err := s.session.Open(sp.Split, sp.position, func() {
			sp.woken.Store(true)
			s.Wake()
		})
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
	if b = &s.view; s.latest != nil {
		if b, err = s.latest.apply(b); err != nil {
			return false, err
		}
	}
	if s.clock != nil {
		if b, err = s.clock.stamp(b, &sp.greatest, false); err != nil {
			return false, err
		}
	}
	sp.dry = false
	if s.post(sp, b.Len); s.OnRead != nil {
		s.OnRead(b.Len, s.clock.watermark(sp.greatest))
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

// requeue moves a split to its next turn.
func (s *splits) requeue(index int) {
	sp := s.pending[index]
	switch s.reads++; {
	case s.clock != nil:
		sp.turn = sp.greatest
	case !s.Spec.Source.Bounded:
		sp.turn = s.reads // An endless split must not starve the others.
	default:
		return
	}
	place, _ := slices.BinarySearchFunc(s.pending[:index], sp, s.laterFirst)
	copy(s.pending[place+1:], s.pending[place:index])
	s.pending[place] = sp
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
	if s.follower != nil {
		s.surveyor.stop()
	}
	if s.session != nil {
		err = errors.Join(err, s.session.Close())
	}
	return err
}
