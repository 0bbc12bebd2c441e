package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/parquet"
	"github.com/millrace-sql/millrace/sql"
)

// checkSinkPath reports why the options could not be those of a table that is written.
func (c *Config) checkSinkPath() error {
	switch {
	case place.Fixed(c.Path) != c.Path || formatsByExtension[extension(c.Path)] != "":
		return sql.Errorf(sql.InvalidParameterValue, `cannot write to "%s": the path must name a folder`, c.Path).
			WithHint("A query adds files to a folder as it runs. To get one file, use psql's \\copy.")
	case c.Format == Debezium:
		return sql.Unsupported("writing Debezium JSON to files").WithHint("Send the changes to Kafka, or keep the result in the query's own table.")
	case c.Format == "":
		return sql.Errorf(sql.InvalidParameterValue, `table %q needs the option "format" to be written`, c.Table.Name).
			WithHint("Set it to 'json', 'csv' or 'parquet'.")
	default:
		return nil
	}
}

// Admit implements driver.Sink. It makes the folder, so that the table can be read at once.
func (c *Config) Admit(ctx context.Context) error {
	if err := c.checkSinkPath(); err != nil {
		return err
	}
	if len(c.written()) == 0 {
		return sql.Errorf(sql.InvalidTableDefinition, "table %q is partitioned by all its columns, which leaves none for its files", c.Table.Name)
	}
	if _, err := c.encode(batch.New(c.Table.Types())); err != nil {
		return err
	}
	files, err := c.Reach()
	if err != nil {
		return err
	}
	err = files.Create(ctx, logFolder+"/README", []byte("Queries keep unfinished files here, and note what they have committed. Leave it alone while one exists.\n"))
	if errors.Is(err, place.ErrExists) {
		return nil
	}
	return err
}

// written returns the columns that go into the files, not into the names of their folders.
func (c *Config) written() (columns []int) {
	for column := range c.Table.Columns {
		if !slices.Contains(c.Table.PartitionedBy, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// ending returns the extensions of the files that are written.
func (c *Config) ending() string {
	if c.Format == Parquet {
		return ".parquet"
	}
	return "." + string(c.Format) + map[Compression]string{Gzip: ".gz", Zstd: ".zst"}[c.Compression]
}

// encode returns a whole file.
func (c *Config) encode(rows *batch.Batch) ([]byte, error) {
	if c.Format == Parquet {
		return parquet.Encode(c.Table, c.written(), rows, cmp.Or(string(c.Compression), "snappy"))
	}
	text, err := c.encodeText(rows)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	var packer io.WriteCloser
	switch c.Compression {
	case Gzip:
		packer = gzip.NewWriter(&packed)
	case Zstd:
		if packer, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1)); err != nil {
			return nil, err
		}
	default:
		return text, nil
	}
	_, err = packer.Write(text)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

func (c *Config) encodeText(rows *batch.Batch) ([]byte, error) {
	encoder, err := c.NewEncoder(c.Format, c.Table, c.written())
	if err != nil {
		return nil, err
	}
	text := make([]byte, 0, 2*rows.Size())
	if c.Format == codec.CSV && !c.CSV.NoHeader {
		text, err = encoder.(*csv.Encoder).AppendHeader(text)
		text = append(text, '\n')
	}
	for row := 0; row < rows.Len && err == nil; row++ {
		start := len(text)
		text, err = encoder.AppendRow(text, rows, row)
		if text = append(text, '\n'); len(text)-start > format.MaxRecordBytes {
			err = format.TooLong().WithHint("It could not be read back. Shorten its longest values, or write Parquet.")
		}
	}
	return text, err
}
