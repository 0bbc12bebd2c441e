//go:build unix

package child

import (
	"os"
	"runtime"
	"syscall"
)

func peakMemory(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" { // It counts bytes, where the others count KiB.
		return peak
	}
	return peak << 10
}
