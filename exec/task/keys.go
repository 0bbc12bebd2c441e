package task

import (
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// shownValueBytes is how much of each value the text of a key quotes.
const shownValueBytes = 100

// keyText writes the key of a row as a condition, such as page = 'home'.
func keyText(b *batch.Batch, row int, keys []int, columns []jobgraph.Column) string {
	conditions := make([]string, len(keys))
	for i, key := range keys {
		v := b.Cols[key]
		if v.IsNull(row) {
			conditions[i] = columns[key].Name + " IS NULL"
			continue
		}
		value := gauge.Cut(string(v.AppendText(nil, row)), shownValueBytes)
		switch v.Type.Kind {
		case types.Int2, types.Int4, types.Int8, types.Numeric:
		default:
			value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		conditions[i] = columns[key].Name + " = " + value
	}
	return strings.Join(conditions, " AND ")
}
