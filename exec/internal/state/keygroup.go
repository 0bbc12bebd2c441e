package state

import "github.com/millrace-sql/millrace/planner/jobgraph"

// KeyGroupOf returns the key group of a key's hash. It takes the low bits, and tables probe by the high ones,
// so the keys of one subtask still spread over its slots.
func KeyGroupOf(hash uint64) uint8 { return uint8(hash % jobgraph.KeyGroups) }

// Owner returns the index of the subtask whose range holds a key group.
func Owner(keyGroup uint8, parallelism int) int {
	return int(keyGroup) * parallelism / jobgraph.KeyGroups
}
