package spill_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/aggregate"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

var budgetMB = flag.Int("budget-mb", 16, "the budget of an operator that has spilled, whose state is ten times that")

// BenchmarkGroups gives each group two rows, in no order, with and without the memory to hold them.
func BenchmarkGroups(b *testing.B) {
	const entryBytes = 100
	for _, keyBytes := range []int{16, 1024} {
		for _, limit := range []string{"none", "ample", "tenth"} {
			b.Run(fmt.Sprintf("key=%d/budget=%s", keyBytes, limit), func(b *testing.B) {
				keys := 10 * *budgetMB << 20 / (keyBytes + entryBytes)
				budget := map[string]*state.Budget{
					"ample": state.NewBudget(1<<40, b.TempDir()), "tenth": state.NewBudget(int64(*budgetMB)<<20, b.TempDir()),
				}[limit]
				for b.Loop() {
					if err := group(b, budget, keys, keyBytes); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*2*keys), "ns/row")
			})
		}
	}
}

func group(b *testing.B, budget *state.Budget, keys, keyBytes int) error {
	store, columns := new(state.Store), []jobgraph.Column{{Type: types.Of(types.Bytea)}}
	store.Limit(b.Context(), budget, state.Host{Wake: func() {}, Logger: slog.New(slog.DiscardHandler)})
	defer store.Close()
	spec := &jobgraph.Operator{Columns: columns, Aggregate: &jobgraph.Aggregate{Phase: jobgraph.Complete, Keys: []int{0}}}
	op, err := spill.Govern(operator.Env{
		Spec: spec, Inputs: [][]jobgraph.Column{columns}, State: store, BatchRows: batch.DefaultRows, Emit: func(*batch.Batch) error { return nil },
	}, aggregate.New)
	rows := batch.New(spec.Types())
	for row := 0; row < 2*keys && err == nil; row++ {
		column := rows.Cols[0]
		for random, end := rand.NewPCG(uint64(row%keys), 0), len(column.Data)+keyBytes; len(column.Data) < end; {
			column.Data = binary.LittleEndian.AppendUint64(column.Data, random.Uint64())
		}
		column.EndBytes()
		if rows.Len++; rows.Full(batch.DefaultRows) || row == 2*keys-1 {
			err = op.Process(0, rows)
			rows.Reset()
		}
	}
	if err != nil {
		return err
	}
	return op.Flush()
}
