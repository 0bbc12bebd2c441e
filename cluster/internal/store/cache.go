package store

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/batch"
)

// The cache keeps the most recently used pieces decoded. Their batches are shared, and never changed.
type cache struct {
	mutex    sync.Mutex
	room     int64
	elements map[*piece]*list.Element
	// recent holds a *decoded for each piece, the latest used in front.
	recent list.List
}

type decoded struct {
	piece   *piece
	batches []*batch.Batch
	// inserts adds up the positive weights of each batch.
	inserts []int64
	bytes   int64
	widened atomic.Pointer[widened]
}

func newCache(bytes int64) *cache { return &cache{room: bytes, elements: map[*piece]*list.Element{}} }

// worthCaching is false for so many bytes that reading them would only flush the cache.
func (s *Store) worthCaching(bytes int64) bool { return bytes <= s.options.CacheBytes/2 }

func (c *cache) get(p *piece) *decoded {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element := c.elements[p]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*decoded)
}

func (c *cache) put(d *decoded) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.evict(d.piece)
	c.elements[d.piece] = c.recent.PushFront(d)
	for c.room -= d.bytes; c.room < 0; {
		c.evict(c.recent.Back().Value.(*decoded).piece)
	}
}

// forget frees the room of a piece that compaction has replaced.
func (c *cache) forget(p *piece) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.evict(p)
}

func (c *cache) evict(p *piece) {
	if element := c.elements[p]; element != nil {
		c.room += c.recent.Remove(element).(*decoded).bytes
		delete(c.elements, p)
	}
}
