package file

import (
	"errors"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/sql"
)

const (
	rangeVersion = 1
	// firstBytes is how much of a file shows its kind and its line ends. With lastBytes it tells the file from another.
	firstBytes = 16 << 10
	lastBytes  = 4 << 10
	// openEnd is the End of a compressed file, whose length is known only once it has been read.
	openEnd = math.MaxInt64
)

// A Range is a run of whole records in one file. It is stored with the job.
type Range struct {
	Version int `json:"version"`
	// Name is the path as the user would write it, and Path is absolute.
	Name string `json:"-"`
	Path string `json:"path"`
	// Start and End count the bytes of the text, once decompressed, or else the rows of a Parquet file.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Growing reports that the last record before End may be half-written.
	Growing bool `json:"growing,omitempty"`

	// FileSize and the hashes of the first and the last bytes show whether the file is still the one that was planned.
	FileSize    int64  `json:"file_size"`
	Fingerprint uint64 `json:"fingerprint"`
	LastHash    uint64 `json:"last_hash,omitempty"`
	ETag        string `json:"etag,omitempty"`

	Format      codec.Format `json:"format"`
	Compression Compression  `json:"compression,omitempty"`
	Encoding    string       `json:"encoding,omitempty"`
	BareCR      bool         `json:"bare_cr,omitempty"`
	CSV         *csv.Layout  `json:"csv,omitempty"`
	// Partition holds the values that the file's folders give to some columns, as they are written there.
	Partition map[int]string `json:"partition,omitempty"`

	// groups holds the first row of each row group of a Parquet file, for Cut.
	groups []int64
}

// Size returns how much there is to read.
func (r *Range) Size() int64 {
	if r.End == openEnd {
		return r.FileSize
	}
	return r.End - r.Start
}

// measure notes what the file is now.
func (r *Range) measure(f io.ReaderAt, now place.Entry) (err error) {
	r.FileSize, r.ETag = now.Size, now.ETag
	if r.Fingerprint, err = r.hash(f, 0, firstBytes); err == nil {
		r.LastHash, err = r.hash(f, r.FileSize-lastBytes, r.FileSize)
	}
	return err
}

func (r *Range) hash(f io.ReaderAt, from, to int64) (uint64, error) {
	from = max(from, 0)
	part := make([]byte, min(to, r.FileSize)-from)
	err := r.readAt(f, part, from)
	return xxh3.Hash(part), err
}

// verify checks that f still starts with what was measured. If not, the error has the code sql.DataCorrupted.
func (r *Range) verify(f io.ReaderAt) error {
	first, err := r.hash(f, 0, firstBytes)
	if err != nil {
		return err
	}
	last, err := r.hash(f, r.FileSize-lastBytes, r.FileSize)
	if err == nil && (first != r.Fingerprint || last != r.LastHash && r.LastHash != 0) {
		return r.replaced()
	}
	return err
}

// readAt fills into with bytes that the file had when it was measured.
func (r *Range) readAt(f io.ReaderAt, into []byte, offset int64) error {
	n, err := f.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return r.changed(sql.DataCorrupted, "has shrunk")
	default:
		return err
	}
}

func (r *Range) replaced() *sql.Error { return r.changed(sql.DataCorrupted, "has been replaced") }

func (r *Range) changed(code sql.Code, how string) *sql.Error {
	return sql.Errorf(code, `file "%s" %s since the query started`, r.Path, how).
		WithDetail("It had %d bytes.", r.FileSize).
		WithHint("Put the file back as it was, or create the query again to read what is there.")
}
