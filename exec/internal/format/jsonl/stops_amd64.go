package jsonl

import "golang.org/x/sys/cpu"

// markBlocks fills dst with a bit for each byte of data, which is a whole number of blocks and not empty.
func markBlocks(dst, data []byte) {
	if cpu.X86.HasAVX2 {
		markBlocksAVX2(&dst[0], &data[0], len(data)/blockBytes)
	} else {
		markWords(dst, data)
	}
}

//go:noescape
func markBlocksAVX2(dst, data *byte, blocks int)
