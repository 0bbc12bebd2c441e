package state

// An arena holds runs of bytes in chunks, so that growing it never copies what it holds.
type arena struct {
	chunks [][]byte
	// size counts the bytes added, and capacity those of the chunks.
	size, capacity int
}

// A place is where a run starts: its chunk, then 32 bits of offset.
type place uint64

// Chunks double from the least to the greatest size, so a small table stays small.
const (
	leastChunk    = 256
	greatestChunk = 4 << 20
)

func (a *arena) bytes(at place, length uint32) []byte { return a.chunks[at>>32][uint32(at):][:length] }

// add stores two runs as one.
func (a *arena) add(first, second []byte) place { return a.addWithRoom(first, second, 0) }

// addWithRoom is add with spare bytes after the run.
func (a *arena) addWithRoom(first, second []byte, spare int) place {
	last, length := len(a.chunks)-1, len(first)+len(second)+spare
	if last < 0 || cap(a.chunks[last])-len(a.chunks[last]) < length {
		a.chunks = append(a.chunks, make([]byte, 0, max(length, min(2*a.size+leastChunk, greatestChunk))))
		last++
		a.capacity += cap(a.chunks[last])
	}
	at := place(last)<<32 | place(len(a.chunks[last]))
	a.chunks[last] = append(append(a.chunks[last], first...), second...)[:int(uint32(at))+length]
	a.size += length
	return at
}

// reset empties the arena and keeps its last chunk.
func (a *arena) reset() {
	if last := len(a.chunks) - 1; last >= 0 {
		*a = arena{chunks: [][]byte{a.chunks[last][:0]}, capacity: cap(a.chunks[last])}
	}
}
