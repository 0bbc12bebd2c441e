package task

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// rejects stages rejected rows with the checkpoint, which is what makes each appear exactly once.
type rejects struct {
	failOnError bool
	gauge       *gauge.Gauge
	rows        *batch.Batch
	staged      stager
	// late holds the serials of the rows rejected since the last barrier, which no row straddles.
	late map[int64]bool
}

func newRejects(uploads *uploader, gauge *gauge.Gauge, failOnError bool) *rejects {
	columnTypes := table.Rejected().Types()
	return &rejects{
		failOnError: failOnError, rows: batch.New(columnTypes), staged: uploads.newStager(columnTypes, &uploads.rejected),
		gauge: gauge, late: map[int64]bool{},
	}
}

func (r *rejects) add(rejection operator.Rejection) error {
	if r.failOnError && (rejection.Reason == operator.Parse || rejection.Reason == operator.Expression) {
		return rejection.Failure()
	}
	if r.late[rejection.Serial] {
		return nil
	}
	if rejection.Serial != 0 {
		r.late[rejection.Serial] = true
	}
	shown := gauge.Rejection{
		Source: rejection.Source, Split: rejection.Split, Reason: string(rejection.Reason),
		Detail: explain(rejection), Raw: rejection.Raw, At: time.Now(),
	}
	r.gauge.Reject(shown, rejection.Weight)
	text := func(s string) types.Value { return types.Value{Text: s, Null: s == ""} }
	r.rows.AppendValues(
		text(rejection.Source),
		text(rejection.Split),
		types.Value{Int: rejection.Position, Null: rejection.Position == batch.NoPosition},
		text(string(rejection.Reason)),
		text(shown.Detail),
		text(rejection.Raw),
		types.Value{Int: shown.At.UnixMicro()},
	)
	r.rows.Weights = append(r.rows.Weights, rejection.Weight)
	if r.rows.Full(batch.DefaultRows) {
		return r.stage()
	}
	return nil
}

// explain puts all of an error on one line.
func explain(rejection operator.Rejection) string {
	err := rejection.Err
	if more := strings.TrimSpace(err.Detail + " " + err.Hint); more != "" {
		return err.Message + ". " + more
	}
	return err.Message
}

func (r *rejects) stage() error {
	defer r.rows.Reset()
	return r.staged.add(r.rows)
}

func (r *rejects) flush() error {
	clear(r.late)
	if r.rows.Len > 0 {
		if err := r.stage(); err != nil {
			return err
		}
	}
	return r.staged.flush()
}

// lastSerial is shared by all sources, since the rows of several can meet in one subtask. So can those of several
// processes, which start at random. Only serials between the same two barriers are compared, so they never meet.
var lastSerial = func() *atomic.Int64 {
	var last atomic.Int64
	last.Store(rand.Int64N(1 << 62))
	return &last
}()

// A numbering gives serials to the rows of a source.
type numbering struct{ view batch.Batch }

// number returns b with its serials, if any of its rows can be late.
func (n *numbering) number(b *batch.Batch) *batch.Batch {
	if len(b.Watermarks) == 0 {
		return b
	}
	serials, last := n.view.Serials[:0], lastSerial.Add(int64(b.Len))
	for row := range b.Len {
		serials = append(serials, last-int64(row))
	}
	n.view = *b
	n.view.Serials = serials
	return &n.view
}
