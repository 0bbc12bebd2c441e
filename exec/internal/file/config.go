// Package file reads and writes JSON Lines, CSV and Parquet files, on a local disk or in S3.
//
// Plan fixes which bytes of which files a job reads, and learns all that the start of each file says.
// A reader can then begin at any record, and gives the same rows and bad records wherever it began.
// A followed file is planned again by its reader whenever it has changed.
// Options are parsed by package connector, and records by package format.
package file

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/debezium"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// The formats of files that package codec lacks. Debezium is only read.
const (
	Parquet  codec.Format = "parquet"
	Debezium codec.Format = "debezium-json"
)

var (
	formatsByExtension = map[string]codec.Format{
		".json": codec.JSON, ".jsonl": codec.JSON, ".ndjson": codec.JSON, ".csv": codec.CSV, ".tsv": codec.CSV, ".parquet": Parquet,
	}
	compressedExtensions = map[string]Compression{".gz": Gzip, ".gzip": Gzip, ".zst": Zstd, ".zstd": Zstd}
)

// A Config is a table of the file connector. It is a driver.Source and a driver.Sink.
type Config struct {
	Table *catalog.Table
	Path  string
	// Reach returns the place of Path, with the credentials as they are now.
	Reach func() (place.Place, error)
	// Format is empty if the files' names are to tell it.
	Format codec.Format
	codec.Options
	Decimals debezium.Decimals
	// Compression applies to what is written. It is empty for the format's default.
	Compression Compression
	// Follow is nil if files are read only to their present end.
	Follow *Following
}

// Following says how to keep up with files that change.
type Following struct {
	Interval time.Duration
	// LastLineAfter is how long a file must be unchanged for a last line with no newline to count. Zero is never.
	LastLineAfter time.Duration
	// Reread takes a file that was truncated or replaced from its start, where the query would otherwise fail.
	Reread bool
}

// unpackedName returns a name without the extension of its compression.
func unpackedName(name string) string {
	if last := filepath.Ext(name); compressedExtensions[strings.ToLower(last)] != "" {
		return strings.TrimSuffix(name, last)
	}
	return name
}

func extension(name string) string { return strings.ToLower(filepath.Ext(unpackedName(name))) }
