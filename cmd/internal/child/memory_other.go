//go:build !unix

package child

import "os"

func peakMemory(*os.ProcessState) int64 { return 0 }
