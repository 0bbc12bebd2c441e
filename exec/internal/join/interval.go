package join

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// interval matches rows whose times are close. A group holds the rows of one key in one stretch of time as long as
// the interval, so a row finds all its matches in two groups, however many rows its key has.
type interval struct {
	*symmetric
	// reaches holds, for each side, the least and the greatest that a match's time is after a row's own.
	reaches [2][2]int64
	stretch int64
	// timers holds, for each row, the last time that it can match.
	timers    [2]state.Timers
	watermark int64
	key       []byte
}

func newInterval(m *matcher) *interval {
	least, greatest := m.spec.Interval.Least, m.spec.Interval.Greatest
	return &interval{
		symmetric: newSymmetric(m, m.env.NewDerivedTable(0), timedStride, true),
		reaches:   [2][2]int64{{least, greatest}, {-greatest, -least}},
		stretch:   max(1, plus(greatest, 1-least)), watermark: batch.NoWatermark,
	}
}

func (j *interval) Restored() {
	j.reindex()
	for side := range j.tables {
		for id := range j.tables[side].All() {
			j.schedule(side, id)
		}
	}
}

func (j *interval) schedule(side int, id state.ID) {
	j.timers[side].Set(id, plus(j.tables[side].word(id, timeWord), j.reaches[side][1]))
}

// stretchOf numbers the stretches from the earliest time, so that they are all as long.
func (j *interval) stretchOf(time int64) uint64 {
	return uint64(time-math.MinInt64) / uint64(j.stretch)
}

func (j *interval) groupKey(row int, stretch uint64) (key []byte, hash uint64) {
	j.key = binary.BigEndian.AppendUint64(append(j.key[:0], j.sides[j.from].keys.At(row)...), stretch)
	return j.key, rowcode.Hash(j.key)
}

func (j *interval) Process(input int, b *batch.Batch) error {
	s := j.sides[input]
	j.begin(input, s.read(b))
	j.entries = j.entries[:0]
	times := b.Cols[*s.EventTime]
	for row, time := range times.Ints {
		entry := link(0)
		if !times.IsNull(row) && (!s.hasNullKey(row) || s.showsUnmatched) {
			entry = link(j.keep(row, time) + 1)
			if err := j.offerNear(row, time); err != nil {
				return err
			}
		}
		j.entries = append(j.entries, entry)
	}
	if err := j.resolve(); err != nil {
		return err
	}
	j.keepMatches()
	if err := j.showAlone(times.IsNull); err != nil {
		return err
	}
	if err := j.showFlipped(); err != nil {
		return err
	}
	return j.out.flush()
}

func (j *interval) keep(row int, time int64) state.ID {
	key, hash := j.groupKey(row, j.stretchOf(time))
	g := j.open(key, hash, state.KeyGroupOf(j.sides[j.from].keys.Hashes[row])).id()
	id, _ := j.change(j.from, g, j.probe, row)
	j.tables[j.from].setWord(id, timeWord, time)
	j.schedule(j.from, id)
	return id
}

// offerNear pairs a row with those of the other side that have its key and a time within its reach.
func (j *interval) offerNear(row int, time int64) error {
	first, last := plus(time, j.reaches[j.from][0]), plus(time, j.reaches[j.from][1])
	if first > last || j.sides[j.from].hasNullKey(row) {
		return nil
	}
	others := &j.tables[1-j.from]
	isNear := func(id state.ID) bool {
		at := others.word(id, timeWord)
		return first <= at && at <= last
	}
	for stretch := j.stretchOf(first); ; stretch++ {
		if g := j.find(j.groupKey(row, stretch)); g != 0 {
			if err := j.offerGroup(row, g.id(), isNear); err != nil {
				return err
			}
		}
		if stretch == j.stretchOf(last) {
			return nil
		}
	}
}

// Pace holds the watermark behind the time of every row that may still come out.
func (j *interval) Pace(watermarks []int64) (int64, error) {
	least := min(watermarks[left], watermarks[right])
	if err := j.Advance(least); err != nil || least == batch.EndOfTime {
		return least, err
	}
	lag := max(0, j.reaches[left][1])
	if j.emitsPairs {
		lag = max(lag, j.reaches[right][1])
	}
	return plus(least, -lag), nil
}

func (j *interval) Advance(watermark int64) error {
	j.watermark = watermark
	past := strictlyBefore(watermark)
	for side := range j.timers {
		timers := &j.timers[side]
		for id, ok := timers.PopDue(past); ok; id, ok = timers.PopDue(past) {
			if err := j.showIfUnmatched(side, id); err != nil {
				return err
			}
			j.discard(side, id)
		}
	}
	return j.out.flush()
}

// Flush finishes with the rows whose whole reach was behind the watermark when they came.
func (j *interval) Flush() error { return j.Advance(j.watermark) }

func (j *interval) Held() (rows, nextClose int64) {
	nextClose = batch.EndOfTime
	for side, s := range j.sides {
		if s.showsUnmatched {
			rows, nextClose = rows+int64(j.timers[side].Len()), min(nextClose, plus(j.timers[side].Next(), 1))
		}
	}
	return rows, nextClose
}

func (j *interval) Waits(wait state.Wait) { j.waitPast(&j.timers, wait) }
