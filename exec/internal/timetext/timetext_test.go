package timetext_test

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/timetext"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestPrintsAsTheTypeDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var p timetext.Printer
	for _, start := range []int64{0, types.MinTimestamp, types.MaxTimestamp, -types.MicrosPerDay, 1_767_225_600_000_000} {
		for range 5000 {
			unit := []int64{1, 10, 1000, 100_000, types.MicrosPerSecond, types.MicrosPerDay}[rng.IntN(6)]
			micros := min(max(start+unit*(rng.Int64N(241)-120), types.MinTimestamp), types.MaxTimestamp)
			want := types.AppendText([]byte("0"), types.Of(types.Timestamp), types.Value{Int: micros})
			if got := p.Append([]byte("0"), micros); string(got) != string(want) {
				t.Fatalf("%d is %s, want %s", micros, got, want)
			}
		}
	}
}
