package file

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
)

// A lineReader reads the records of a range of text.
type lineReader struct {
	r    *Range
	at   *position
	text *text
	// counted is the text again, for counting the lines before a bad record.
	counted   io.ReaderAt
	out       *format.Builder
	decoder   format.Decoder
	batchRows int
	// events is the decoder of a file of changes, or nil.
	events *eventReader
	// waiting reports that what is left of a growing text is not yet a whole record.
	waiting bool
}

func (c *Config) openLines(f io.ReaderAt, r *Range, at *position, read []int, batchRows int) (*lineReader, error) {
	t, err := openText(r.content(f), r, at.Next)
	if err != nil {
		return nil, err
	}
	reader := &lineReader{r: r, at: at, text: t, counted: r.content(f), batchRows: batchRows}
	if r.Format == Debezium {
		if reader.events, err = c.newEventReader(read); err != nil {
			t.close()
			return nil, err
		}
		reader.out, reader.decoder = reader.events.lines, reader.events
		return reader, nil
	}
	table, read := r.stored(c.Table, read)
	if reader.out = format.NewBuilder(table, read, c.Spelling); r.CSV != nil {
		reader.decoder = csv.NewDecoder(table, reader.out, c.CSV, *r.CSV)
	} else {
		reader.decoder = jsonl.NewDecoder(table, reader.out)
	}
	return reader, nil
}

func (r *lineReader) close() { r.text.close() }

func (r *lineReader) read() (*batch.Batch, []format.BadRecord, error) {
	for {
		if rows, bad, err := r.readLines(); err != nil || rows.Len+len(bad) > 0 {
			return rows, bad, err
		}
	}
}

// readLines returns nothing if its lines were events that change no row.
func (r *lineReader) readLines() (_ *batch.Batch, _ []format.BadRecord, err error) {
	r.out.Reset(r.batchRows)
	t, rows := r.text, r.out.Batch
	start, next := t.offset, t.offset
	for r.out.HasRoom() && !r.waiting && (!t.exhausted() || len(t.unread()) > 0) {
		if t.offset-start >= batch.TargetBytes && rows.Len+len(r.out.Bad) > 0 {
			break
		}
		if err := r.decode(); err != nil {
			return nil, nil, err
		}
		if !r.waiting {
			next = t.offset
		}
	}
	bad, lines := r.out.Bad, rows.Len+len(r.out.Bad)
	if r.events != nil {
		if rows, bad, err = r.events.changes(); err != nil {
			return nil, nil, err
		}
	}
	if t.recoder != nil {
		for i, offset := range rows.Positions {
			rows.Positions[i] = t.fileOffset(offset)
		}
	}
	if err := r.locate(bad); err != nil {
		return nil, nil, err
	}
	if next > start {
		r.at.Next, r.at.MidLine = t.fileOffset(next), t.unterminated && len(t.unread()) == 0
	}
	if t.recoder != nil {
		t.recoder.forget(next)
	}
	if lines == 0 {
		return nil, nil, io.EOF
	}
	return rows, bad, nil
}

// decode takes some records, or loads more text, or gives up a line that starts a record with no end.
func (r *lineReader) decode() error {
	t := r.text
	lines := t.lines()
	if len(lines) > 0 && r.at.MidLine {
		return r.finishLine(lines)
	}
	if len(lines) > 0 {
		if taken := r.decoder.Decode(lines, t.offset); taken > 0 {
			t.advance(taken)
			return nil
		}
	}
	switch {
	case len(t.unread()) >= format.MaxRecordBytes || t.whole():
	case t.exhausted():
		r.waiting = true
		return nil
	default:
		return t.fill()
	}
	if len(lines) == 0 {
		return r.rejectLine(format.TooLong())
	}
	return r.rejectLine(csv.UnclosedQuote())
}

// finishLine takes what has been added to a line that was read without its newline.
func (r *lineReader) finishLine(lines []byte) error {
	r.at.MidLine = false
	if rest, _, _ := bytes.Cut(lines, []byte("\n")); len(bytes.TrimSpace(rest)) == 0 {
		r.text.advance(len(rest) + 1)
		return nil
	}
	return r.rejectLine(sql.Errorf(sql.BadCopyFileFormat, "this continues a line that was already read, when the file seemed finished").
		WithHint("End every line with a newline, or lengthen the option last_line_after."))
}

func (r *lineReader) rejectLine(fault *sql.Error) error {
	line, _, _ := bytes.Cut(r.text.unread(), []byte("\n"))
	bad := format.NewBadRecord(r.text.offset, line, fault)
	ends, err := r.text.skipLine()
	if r.waiting = !ends; ends {
		r.out.AddBad(bad)
	}
	return err
}

// locate gives bad records their places in the file and their line numbers.
func (r *lineReader) locate(bad []format.BadRecord) error {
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
			if err := r.r.readAt(r.counted, raw, r.at.Counted); err != nil {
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
