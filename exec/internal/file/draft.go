package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/parquet"
)

// A draft is a file that is being gathered in memory: rows for Parquet, and otherwise their text.
type draft struct {
	*Config
	rows    *batch.Batch
	text    []byte
	encoder codec.Encoder
}

// newDraft may use the memory of buffer.
func (c *Config) newDraft(buffer []byte) (_ *draft, err error) {
	if c.Format == Parquet {
		return &draft{Config: c, rows: batch.New(c.Table.Types())}, nil
	}
	d := &draft{Config: c, text: buffer[:0]}
	if d.encoder, err = c.NewEncoder(c.Format, c.Table, c.written()); err == nil && c.Format == codec.CSV && !c.CSV.NoHeader {
		d.text, err = d.encoder.(*csv.Encoder).AppendHeader(d.text)
		d.text = append(d.text, '\n')
	}
	return d, err
}

func (d *draft) size() int {
	if d.Format == Parquet {
		return d.rows.Size()
	}
	return len(d.text)
}

func (d *draft) add(b *batch.Batch, rows []int32) (err error) {
	if d.Format == Parquet {
		d.rows.AppendRows(&batch.Batch{Len: b.Len, Cols: b.Cols}, rows)
		return nil
	}
	text := d.text
	for _, row := range rows {
		start := len(text)
		if cap(text)-start < start/32 {
			text = slices.Grow(text, start) // Append would add only a quarter, and copy the file five times as often.
		}
		if text, err = d.encoder.AppendRow(text, b, int(row)); err != nil {
			return err
		}
		if text = append(text, '\n'); len(text)-start > format.MaxRecordBytes {
			return format.TooLong().WithHint("It could not be read back. Shorten its longest values, or write Parquet.")
		}
	}
	d.text = text
	return nil
}

// finish returns the whole file.
func (d *draft) finish() (_ []byte, err error) {
	if d.Format == Parquet {
		return parquet.Encode(d.Table, d.written(), d.rows, cmp.Or(string(d.Compression), "snappy"))
	}
	var packed bytes.Buffer
	var packer io.WriteCloser
	switch d.Compression {
	case Gzip:
		packer = gzip.NewWriter(&packed)
	case Zstd:
		if packer, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1)); err != nil {
			return nil, err
		}
	default:
		return d.text, nil
	}
	_, err = packer.Write(d.text)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}
