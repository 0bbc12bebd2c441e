// Package datagen makes up rows.
//
// A value depends only on the seed, its column's name, its row's number and the time at which the stream starts.
// So a restored reader repeats nothing and skips nothing, however the rows are shared out. The clock decides only
// when a row is handed over. Options are parsed by package connector.
package datagen

import (
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// Endless is the Rows of a stream that does not end.
	Endless = math.MaxInt64
	// DefaultRate is the rows per second of an endless stream: enough to watch, and too few to fill a disk.
	DefaultRate = 100

	// sharedFrom is the least number of rows, in all or in a second, that is worth several subtasks.
	sharedFrom = 100_000
	// A stream that is behind the clock runs at catchUp times its rate, after at most burst's worth at once.
	catchUp = 2
	burst   = 250 * time.Millisecond
	// tick is the shortest wait, so that a fast stream comes in batches.
	tick = 10 * time.Millisecond
	// An unthrottled stream's times lead up to its start, pastStep apart if that fits within pastSpan.
	pastStep = types.MicrosPerSecond / DefaultRate
	pastSpan = 3650 * types.MicrosPerDay

	version = 1
)

// A Config is a table of the datagen connector.
type Config struct {
	// Fields has an entry for each column.
	Fields []Field
	Rows   int64
	// Rate is in rows per second. With 0, rows come as fast as they are read.
	Rate float64
	Seed int64
}

// A Share is every Of-th row from First on. It is stored with the job.
type Share struct {
	Version int `json:"version"`
	// Start is when the stream starts, in microseconds since 1970.
	Start int64 `json:"start"`
	First int64 `json:"first"`
	Of    int64 `json:"of"`
}

// Plan deals the rows out to at most that many shares.
func (c *Config) Plan(start time.Time, shares int) []Share {
	if c.Rows < sharedFrom || c.Rate > 0 && c.Rate < sharedFrom {
		shares = 1
	}
	plan := make([]Share, shares)
	for i := range plan {
		plan[i] = Share{Version: version, Start: start.UnixMicro(), First: int64(i), Of: int64(shares)}
	}
	return plan
}

// A position is a Reader's saved state.
type position struct {
	Version uint8
	// Next is the number of the first row not yet returned.
	Next int64
	// Paid is the time up to which the rows so far have used the allowance for catching up.
	Paid int64
}

// A Request says how to read a share.
type Request struct {
	Share     Share
	Columns   []int
	Position  []byte
	BatchRows int
	// AtOnce ignores the rate, and ends an endless stream after one second's worth.
	AtOnce bool
	Now    func() time.Time
}

// A Reader makes the rows of one share. One goroutine makes every call.
type Reader struct {
	Request
	config *Config
	rows   *batch.Batch
	end    int64
	at     position
}

// Open starts to make rows.
func (c *Config) Open(request Request) (*Reader, error) {
	r := &Reader{Request: request, config: c, rows: &batch.Batch{}, end: c.Rows}
	r.at = position{Version: version, Next: request.Share.First}
	if len(request.Position) > 0 {
		if _, err := binary.Decode(request.Position, binary.LittleEndian, &r.at); err != nil {
			r.at = position{}
		}
	}
	if r.at.Version != version || request.Share.Version != version {
		return nil, sql.Errorf(sql.DataCorrupted, "the saved position of a datagen table is damaged, or comes from a later release")
	}
	if request.AtOnce && c.Rows == Endless {
		r.end = int64(math.Ceil(c.Rate))
	}
	width := 1
	for _, column := range request.Columns {
		r.rows.Cols = append(r.rows.Cols, batch.NewVector(c.Fields[column].Column.Type))
		width += c.Fields[column].width()
	}
	r.BatchRows = min(r.BatchRows, batch.TargetBytes/width+1)
	return r, nil
}

// Read returns rows that stay valid until the next call, or how long to wait for some, or io.EOF.
func (r *Reader) Read() (_ *batch.Batch, wait time.Duration, _ error) {
	if r.at.Next >= r.end {
		return nil, 0, io.EOF
	}
	count := min(int64(r.BatchRows), (r.end-r.at.Next-1)/r.Share.Of+1)
	if r.config.Rate > 0 && !r.AtOnce {
		if count, wait = r.throttle(count); count == 0 {
			return nil, wait, nil
		}
	}
	r.rows.Reset()
	for i := range count {
		r.rows.Positions = append(r.rows.Positions, r.at.Next+i*r.Share.Of)
	}
	for i, column := range r.Columns {
		if err := r.config.Fields[column].fill(r.rows.Cols[i], r.rows.Positions, r.config.Seed, r.timeOf); err != nil {
			return nil, 0, err
		}
	}
	r.rows.Len, r.at.Next = int(count), r.at.Next+count*r.Share.Of
	return r.rows, 0, nil
}

// timeOf returns when a row is due.
func (r *Reader) timeOf(row int64) int64 {
	if c := r.config; c.Rate == 0 {
		return r.Share.Start - int64(float64(c.Rows-1-row)*min(pastStep, pastSpan/float64(c.Rows)))
	}
	return r.Share.Start + int64(float64(row)*types.MicrosPerSecond/r.config.Rate)
}

// throttle returns how many of the next rows may go, or else how long the first must wait.
func (r *Reader) throttle(most int64) (count int64, wait time.Duration) {
	now := r.Now().UnixMicro()
	cost := float64(r.Share.Of) * types.MicrosPerSecond / r.config.Rate / catchUp
	paid := max(r.at.Paid, now-burst.Microseconds())
	for ; count < most; count++ {
		if due := max(r.timeOf(r.at.Next+count*r.Share.Of), paid+int64(float64(count)*cost)); due > now {
			wait = max(time.Duration(due-now)*time.Microsecond, tick)
			break
		}
	}
	if count > 0 {
		r.at.Paid = paid + int64(float64(count)*cost)
	}
	return count, wait
}

// Position returns where to resume so as to get exactly the rows not yet returned.
func (r *Reader) Position() []byte {
	saved, _ := binary.Append(nil, binary.LittleEndian, r.at) // It fails only for a type of no fixed size.
	return saved
}
