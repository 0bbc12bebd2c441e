package join

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// BenchmarkAppendOnly stores and matches wide rows, sixteen on the left for each on the right, as bids are to auctions.
func BenchmarkAppendOnly(b *testing.B) {
	const batches, ratio = 512, 16
	columns := []jobgraph.Column{{Type: bigint}, {Type: bigint}, {Type: bigint}, {Type: types.Of(types.Text)}}
	side := jobgraph.JoinSide{Keys: []int{0}, Emitted: len(columns)}
	rows, text := newBatch(columns), types.Value{Text: strings.Repeat("x", 120)}
	for range batch.DefaultRows {
		rows.AppendValues(types.Value{}, types.Value{}, types.Value{}, text)
	}
	for b.Loop() {
		op, err := New(operator.Env{
			Spec: &jobgraph.Operator{AppendOnly: true, Columns: append(columns, columns...), Join: &jobgraph.Join{
				Kind: logical.InnerJoin, Sides: [2]jobgraph.JoinSide{side, side}, NullsMatch: []bool{false},
			}},
			Inputs: [][]jobgraph.Column{columns, columns}, State: &state.Store{}, BatchRows: batch.DefaultRows,
			Emit: func(*batch.Batch) error { return nil },
		})
		for i := 0; i < batches && err == nil; i++ {
			for row := range rows.Len {
				rows.Cols[0].Ints[row] = int64(i/ratio*rows.Len + row)
			}
			if err = op.Process(left, rows); err == nil && i%ratio == 0 {
				err = op.Process(right, rows)
			}
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*batches*rows.Len)/b.Elapsed().Seconds(), "rows/s")
}
