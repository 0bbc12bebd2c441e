package postgres

import (
	"bytes"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

// shownRowBytes is how much of a row an error repeats.
const shownRowBytes = 1000

// copyLines gathers changes in the text format of COPY. With a key, they are rows of the stage.
type copyLines struct {
	key  []int
	text []byte

	// deletes and nullKeys sum up all changes so far.
	deletes  bool
	nullKeys map[int]bool

	keys  rowcode.Keys
	value []byte
}

func (c *copyLines) add(b *batch.Batch) {
	if len(c.key) > 0 && len(b.Weights) > 0 {
		c.keys.Encode(b, c.key)
	}
	for row := range b.Len {
		weight := b.Weight(row)
		if weight < 0 {
			if updated := row+1 < b.Len && bytes.Equal(c.keys.At(row), c.keys.At(row+1)); !updated {
				c.deletes = true
				c.addLine("f\t", b, row)
			}
		}
		for range weight {
			if len(c.key) > 0 {
				c.addLine("t\t", b, row)
			} else {
				c.addLine("", b, row)
			}
		}
	}
}

func (c *copyLines) addLine(prefix string, b *batch.Batch, row int) {
	c.text = append(c.text, prefix...)
	for _, v := range b.Cols {
		switch {
		case v.IsNull(row):
			c.text = append(c.text, `\N`...)
		case v.Type.Layout() != types.BytesLayout:
			c.text = v.AppendText(c.text, row)
		default:
			c.value = v.AppendText(c.value[:0], row)
			c.text = appendEscaped(c.text, c.value)
		}
		c.text = append(c.text, '\t')
	}
	c.text[len(c.text)-1] = '\n'
	for _, position := range c.key {
		if b.Cols[position].IsNull(row) {
			c.nullKeys[position] = true
		}
	}
}

func appendEscaped(dst, value []byte) []byte {
	const special, letters = "\\\t\n\r", `\tnr`
	for {
		at := bytes.IndexAny(value, special)
		if at < 0 {
			return append(dst, value...)
		}
		dst = append(append(dst, value[:at]...), '\\', letters[strings.IndexByte(special, value[at])])
		value = value[at+1:]
	}
}

// show returns the values of a line, counted from 1, for an error.
func (c *copyLines) show(number int) string {
	for line := range bytes.Lines(c.text) {
		if number--; number > 0 {
			continue
		}
		values := strings.Split(strings.TrimSuffix(string(line), "\n"), "\t")
		if len(c.key) > 0 {
			values = values[1:]
		}
		for i, value := range values {
			if value == `\N` {
				values[i] = "null"
			}
		}
		return format.Printable(strings.Join(values, ", "), shownRowBytes)
	}
	return ""
}
