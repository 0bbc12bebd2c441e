package file

import (
	"bytes"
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
	pooled *chunk
	buffer []byte
	head   int
	// offset is the place of buffer[head] in the text. Without a recoder it is also its place in the file.
	offset  int64
	recoder *recoder
}

func openText(file io.ReaderAt, r *Range, from int64) (*text, error) {
	t := &text{file: file, r: r, loaded: from, offset: from}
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
func (t *text) exhausted() bool { return t.loaded == t.r.End }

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
	return min(offset, t.r.End)
}

// fill adds to the unread text. It doubles one that is long, so that scanning it again stays cheap.
func (t *text) fill() error {
	if t.exhausted() {
		return nil
	}
	kept := copy(t.buffer, t.unread())
	t.buffer, t.head = t.buffer[:kept], 0
	size := int(min(int64(max(chunkBytes-kept, kept)), t.r.End-t.loaded))
	t.buffer = slices.Grow(t.buffer, size+spareBytes)
	fresh := t.buffer[kept : kept+size]
	if err := t.r.readAt(t.file, fresh, t.loaded); err != nil {
		return err
	}
	if t.recoder == nil {
		t.buffer = t.buffer[:kept+size]
	} else {
		var recoded []byte
		recoded, size = t.recoder.recode(fresh, t.loaded)
		t.buffer = append(slices.Grow(t.buffer, len(recoded)+spareBytes), recoded...)
	}
	if t.loaded += int64(size); t.exhausted() && !bytes.HasSuffix(t.buffer, []byte("\n")) {
		t.buffer = append(t.buffer, '\n')
	}
	return nil
}

// skipLine advances past the next newline, however far away it is.
func (t *text) skipLine() error {
	for {
		if end := bytes.IndexByte(t.unread(), '\n'); end >= 0 || t.exhausted() {
			t.advance(end + 1)
			return nil
		}
		t.advance(len(t.unread()))
		if err := t.fill(); err != nil {
			return err
		}
	}
}
