package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
)

// A position is a Reader's saved state.
type position struct {
	Version uint8
	// Next is the place in the file of the first record not yet returned.
	Next int64
	// Lines is the number of lines before the place Counted. Only a bad record moves them on.
	Counted, Lines int64
}

// A Reader reads one range. One goroutine makes every call.
type Reader struct {
	r         *Range
	file      *os.File
	text      *text
	out       *format.Builder
	decoder   format.Decoder
	batchRows int
	at        position
}

// Open reads the given columns of a range, from its start or from what Position returned.
func (c *Config) Open(r *Range, read []int, saved []byte, batchRows int) (*Reader, error) {
	at := position{Version: rangeVersion, Next: r.Start}
	if len(saved) > 0 {
		if _, err := binary.Decode(saved, binary.LittleEndian, &at); err != nil {
			at = position{}
		}
	}
	if r.Version != rangeVersion || at.Version != rangeVersion || at.Next < r.Start || at.Next > r.End {
		return nil, sql.Errorf(sql.DataCorrupted, `the saved position in file "%s" is damaged, or comes from a later release`, r.Path)
	}
	reader := &Reader{r: r, out: format.NewBuilder(c.Table, read, c.Spelling), batchRows: batchRows, at: at}
	if r.CSV != nil {
		reader.decoder = csv.NewDecoder(c.Table, reader.out, c.CSV, *r.CSV)
	} else {
		reader.decoder = jsonl.NewDecoder(c.Table, reader.out)
	}
	if at.Next == r.End {
		return reader, nil // A file that was read to its end may be gone.
	}
	if err := reader.open(); err != nil {
		_ = reader.Close() // Nothing was written, and err says more.
		return nil, err
	}
	return reader, nil
}

func (r *Reader) open() (err error) {
	if r.file, err = os.Open(r.r.Path); errors.Is(err, fs.ErrNotExist) {
		return r.r.changed(sql.UndefinedFile, "has vanished")
	} else if err != nil {
		return unreadable(r.r.Path, err)
	}
	if err := r.r.readAt(r.file, make([]byte, 1), r.r.FileSize-1); err != nil {
		return err
	}
	first, err := r.r.first(r.file)
	if err != nil {
		return err
	}
	if xxh3.Hash(first) != r.r.Fingerprint {
		return r.r.changed(sql.DataCorrupted, "has been replaced")
	}
	r.text, err = openText(r.file, r.r, r.at.Next)
	return err
}

// Read returns at least one row or bad record, or io.EOF. Both stay valid until the next call.
func (r *Reader) Read() (*batch.Batch, []format.BadRecord, error) {
	if r.at.Next == r.r.End {
		return nil, nil, io.EOF
	}
	r.out.Reset(r.batchRows)
	t, rows := r.text, r.out.Batch
	for start := t.offset; r.out.HasRoom() && (!t.exhausted() || len(t.unread()) > 0); {
		if t.offset-start >= batch.TargetBytes && rows.Len+len(r.out.Bad) > 0 {
			break
		}
		if err := r.decode(); err != nil {
			return nil, nil, err
		}
	}
	if t.recoder != nil {
		for i, offset := range rows.Positions {
			rows.Positions[i] = t.fileOffset(offset)
		}
	}
	if err := r.locate(r.out.Bad); err != nil {
		return nil, nil, err
	}
	if r.at.Next = t.fileOffset(t.offset); t.recoder != nil {
		t.recoder.forget(t.offset)
	}
	if rows.Len+len(r.out.Bad) == 0 {
		return nil, nil, io.EOF
	}
	return rows, r.out.Bad, nil
}

// decode takes some records, or loads more text, or gives up a line that starts a record with no end.
func (r *Reader) decode() error {
	t := r.text
	lines := t.lines()
	if len(lines) > 0 {
		if taken := r.decoder.Decode(lines, t.offset); taken > 0 {
			t.advance(taken)
			return nil
		}
	}
	if !t.exhausted() && len(t.unread()) < format.MaxRecordBytes {
		return t.fill()
	}
	line, _, _ := strings.Cut(format.View(t.unread()), "\n")
	fault := csv.UnclosedQuote()
	if len(lines) == 0 {
		fault = format.TooLong()
	}
	r.out.Begin(t.unread(), t.offset)
	r.out.Reject(0, len(line), fault)
	r.out.Flush()
	return t.skipLine()
}

// locate gives bad records their places in the file and their line numbers.
func (r *Reader) locate(bad []format.BadRecord) error {
	if len(bad) == 0 {
		return nil
	}
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	for i := range bad {
		b := &bad[i]
		b.Position = r.text.fileOffset(b.Position)
		for r.at.Counted < b.Position {
			raw := buffer[:min(chunkBytes, b.Position-r.at.Counted)]
			if err := r.r.readAt(r.file, raw, r.at.Counted); err != nil {
				return err
			}
			r.at.Counted += int64(len(raw))
			for size := r.r.lineLength(raw); size > 0; size = r.r.lineLength(raw) {
				r.at.Lines, raw = r.at.Lines+1, raw[size:]
			}
		}
		b.Err.Detail = strings.TrimSpace(fmt.Sprintf(`Line %d of "%s". %s`, r.at.Lines+1, r.r.Name, b.Err.Detail))
	}
	return nil
}

// Position returns where to resume so as to get exactly the records not yet returned.
func (r *Reader) Position() []byte {
	saved, _ := binary.Append(nil, binary.LittleEndian, r.at) // It fails only for a type of no fixed size.
	return saved
}

// Close frees the file. The last batch stays valid.
func (r *Reader) Close() error {
	if r.text != nil {
		r.text.close()
	}
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
