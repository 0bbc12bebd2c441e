package systable

import (
	"context"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var replicationSlotColumns = []catalog.Column{
	column("query", types.Text), column("slot_name", types.Text), column("tables", types.Text), column("state", types.Text),
	column("confirmed_lsn", types.Text), column("retained_wal_bytes", types.Int8), column("error", types.Text),
}

func (s Scanner) openReplicationSlots(ctx context.Context, request table.Scan) (table.Reader, error) {
	slots, err := s.Cluster.ReplicationSlots(ctx)
	if err != nil {
		return nil, err
	}
	rows := batch.New(request.Table.Types())
	for _, slot := range slots {
		confirmed, retained, cause := null, null, null
		if slot.Err != nil {
			cause = text(strings.ToValidUTF8(slot.Err.Error(), "\uFFFD"))
		} else {
			confirmed, retained = text(slot.Confirmed.String()), number(slot.RetainedBytes)
		}
		rows.AppendValues(text(slot.Query), text(slot.Name), text(strings.Join(slot.Tables, ", ")), text(slot.Phase), confirmed, retained, cause)
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}
