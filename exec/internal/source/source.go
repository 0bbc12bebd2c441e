// Package source feeds a streaming job. It remembers how far each split has been read, gives each row its own
// watermark, and derives the subtask's watermark from those. Connectors and the store do the reading.
package source

import (
	"context"

	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Source is one subtask's share of a table. One goroutine makes every call but Splits.
type Source interface {
	// Restored is called once its state tables are loaded, before the other methods.
	Restored()
	// Step emits about one batch, and reports whether there may be more at hand.
	// It reads no commit of a stored or sink table past granted.
	Step(ctx context.Context, granted table.Seq) (bool, error)
	// Reached reports whether a barrier for that commit may follow what has been emitted.
	Reached(seq table.Seq) bool
	// Tick comes just before a barrier, and may emit rows. It moves the watermarks of quiet splits:
	// up to lead for idle_timeout, and with now for idle_advance. It returns nil if the job needs no watermark here.
	Tick(now, lead int64) (*Standing, error)
	// Watermark is batch.EndOfTime once the source has emitted all that it ever will.
	Watermark() int64
	// Splits says how those that have not ended stand. Any goroutine may call it, and it never waits for the source.
	Splits() []gauge.Split
	Close() error
}

// An Endless is a Source of an external table, which may be one that grows.
type Endless interface {
	// CatchUp calls done, from a later Step, once all that the table holds now has been emitted.
	CatchUp(done func())
	// Committed says that the checkpoint of the last Tick is complete.
	Committed()
}

// A Config says which share to read.
type Config struct {
	operator.Env
	Index, Parallelism int
	// Wake may be called from any goroutine, to say that Step has something at hand again.
	Wake func()
	// OnRead, if set, is told of each batch of an external table, and of its split's watermark after it.
	OnRead func(rows int, watermark int64)

	Tables table.Log
	// Seq is the last commit that has been read, or, if Fresh is set, the one whose snapshot is read first.
	Seq   table.Seq
	Fresh bool
}

// New returns the source for a jobgraph.Source or jobgraph.Values.
func New(config Config) Source {
	switch spec := config.Spec.Source; {
	case spec != nil && spec.Table.Kind == catalog.External && spec.Mirror == 0:
		return newSplits(config)
	case config.Index > 0:
		// A table is one split, because its changes have one order.
		return &values{done: true}
	case spec != nil:
		config.Tables = bridgedLog{config.Tables, spec.Bridge, table.Seq(spec.ReflectsUpTo)}
		return newChanges(config)
	default:
		return &values{env: config.Env, emitted: config.NewTable(0)}
	}
}
