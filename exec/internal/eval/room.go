package eval

import "github.com/millrace-sql/millrace/sql"

const (
	// MaxRowBytes bounds the text that is computed for one row, the steps on the way included.
	MaxRowBytes = 256 << 20
	// maxBatchBytes is the room of a program that shares none. It is well short of where 32-bit offsets wrap.
	maxBatchBytes = 1 << 30
	// keptBytes is the largest buffer that is kept although the last batch used little of it.
	keptBytes = 1 << 20
)

// ErrRowTooLarge is the failure of a row for which there is no room.
var ErrRowTooLarge = sql.Errorf(sql.ProgramLimitExceeded, "row is too large").
	WithDetail("A row and the values computed on the way to it hold at most %d MiB.", MaxRowBytes>>20)

// A Room bounds the text that some programs build for one batch. Once it is exceeded, rows that need more fail.
type Room struct{ Used, Limit int }

// Exceeded reports whether more was wanted than the limit.
func (r *Room) Exceeded() bool { return r.Used > r.Limit }

func (r *Room) take(bytes int) bool {
	r.Used += bytes
	return !r.Exceeded()
}

// Share makes p draw on a room that the caller empties for each batch.
func (p *Program) Share(room *Room) { p.shared = room }

// emptied lets a buffer go that grew for earlier rows. Else each of many columns could keep its largest.
func emptied(buffer []byte) []byte {
	if cap(buffer) > max(keptBytes, 4*len(buffer)) {
		return nil
	}
	return buffer[:0]
}
