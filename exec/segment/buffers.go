package segment

import (
	"bytes"
	"sync"
)

// largeBytes is the least buffer that is worth keeping. A new one costs more in zeroing and page faults than filling it does.
const largeBytes = 1 << 20

var largeBuffers sync.Pool

// Recycle lets a later segment overwrite one that Finish returned.
func Recycle(data []byte) {
	if cap(data) >= largeBytes {
		largeBuffers.Put(bytes.NewBuffer(data[:0]))
	}
}

func newBuffer(room int) *bytes.Buffer {
	if room >= largeBytes {
		if used, found := largeBuffers.Get().(*bytes.Buffer); found && used.Cap() >= room/2 {
			return used
		}
	}
	return bytes.NewBuffer(make([]byte, 0, room))
}
