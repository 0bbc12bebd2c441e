package file

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// A recoder turns a file's bytes into UTF-8 with newlines. It works a line at a time and notes where each began,
// so that positions stay offsets in the file and reading can resume at any of them.
type recoder struct {
	r       *Range
	decoder transform.Transformer
	recoded []byte
	// made is the offset in the text of the next byte to come out.
	made   int64
	starts []lineStart
}

type lineStart struct{ inText, inFile int64 }

func newRecoder(r *Range, from int64) (*recoder, error) {
	charset := encoding.Nop
	if r.Encoding != "" {
		var err error
		if charset, err = htmlindex.Get(r.Encoding); err != nil {
			return nil, fmt.Errorf("encoding %q: %w", r.Encoding, err)
		}
	}
	return &recoder{r: r, decoder: charset.NewDecoder(), made: from, starts: []lineStart{{from, from}}}, nil
}

// recode converts raw, which lies at offset in the file. Unless raw is final, it leaves a last character that is not yet whole.
func (c *recoder) recode(raw []byte, offset int64, final bool) (recoded []byte, taken int) {
	// No byte decodes to more than the three of U+FFFD.
	c.recoded = slices.Grow(c.recoded[:0], 3*len(raw))[:3*len(raw)]
	made := 0
	for whole := true; whole && taken < len(raw); {
		size := c.r.lineLength(raw[taken:])
		if whole = size > 0 || final; size == 0 {
			size = len(raw) - taken
		}
		// With room to spare, the only error is a character that is not yet whole.
		out, in, _ := c.decoder.Transform(c.recoded[made:], raw[taken:taken+size], whole)
		if made, taken = made+out, taken+in; whole {
			if c.r.BareCR && made > 0 && c.recoded[made-1] == '\r' {
				c.recoded[made-1] = '\n'
			}
			c.starts = append(c.starts, lineStart{c.made + int64(made), offset + int64(taken)})
			c.decoder.Reset()
		}
	}
	if c.made += int64(made); final {
		c.starts = append(c.starts, lineStart{c.made, offset + int64(taken)})
	}
	return c.recoded[:made], taken
}

// startAt returns the index of the last line that starts at or before an offset in the text.
func (c *recoder) startAt(offset int64) int {
	after, _ := slices.BinarySearchFunc(c.starts, offset+1, func(s lineStart, offset int64) int { return cmp.Compare(s.inText, offset) })
	return after - 1
}

func (c *recoder) fileOffset(offset int64) int64 { return c.starts[c.startAt(offset)].inFile }

// forget drops the lines before an offset in the text.
func (c *recoder) forget(offset int64) { c.starts = c.starts[c.startAt(offset):] }

// lineLength returns the length of the first line in raw bytes of the file, or 0 if it does not end there.
func (r *Range) lineLength(raw []byte) int {
	width, low := 1, 0
	switch r.Encoding {
	case "utf-16le":
		width = 2
	case "utf-16be":
		width, low = 2, 1
	default:
		if !r.BareCR {
			return bytes.IndexByte(raw, '\n') + 1
		}
	}
	for at := 0; at+width <= len(raw); at += width {
		if c := raw[at+low]; (c == '\n' || c == '\r' && r.BareCR) && (width == 1 || raw[at+1-low] == 0) {
			return at + width
		}
	}
	return 0
}
