package file

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/file/place"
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
	empty, err := c.newDraft()
	if err == nil {
		_, err = empty.finish()
	}
	if err != nil {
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
