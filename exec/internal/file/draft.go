package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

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
	encoder codec.Encoder
	// text follows the pieces, which are full, so that a file is never copied as it grows.
	pieces    [][]byte
	text      []byte
	fullBytes int
}

// A piece is full with pieceBytes. The rest is room for the row that fills it.
type piece [pieceBytes + pieceBytes/16]byte

const pieceBytes = 256 << 10

var sparePieces = sync.Pool{New: func() any { return new(piece) }}

func (c *Config) newDraft() (_ *draft, err error) {
	if c.Format == Parquet {
		return &draft{Config: c, rows: batch.New(c.Table.Types())}, nil
	}
	d := &draft{Config: c}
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
	return d.fullBytes + len(d.text)
}

func (d *draft) add(b *batch.Batch, rows []int32) (err error) {
	if d.Format == Parquet {
		d.rows.AppendRows(&batch.Batch{Len: b.Len, Cols: b.Cols}, rows)
		return nil
	}
	text := d.text
	for _, row := range rows {
		if len(text) >= pieceBytes {
			d.pieces, d.fullBytes = append(d.pieces, text), d.fullBytes+len(text)
			text = sparePieces.Get().(*piece)[:0]
		}
		start := len(text)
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

// finish returns the pieces of the whole file, which last until release.
func (d *draft) finish() (_ [][]byte, err error) {
	if d.Format == Parquet {
		data, err := parquet.Encode(d.Table, d.written(), d.rows, cmp.Or(string(d.Compression), "snappy"))
		return [][]byte{data}, err
	}
	d.pieces = append(d.pieces, d.text)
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
		return d.pieces, nil
	}
	for i := 0; i < len(d.pieces) && err == nil; i++ {
		_, err = packer.Write(d.pieces[i])
	}
	err = errors.Join(err, packer.Close())
	return [][]byte{packed.Bytes()}, err
}

func (d *draft) release() {
	for _, text := range d.pieces {
		if cap(text) == len(piece{}) {
			sparePieces.Put((*piece)(text[:cap(text)]))
		}
	}
}
