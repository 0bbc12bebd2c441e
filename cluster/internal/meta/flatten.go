package meta

import (
	"maps"
	"slices"
)

// flatten returns ops with the same effect, in which no key is set twice, or both set and deleted.
// etcd demands that of a transaction. It also lets them be applied in any order, and more than once.
func flatten(ops []Op) []Op {
	lastPut := map[string]int{}
	for i, op := range ops {
		if op.End == "" {
			lastPut[op.Key] = i
		}
	}
	keys := slices.Sorted(maps.Keys(lastPut))
	deleted := make([]bool, len(keys))
	var flat []Op
	for i, op := range ops {
		if op.End == "" {
			continue
		}
		// The range is cut around each key that a later op sets.
		from := op.Key
		for k, _ := slices.BinarySearch(keys, op.Key); k < len(keys) && keys[k] < op.End; k++ {
			if lastPut[keys[k]] < i {
				deleted[k] = true
			} else {
				flat, from = appendDelete(flat, from, keys[k]), keys[k]+"\x00"
			}
		}
		flat = appendDelete(flat, from, op.End)
	}
	for k, key := range keys {
		if !deleted[k] {
			flat = append(flat, ops[lastPut[key]])
		}
	}
	return flat
}

func appendDelete(ops []Op, from, end string) []Op {
	if from >= end {
		return ops
	}
	return append(ops, Op{Key: from, End: end})
}
