package systable

import (
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var queryColumns = []catalog.Column{
	column("name", types.Text), column("state", types.Text), column("parallelism", types.Int4),
	column("restarts", types.Int4), column("error", types.Text), column("rows_read", types.Int8),
	column("rows_written", types.Int8), column("rows_rejected", types.Int8), column("watermark", types.Timestamptz),
	column("definition", types.Text),
}

func listQueries(c *cluster.Cluster, rows *batch.Batch) {
	for _, q := range c.Queries() {
		cause, watermark := null, null
		if q.Error != nil {
			// A message may quote a file's name, which need not be valid text.
			cause = text(strings.ToValidUTF8(q.Error.Message, "\uFFFD"))
		}
		if q.Watermark >= types.MinTimestamp && q.Watermark <= types.MaxTimestamp {
			watermark = number(q.Watermark)
		}
		rows.AppendValues(text(q.Name), text(q.State), number(q.Parallelism), number(q.Restarts), cause,
			number(q.RowsRead), number(q.RowsWritten), number(q.RejectedRows), watermark, text(q.Definition))
	}
}

var subtaskColumns = []catalog.Column{
	column("query", types.Text), column("task", types.Text), column("subtask", types.Int4),
	column("task_manager", types.Text), column("slot", types.Int4),
}

func listSubtasks(c *cluster.Cluster, rows *batch.Batch) {
	for _, q := range c.Queries() {
		for _, s := range q.Subtasks() {
			rows.AppendValues(text(q.Name), text(q.Graph.Tasks[s.Task].Name), number(s.Index), text(s.TaskManager), number(s.Slot))
		}
	}
}

var taskManagerColumns = []catalog.Column{
	column("id", types.Text), column("address", types.Text), column("slots", types.Int4),
	column("free_slots", types.Int4), column("slot_memory", types.Int8),
}

func listTaskManagers(c *cluster.Cluster, rows *batch.Batch) {
	for _, tm := range c.TaskManagers() {
		rows.AppendValues(text(tm.ID), text(tm.Address), number(tm.Slots), number(tm.FreeSlots), number(tm.SlotMemory))
	}
}

var checkpointColumns = []catalog.Column{
	column("query", types.Text), column("id", types.Int8), column("completed_at", types.Timestamptz),
	column("duration", types.Interval), column("bytes", types.Int8),
}

func listCheckpoints(c *cluster.Cluster, rows *batch.Batch) {
	for _, q := range c.Queries() {
		for _, done := range q.Checkpoints() {
			duration := types.Value{Span: types.Span{Micros: done.Duration.Microseconds()}}
			rows.AppendValues(text(q.Name), number(done.ID), number(done.CompletedAt.UnixMicro()), duration, number(done.Bytes))
		}
	}
}
