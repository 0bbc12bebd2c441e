package task

import (
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// rejects stages rejected rows with the checkpoint, which is what makes each appear exactly once.
type rejects struct {
	failOnError bool
	rows        *batch.Batch
	staged      stager
}

func newRejects(uploads *uploader, failOnError bool) *rejects {
	columnTypes := table.Rejected().Types()
	return &rejects{failOnError: failOnError, rows: batch.New(columnTypes), staged: uploads.newStager(columnTypes, &uploads.rejected)}
}

func (r *rejects) add(rejection operator.Rejection) error {
	if r.failOnError && (rejection.Reason == operator.Parse || rejection.Reason == operator.Expression) {
		return rejection.Failure()
	}
	text := func(s string) types.Value { return types.Value{Text: s, Null: s == ""} }
	r.rows.AppendValues(
		text(rejection.Source),
		text(rejection.Split),
		types.Value{Int: rejection.Position, Null: rejection.Position == batch.NoPosition},
		text(string(rejection.Reason)),
		text(explain(rejection)),
		text(rejection.Raw),
		types.Value{Int: time.Now().UnixMicro()},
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
	if r.rows.Len > 0 {
		if err := r.stage(); err != nil {
			return err
		}
	}
	return r.staged.flush()
}
