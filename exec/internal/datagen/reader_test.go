package datagen

import (
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var start = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)

// A stream is read by a simulated clock, and reopened for every batch.
type stream struct {
	Config
	now      time.Time
	position []byte
	times    []int64
}

func newStream(rate float64, maxPast time.Duration) *stream {
	field := Field{Column: catalog.Column{Name: "ts", Type: types.Of(types.Timestamp)}, MaxPast: maxPast.Microseconds()}
	return &stream{Config: Config{Fields: []Field{field}, Rows: Endless, Rate: rate}, now: start}
}

// run returns how many rows come in that time.
func (s *stream) run(t *testing.T, length time.Duration) int {
	before := len(s.times)
	for end := s.now.Add(length); s.now.Before(end); {
		reader, err := s.Open(Request{Share: s.Plan(start, 1)[0], Columns: []int{0}, Position: s.position, BatchRows: 64, Now: func() time.Time { return s.now }})
		if err != nil {
			t.Fatal(err)
		}
		rows, wait, err := reader.Read()
		if err != nil {
			t.Fatal(err)
		}
		if rows != nil {
			s.times = append(s.times, rows.Cols[0].Ints...)
		}
		s.position, s.now = reader.Position(), s.now.Add(wait)
	}
	return len(s.times) - before
}

func TestKeepsToItsRateAndFollowsTheClock(t *testing.T) {
	for rate, want := range map[float64]int{0.5: 5, 100: 1000, 1000: 9991} {
		s := newStream(rate, 0)
		if got := s.run(t, 10*time.Second); got != want {
			t.Errorf("rate %v: got %d rows, want %d", rate, got, want)
		}
		for row, got := range s.times {
			if want := start.UnixMicro() + int64(float64(row)*1e6/rate); got != want {
				t.Fatalf("rate %v: row %d has time %d, want %d", rate, row, got, want)
			}
		}
	}
}

func TestCatchesUpWithoutFlooding(t *testing.T) {
	s := newStream(100, 0)
	s.run(t, time.Second)
	s.now = s.now.Add(20 * time.Second)
	if got := s.run(t, time.Second); got < 200 || got > 250 {
		t.Errorf("got %d rows in the first second after a stop", got)
	}
	if s.run(t, 28*time.Second); len(s.times) != 5000 {
		t.Errorf("got %d rows in 50 seconds", len(s.times))
	}
}

func TestMaxPast(t *testing.T) {
	s := newStream(100, time.Second)
	s.run(t, 10*time.Second)
	least, most := time.Hour, -time.Hour
	for row, micros := range s.times {
		behind := start.Add(time.Duration(row) * 10 * time.Millisecond).Sub(time.UnixMicro(micros))
		least, most = min(least, behind), max(most, behind)
	}
	if least < 0 || least > 50*time.Millisecond || most > time.Second || most < 950*time.Millisecond {
		t.Errorf("times are from %v to %v behind", least, most)
	}
}
