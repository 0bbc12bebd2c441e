package state

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for the pages under a large slice to be huge ones, before they are first touched. State that grows
// would otherwise spend much of its time in page faults. The range is widened to whole pages, which stay within Go's heap.
func adviseHugePages[T any](s []T) {
	const page = 2 << 20
	var item T
	if size := uintptr(cap(s)) * unsafe.Sizeof(item); size >= 2*page {
		start := uintptr(unsafe.Pointer(unsafe.SliceData(s)))
		from, to := start&^(page-1), (start+size+page-1)&^(page-1)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // It is only advice.
	}
}
