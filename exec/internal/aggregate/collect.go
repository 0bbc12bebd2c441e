package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxCollectedBytes keeps a batch of results within the reach of a vector's offsets.
const maxCollectedBytes = 256 << 20

// A collector is string_agg, array_agg or jsonb_agg. Rows that ORDER BY does not tell apart go by their values.
type collector struct {
	sortedValues
	spec scalar.Aggregate
	// byArrival numbers the rows as they come, in place of ORDER BY.
	byArrival bool
	arrivals  uint64
	prefix    []byte
}

func newCollector(spec scalar.Aggregate, arg types.Type, inOrder bool) *collector {
	return &collector{
		sortedValues: newSortedValues(spec.Args, arg), spec: spec,
		byArrival: inOrder && len(spec.OrderBy) == 0 && !spec.Distinct,
	}
}

func (c *collector) add(in input) {
	for row, weight := range in.weights {
		if weight == 0 {
			continue
		}
		c.prefix = c.prefix[:0]
		if c.byArrival {
			c.arrivals++
			c.prefix = binary.BigEndian.AppendUint64(c.prefix, c.arrivals)
		}
		for _, key := range c.spec.OrderBy {
			c.prefix = rowcode.AppendOrdered(c.prefix, in.cols[key.Column], row, key.Descending, key.NullsFirst)
		}
		if c.encode(in, row, c.prefix); c.byArrival && weight < 0 {
			c.takeEarliest(in.ids[row], -weight)
		} else {
			c.put(in.ids[row], weight)
		}
	}
}

// takeEarliest removes copies of the value last encoded. A sliding frame finds them at the front.
func (c *collector) takeEarliest(id state.ID, copies int64) {
	for item, found := c.bag.Edge(id, false); found && copies > 0; {
		next, more := c.bag.Next(item)
		if bytes.Equal(c.exact(item), c.key[c.exactAt:]) {
			left := c.bag.Count(item) - copies
			if copies = -left; left > 0 {
				c.bag.SetCount(item, left)
			} else {
				c.bag.Remove(id, item)
			}
		}
		item, found = next, more
	}
}

func (c *collector) result(id state.ID, _ []uint64, out *batch.Vector) error {
	items := c.all(id)
	if c.spec.Distinct {
		items = c.distinct(id)
	}
	start, first := len(out.Data), true
	for item, copies := range items {
		if c.spec.Distinct {
			copies = 1
		}
		value := c.load(item)
		for range copies {
			if out.Data, first = c.appendValue(out.Data, value, first), false; len(out.Data)-start > maxCollectedBytes {
				out.Data = out.Data[:start]
				return sql.Errorf(sql.ProgramLimitExceeded, "the result of %s is larger than %d MB", c.spec.Func, maxCollectedBytes>>20)
			}
		}
	}
	if first {
		out.AppendNull()
	} else {
		out.EndBytes()
	}
	return nil
}

func (c *collector) appendValue(dst []byte, value types.Value, first bool) []byte {
	switch arg := c.decoded[0].Type; c.spec.Func {
	case "array_agg":
		return types.AppendElement(dst, arg, value)
	case "jsonb_agg":
		if first {
			dst = append(dst, byte(types.JSONArray))
		}
		c.prefix = types.AppendJSON(c.prefix[:0], arg, value)
		return types.AppendJSONElement(dst, types.JSON(c.prefix))
	default:
		if !first {
			dst = append(dst, c.decoded[1].Bytes(0)...)
		}
		return append(dst, value.Text...)
	}
}
