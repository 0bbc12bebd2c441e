package state

import "runtime"

// Preload brings into the cache the entries that keys with these hashes are likely to have. A Find waits for
// a slot, an entry and its bytes in turn. Here the reads for many keys overlap.
func (t *Table) Preload(hashes []uint64) {
	const cachedSlots, atOnce = 1 << 13, 64
	if len(t.slots) <= cachedSlots {
		return
	}
	mask, sum := uint64(len(t.slots)-1), uint64(0)
	for len(hashes) > 0 {
		var ids [atOnce]ID
		some, found := hashes[:min(len(hashes), atOnce)], 0
		for _, hash := range some {
			sum += t.slots[hash>>32&mask]
		}
		for _, hash := range some {
			slot := t.slots[hash>>32&mask]
			if ids[found] = ID(slot) - 1; slot>>32 == hash>>32 && slot != 0 {
				found++
			}
		}
		for _, id := range ids[:found] {
			if sum += uint64(t.entries[id].keyLen); t.Stride > 0 {
				sum += t.Words[int(id)*t.Stride]
			}
		}
		for _, id := range ids[:found] {
			e := &t.entries[id]
			if data := t.arena.bytes(e.at, e.keyLen+e.valueLen); len(data) > 0 {
				sum += uint64(data[0] + data[len(data)/2] + data[len(data)-1])
			}
		}
		hashes = hashes[len(some):]
	}
	runtime.KeepAlive(sum)
}
