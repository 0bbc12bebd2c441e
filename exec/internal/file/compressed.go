package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/sql"
)

// A Compression is a value of the option compression.
type Compression string

// The ways in which a whole text file may be compressed.
const (
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

const (
	// recentBytes is how far back an unpacker can go without starting again. A recoder may leave a few bytes unread.
	recentBytes = 16
	// maxWindowBytes is as much as the zstd program allows a file to ask for.
	maxWindowBytes = 128 << 20
)

func compressionOf(first []byte) Compression {
	switch {
	case bytes.HasPrefix(first, []byte("\x1f\x8b")):
		return Gzip
	// A zstd file may start with a frame that is to be skipped.
	case bytes.HasPrefix(first, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(first, []byte("\x50\x2a\x4d\x18")):
		return Zstd
	default:
		return ""
	}
}

// errCutShort ends the text of a compressed file that lacks its end.
var errCutShort = errors.New("the file is cut short")

// An unpacker reads the text in a compressed file. It is quick only when it reads forwards.
type unpacker struct {
	r      *Range
	file   *faultNoter
	stream io.Reader
	// at is the offset of the stream's next byte, and recent holds the bytes just before it.
	at     int64
	recent []byte
}

// content returns a reader of the text of a file, to whose offsets all positions refer.
func (r *Range) content(file io.ReaderAt) io.ReaderAt {
	if r.Compression == "" {
		return file
	}
	return &unpacker{r: r, file: &faultNoter{ReaderAt: file}}
}

func (u *unpacker) restart() (err error) {
	packed := bufio.NewReaderSize(io.NewSectionReader(u.file, 0, u.r.FileSize), 32<<10)
	if u.at, u.recent = 0, u.recent[:0]; u.r.Compression == Gzip {
		u.stream, err = gzip.NewReader(packed)
	} else {
		// Without concurrency the decoder starts no goroutine, and needs no closing.
		u.stream, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	}
	if err != nil {
		u.stream = nil
	}
	return err
}

func (u *unpacker) ReadAt(into []byte, offset int64) (n int, err error) {
	if u.stream == nil || offset < u.at-int64(len(u.recent)) {
		err = u.restart()
	}
	if offset < u.at {
		n = copy(into, u.recent[len(u.recent)-int(u.at-offset):])
	} else if offset > u.at && err == nil {
		var skipped int64
		skipped, err = io.CopyN(io.Discard, u.stream, offset-u.at)
		u.at, u.recent = u.at+skipped, u.recent[:0]
	}
	kept := n
	for n < len(into) && err == nil {
		var more int
		more, err = u.stream.Read(into[n:])
		n += more
	}
	u.at += int64(n - kept)
	u.recent = append(u.recent, into[max(kept, n-recentBytes):n]...)
	u.recent = u.recent[max(len(u.recent)-recentBytes, 0):]
	return n, u.explain(err)
}

func (u *unpacker) explain(err error) error {
	switch cutShort := errors.Is(err, io.ErrUnexpectedEOF); {
	case u.file.fault != nil:
		return u.file.fault
	case err == nil || errors.Is(err, io.EOF):
		return err
	case cutShort && u.r.Growing:
		return errCutShort
	case cutShort:
		return sql.Errorf(sql.DataCorrupted, `the %s file "%s" is cut short`, u.r.Compression, u.r.Name).
			WithHint("Copy it again. If it is still being written, set follow = true.")
	default:
		return sql.Errorf(sql.DataCorrupted, `the %s file "%s" is damaged: %v`, u.r.Compression, u.r.Name, err)
	}
}

// A faultNoter tells a failure to read, which may pass, from what a library makes of it.
type faultNoter struct {
	io.ReaderAt
	fault error
}

func (f *faultNoter) ReadAt(into []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.fault = err
	}
	return n, err
}
