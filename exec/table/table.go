// Package table declares what execution needs from storage. Packages cluster and server implement it.
package table

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Seq numbers a commit. One sequence runs across all tables, so a number names one state of the whole store.
type Seq uint64

// A Reader returns batches in order. One goroutine makes every call.
type Reader interface {
	// Next returns a batch that is not empty and stays valid until the next call, or io.EOF.
	Next(ctx context.Context) (*batch.Batch, error)
	Close() error
}

// A Scan asks for the present rows of a table.
type Scan struct {
	Table *catalog.Table
	// Columns are the positions to return. With none, batches still count the rows.
	Columns []int
	// Key, if set, holds a value for each column of Table.Key. It is a hint: the caller also filters.
	Key []types.Value
	// Ranges are hints too: a row may be left out unless it is in all of them.
	Ranges []Range
}

// A Range is the values from Min to Max, both included, of a column of types.IntLayout. NULL is in no range.
type Range struct {
	Column   int
	Min, Max int64
}

// A Scanner serves ad-hoc statements. Its batches have no weights: a row that occurs twice comes twice.
type Scanner interface {
	Scan(ctx context.Context, scan Scan) (Reader, error)
}

// Progress is how far the query that writes a sink table had come at some commit.
type Progress struct {
	// Watermark is batch.NoWatermark for a stored table, and batch.EndOfTime once the query has finished.
	Watermark int64
}

// A Log serves streaming queries. It is safe for concurrent use. Each row's position is the commit that wrote it,
// or a later one for a row of a snapshot.
type Log interface {
	// Snapshot returns the rows as of commit at, with no weights and no watermarks.
	Snapshot(ctx context.Context, table catalog.TableID, columns []int, at Seq) (Reader, Progress, error)
	// Changes returns the changes of the commits in (after, upTo] in the order written, with their weights
	// and watermarks, and the progress as of upTo.
	Changes(ctx context.Context, table catalog.TableID, columns []int, after, upTo Seq) (Reader, Progress, error)
}

// Objects is a store of immutable, named byte strings. It is safe for concurrent use.
type Objects interface {
	// Put stores data whole or not at all, and it is durable on return. Names are slash-separated and never reused.
	// Once it has succeeded, the caller may change data.
	Put(ctx context.Context, name string, data []byte) error
	// Get returns bytes that the caller owns.
	Get(ctx context.Context, name string) ([]byte, error)
}

// A Stretch is some bytes of an object. Its Offset is a multiple of 8.
type Stretch struct{ Offset, Length int64 }

// End is the offset just past the stretch.
func (s Stretch) End() int64 { return s.Offset + s.Length }

// Stretches is a store of objects in which a part of one is cheaper to read than the whole. It is safe for concurrent use.
type Stretches interface {
	// GetStretches returns the bytes of each stretch, aligned to 8. They are the caller's.
	GetStretches(ctx context.Context, name string, stretches []Stretch) ([][]byte, error)
}

// InlineBytes is the largest part that rides inside a commit. A larger one is worth an object and its sync.
const InlineBytes = 16 << 10

// A Part is one encoded piece of rows or of operator state: an object's name, or the bytes themselves.
type Part struct {
	Object string `json:"object,omitempty"`
	Inline []byte `json:"inline,omitempty"`
	Bytes  int64  `json:"bytes"`
	// Inserts and Retractions add up the positive and the negative weights of a part that holds rows.
	Inserts     int64 `json:"inserts,omitempty"`
	Retractions int64 `json:"retractions,omitempty"`
	// Bounds, if set, holds the least and greatest values of some columns, as package segment encodes them.
	Bounds []byte `json:"bounds,omitempty"`
}

// PartOf makes a part of data: inline if it is small, or else the object of the given name, which is yet to be Put.
func PartOf(name string, data []byte) Part {
	if len(data) <= InlineBytes {
		return Part{Inline: data, Bytes: int64(len(data))}
	}
	return Part{Object: name, Bytes: int64(len(data))}
}

// Save is PartOf, and stores the object.
func Save(ctx context.Context, objects Objects, name string, data []byte) (Part, error) {
	part := PartOf(name, data)
	if part.Object == "" {
		return part, nil
	}
	return part, objects.Put(ctx, name, data)
}

// Load returns the part's bytes, which the caller must not change.
func (p Part) Load(ctx context.Context, objects Objects) ([]byte, error) {
	if p.Object == "" {
		return p.Inline, nil
	}
	return objects.Get(ctx, p.Object)
}
