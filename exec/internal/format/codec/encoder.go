package codec

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// An Encoder writes rows as records, which the same options read back equal. One goroutine makes every call.
type Encoder interface {
	// AppendRow appends one record, with no line end.
	AppendRow(dst []byte, b *batch.Batch, row int) ([]byte, error)
}

// NewEncoder returns an encoder of the given columns of batches that have all the columns of table.
func (o Options) NewEncoder(f Format, table *catalog.Table, columns []int) (Encoder, error) {
	switch {
	case o.Encoding != "":
		return nil, sql.Unsupported("writing in the encoding " + o.Encoding).WithHint("Remove the option encoding to write UTF-8.")
	case f == CSV:
		return csv.NewEncoder(table, columns, o.CSV, o.Spelling), nil
	default:
		return jsonl.NewEncoder(table, columns, o.Spelling), nil
	}
}
