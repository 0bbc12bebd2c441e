//go:build !amd64

package jsonl

func markBlocks(dst, data []byte) { markWords(dst, data) }
