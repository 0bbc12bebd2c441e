package file

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

const (
	// chunkBytes is read at once. It shares the L2 cache with the batch that is being filled.
	chunkBytes = 128 << 10
	// spareBytes is room for a final newline and the decoder's padding.
	spareBytes = 1 + format.Padding
)

type chunk [chunkBytes + spareBytes]byte

// chunks spares a reader that is reopened for every batch from clearing a buffer each time.
var chunks = sync.Pool{New: func() any { return new(chunk) }}

// A text is a window on a range of a file, as UTF-8 in which every line ends with a newline.
type text struct {
	file io.ReaderAt
	r    *Range
	// loaded is the place in the file of the first byte that is not yet in buffer.
	loaded int64
	// end is the range's, until a compressed file shows its own. growing reports that its last line may be half-written.
	end     int64
	growing bool
	// unterminated reports that the last line was given a newline that the file lacks.
	unterminated bool
	pooled       *chunk
	buffer       []byte
	head         int
	// offset is the place of buffer[head] in the text. Without a recoder it is also its place in the file.
	offset  int64
	recoder *recoder
}

func openText(file io.ReaderAt, r *Range, from int64) (*text, error) {
	t := &text{file: file, r: r, loaded: from, offset: from, end: r.End, growing: r.Growing}
	if r.Encoding != "" || r.BareCR {
		var err error
		if t.recoder, err = newRecoder(r, from); err != nil {
			return nil, err
		}
	}
	t.pooled = chunks.Get().(*chunk)
	t.buffer = t.pooled[:0]
	return t, nil
}

func (t *text) close() {
	if t.pooled != nil {
		chunks.Put(t.pooled)
	}
	t.pooled, t.buffer, t.head = nil, nil, 0
}

// exhausted reports that fill has no more to add.
func (t *text) exhausted() bool { return t.loaded == t.end }

// whole reports that the rest of the text is loaded, and that no more will be written.
func (t *text) whole() bool { return t.exhausted() && !t.growing }

func (t *text) unread() []byte { return t.buffer[t.head:] }

// lines returns the whole lines within the next format.MaxRecordBytes.
func (t *text) lines() []byte {
	unread := t.unread()
	unread = unread[:min(len(unread), format.MaxRecordBytes)]
	return unread[:bytes.LastIndexByte(unread, '\n')+1]
}

func (t *text) advance(n int) { t.head, t.offset = t.head+n, t.offset+int64(n) }

// fileOffset returns the place in the file of a line that starts at an offset in the text.
func (t *text) fileOffset(offset int64) int64 {
	if t.recoder != nil {
		return t.recoder.fileOffset(offset)
	}
	return min(offset, t.end)
}

// fill adds to the unread text. It doubles one that is long, so that scanning it again stays cheap.
func (t *text) fill() error {
	if t.exhausted() {
		return nil
	}
	kept := copy(t.buffer, t.unread())
	t.buffer, t.head = t.buffer[:kept], 0
	size := int(min(int64(max(chunkBytes-kept, kept)), t.end-t.loaded))
	t.buffer = slices.Grow(t.buffer, size+spareBytes)
	fresh, err := t.load(t.buffer[kept : kept+size])
	if err != nil {
		return err
	}
	if size = len(fresh); t.recoder == nil {
		t.buffer = t.buffer[:kept+size]
	} else {
		last := t.loaded+int64(size) == t.end
		recoded, taken := t.recoder.recode(fresh, t.loaded, last && !t.growing)
		if t.buffer = append(slices.Grow(t.buffer, len(recoded)+spareBytes), recoded...); !last {
			size = taken
		}
	}
	if t.loaded += int64(size); t.whole() && len(t.buffer) > 0 && !bytes.HasSuffix(t.buffer, []byte("\n")) {
		t.buffer, t.unterminated = append(t.buffer, '\n'), true
	}
	return nil
}

// load reads the next bytes. It returns fewer than were asked for only at the end of a compressed file.
func (t *text) load(into []byte) ([]byte, error) {
	if t.end != openEnd {
		return into, t.r.readAt(t.file, into, t.loaded)
	}
	n, err := t.file.ReadAt(into, t.loaded)
	if cutShort := errors.Is(err, errCutShort); cutShort || errors.Is(err, io.EOF) {
		t.end, t.growing, err = t.loaded+int64(n), cutShort, nil
	}
	return into[:n], err
}

// skipLine advances past the next newline, however far away it is, and reports whether there is one.
func (t *text) skipLine() (bool, error) {
	for {
		if end := bytes.IndexByte(t.unread(), '\n'); end >= 0 || t.exhausted() {
			t.advance(end + 1)
			return end >= 0 || !t.growing, nil
		}
		t.advance(len(t.unread()))
		if err := t.fill(); err != nil {
			return false, err
		}
	}
}
