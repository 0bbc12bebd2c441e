package pgcopy

import (
	"encoding/binary"
	"io"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Writer makes one call of its io.Writer for each row, as drivers expect of the messages that these become.
type Writer struct {
	out     io.Writer
	table   *catalog.Table
	options Options
	// charset is nil for UTF-8.
	charset *encoding.Encoder
	// special marks the bytes that need a backslash, or in CSV quotes.
	special     [256]bool
	begun       bool
	line, value []byte
}

const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// NewWriter returns a writer of batches with the columns of table. charset is nil for UTF-8.
func NewWriter(out io.Writer, table *catalog.Table, options Options, charset encoding.Encoding) *Writer {
	w := &Writer{out: out, table: table, options: options}
	if charset != nil {
		w.charset = charset.NewEncoder()
	}
	special := append([]byte(controls), '\\', options.Delimiter)
	if options.Format == CSV {
		special = []byte{'\n', '\r', options.Quote, options.Delimiter}
	}
	for _, c := range special {
		w.special[c] = true
	}
	return w
}

// Write borrows b.
func (w *Writer) Write(b *batch.Batch) error {
	err := w.begin()
	for row := 0; row < b.Len && err == nil; row++ {
		if w.options.Format == Binary {
			w.addBinary(b, row)
		} else {
			w.addLine(b, row)
		}
		err = w.send()
	}
	return err
}

// Finish writes what follows the last row.
func (w *Writer) Finish() error {
	if err := w.begin(); err != nil || w.options.Format != Binary {
		return err
	}
	w.line = append(w.line, 0xFF, 0xFF)
	return w.send()
}

func (w *Writer) begin() error {
	if w.begun {
		return nil
	}
	if w.begun = true; w.options.Format == Binary {
		// No flags and no extension follow. All this goes out with the first row.
		w.line = append(append(w.line, signature...), 0, 0, 0, 0, 0, 0, 0, 0)
	}
	if !w.options.Header {
		return nil
	}
	for i, column := range w.table.Columns {
		w.separate(i)
		w.addText([]byte(column.Name), false)
	}
	w.line = append(w.line, '\n')
	return w.send()
}

func (w *Writer) send() (err error) {
	data := w.line
	if w.line = w.line[:0]; w.charset != nil {
		original := data
		if data, err = w.charset.Bytes(data); err != nil {
			return sql.Errorf(sql.UntranslatableCharacter, "a character has no equivalent in the encoding that COPY was given").
				WithDetail("The row is: %s", format.Printable(strings.TrimSpace(string(original)), maxShownBytes))
		}
	}
	_, err = w.out.Write(data)
	return err
}

func (w *Writer) addBinary(b *batch.Batch, row int) {
	w.line = binary.BigEndian.AppendUint16(w.line, uint16(len(b.Cols)))
	for _, v := range b.Cols {
		// The length is -1 unless there is a value.
		if w.line = append(w.line, 0xFF, 0xFF, 0xFF, 0xFF); !v.IsNull(row) {
			start := len(w.line)
			w.line = types.AppendBinary(w.line, v.Type, v.View(row))
			binary.BigEndian.PutUint32(w.line[start-4:], uint32(len(w.line)-start))
		}
	}
}

func (w *Writer) addLine(b *batch.Batch, row int) {
	for i, v := range b.Cols {
		if w.separate(i); v.IsNull(row) {
			w.line = append(w.line, w.options.Null...)
			continue
		}
		w.value = v.AppendTextIn(w.options.Zone, w.value[:0], row)
		w.addText(w.value, w.options.ForceQuote[i])
	}
	w.line = append(w.line, '\n')
}

func (w *Writer) separate(column int) {
	if column > 0 {
		w.line = append(w.line, w.options.Delimiter)
	}
}

func (w *Writer) addText(text []byte, forceQuote bool) {
	plain := 0
	for plain < len(text) && !w.special[text[plain]] {
		plain++
	}
	switch o := &w.options; {
	case o.Format == Text:
		w.line = append(w.line, text[:plain]...)
		for _, c := range text[plain:] {
			if w.special[c] {
				w.line = append(w.line, '\\')
				if control := strings.IndexByte(controls, c); control >= 0 {
					c = controlLetters[control]
				}
			}
			w.line = append(w.line, c)
		}
	// On a line of its own, \. would end the data.
	case forceQuote || plain < len(text) || string(text) == o.Null || len(w.table.Columns) == 1 && string(text) == `\.`:
		w.line = append(w.line, o.Quote)
		for _, c := range text {
			if c == o.Quote || c == o.Escape {
				w.line = append(w.line, o.Escape)
			}
			w.line = append(w.line, c)
		}
		w.line = append(w.line, o.Quote)
	default:
		w.line = append(w.line, text...)
	}
}
