package delivery

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A netter is a table.Reader of net changes, each of weight +1 or -1. A key's old row comes just before its new one.
// It bounds its memory by reading the changes several times, for a share of the keys each time.
type netter struct {
	key          []int
	each         func(context.Context, func(*batch.Batch) error) error
	pass, passes uint64

	left []change
	out  *batch.Batch
}

type change struct {
	row    string
	weight int64
	// key numbers the keys in the order in which they came. It is 0 in a table with no key.
	key int
}

func newNetter(t *catalog.Table, each func(context.Context, func(*batch.Batch) error) error, passes uint64) *netter {
	return &netter{key: t.Key, each: each, passes: passes, out: batch.New(t.Types())}
}

func (n *netter) Next(ctx context.Context) (*batch.Batch, error) {
	for ; len(n.left) == 0; n.pass++ {
		if n.pass == n.passes {
			return nil, io.EOF
		}
		if err := n.gather(ctx); err != nil {
			return nil, err
		}
	}
	n.out.Reset()
	var encoded []byte
	for last := 0; len(n.left) > 0 && (!n.out.Full(batch.DefaultRows) || last != 0 && n.left[0].key == last); {
		c := &n.left[0]
		weight := int64(cmp.Compare(c.weight, 0))
		encoded = append(encoded[:0], c.row...)
		rowcode.Decode(encoded, n.out.Cols)
		n.out.Len, n.out.Weights, last = n.out.Len+1, append(n.out.Weights, weight), c.key
		if c.weight -= weight; c.weight == 0 {
			n.left = n.left[1:]
		}
	}
	return n.out, nil
}

// gather nets the changes of the present pass.
func (n *netter) gather(ctx context.Context) error {
	rows, keys := map[string]int{}, map[string]int{"": 0}
	var row, key []byte
	err := n.each(ctx, func(b *batch.Batch) error {
		keyColumns := b.Select(n.key).Cols
		for i := range b.Len {
			row, key = rowcode.AppendExact(row[:0], b.Cols, i), rowcode.AppendKey(key[:0], keyColumns, i)
			if !n.inPass(row, key) {
				continue
			}
			if at, seen := rows[string(row)]; seen {
				n.left[at].weight += b.Weight(i)
				continue
			}
			if _, seen := keys[string(key)]; !seen {
				keys[string(key)] = len(keys)
			}
			c := change{row: string(row), weight: b.Weight(i), key: keys[string(key)]}
			rows[c.row], n.left = len(n.left), append(n.left, c)
		}
		return nil
	})
	n.left = slices.DeleteFunc(n.left, func(c change) bool { return c.weight == 0 })
	slices.SortStableFunc(n.left, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(cmp.Compare(a.weight, 0), cmp.Compare(b.weight, 0)))
	})
	return err
}

func (n *netter) inPass(row, key []byte) bool {
	if len(n.key) == 0 {
		key = row
	}
	return n.passes == 1 || rowcode.Hash(key)%n.passes == n.pass
}

func (n *netter) Close() error { return nil }
