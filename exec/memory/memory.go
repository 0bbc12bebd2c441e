// Package memory sets how much state subtasks may hold in memory, and where the rest goes.
// Charging and spilling are left to package task, which is given a Budget. Ad-hoc statements draw on a Pool.
package memory

import (
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/millrace-sql/millrace/exec/internal/state"
)

// A Budget is the memory that some subtasks share: those of one slot, or those of all slots that come on demand.
// It is safe for concurrent use, and holds nothing once its subtasks have ended. A nil Budget is no limit.
type Budget state.Budget

// Open returns a budget whose state spills to dir. The folder is the process's own: Open deletes what an earlier
// one left there, and it is made only when something spills.
func Open(bytes int64, dir string) (*Budget, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, fmt.Errorf("emptying the spill folder: %w", err)
	}
	return (*Budget)(state.NewBudget(bytes, dir)), nil
}

// Share returns the budget of one of n slots. It is counted apart from b, and spills to the same folder.
func (b *Budget) Share(n int) *Budget { return (*Budget)((*state.Budget)(b).Share(n)) }

// SoftLimit returns the value for debug.SetMemoryLimit in a process whose slots share the given bytes.
// It leaves the collector as much room as the state has, and the rest of the process a constant.
func SoftLimit(bytes int64) int64 { return 2*bytes + 96<<20 }

// OfMachine returns a budget in whole MiB that suits the process's cgroup or, with none, its machine.
// It is 0 on a system that tells the size of neither.
func OfMachine() int64 {
	// Twice this leaves a fifth for the rest of the process and of the system.
	const share = 0.4
	bytes, _ := memlimit.ApplyRatio(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem), share)()
	return int64(bytes) >> 20 << 20
}
