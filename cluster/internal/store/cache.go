package store

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"sync"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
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
}

func newCache(bytes int64) *cache { return &cache{room: bytes, elements: map[*piece]*list.Element{}} }

// decode returns the rows of a piece. Unless keep is set, they push nothing out of the cache.
func (s *Store) decode(ctx context.Context, desc *catalog.Table, p *piece, keep bool) (*decoded, error) {
	if d := s.cache.get(p); d != nil {
		return d, ctx.Err()
	}
	batches, err := segment.Read(ctx, s.objects, p.Part, desc.Types())
	if err != nil {
		return nil, fmt.Errorf("reading table %q: %w", cmp.Or(desc.Name, table.Rejected().Name), err)
	}
	// A vector's headers and padding outweigh the values of a few rows.
	const vectorBytes = 384
	d := &decoded{piece: p, batches: batches, inserts: make([]int64, len(batches))}
	for i, b := range batches {
		d.bytes += int64(b.Size() + vectorBytes*(len(b.Cols)+1))
		if len(b.Weights) == 0 {
			d.inserts[i] = int64(b.Len)
		}
		for _, weight := range b.Weights {
			d.inserts[i] += max(weight, 0)
		}
	}
	if keep {
		s.cache.put(d)
	}
	return d, nil
}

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
