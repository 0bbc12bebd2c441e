package aggregate

import (
	"container/heap"

	"github.com/millrace-sql/millrace/exec/internal/state"
)

// A windowIndex finds the groups that a watermark closes. It is rebuilt from the groups' keys after a restore.
type windowIndex struct {
	groups map[int64][]state.ID
	closes timeHeap
}

func (w *windowIndex) add(closesAt int64, id state.ID) {
	if w.groups == nil {
		w.groups = map[int64][]state.ID{}
	}
	ids, known := w.groups[closesAt]
	if !known {
		heap.Push(&w.closes, closesAt)
	}
	w.groups[closesAt] = append(ids, id)
}

func (w *windowIndex) due(watermark int64) bool { return len(w.closes) > 0 && w.closes[0] <= watermark }

// pop removes the window that closes first, and returns its groups.
func (w *windowIndex) pop() []state.ID {
	closesAt := w.closes[0]
	heap.Pop(&w.closes)
	ids := w.groups[closesAt]
	delete(w.groups, closesAt)
	return ids
}

type timeHeap []int64

func (h timeHeap) Len() int           { return len(h) }
func (h timeHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h timeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timeHeap) Push(x any)        { *h = append(*h, x.(int64)) }
func (h *timeHeap) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }
