package file

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// maxParked bounds the files and buffers that a session holds for readers that have been closed.
const maxParked = 112

// A session implements driver.Session.
type session struct {
	*Config
	ctx     context.Context
	files   place.Place
	reading driver.Reading
	// parked holds closed readers that would be slow to open where they were, in case they are.
	parked map[parking]parkable
}

type parking struct{ spec, position string }

type parkable interface {
	driver.Reader
	// free does what Close would have done.
	free() error
}

// Start implements driver.Source.
func (c *Config) Start(ctx context.Context, reading driver.Reading) (driver.Session, error) {
	files, err := c.Reach()
	if err != nil {
		return nil, err
	}
	s := &session{Config: c, ctx: ctx, files: files, reading: reading, parked: map[parking]parkable{}}
	if c.Follow != nil {
		return newFollower(s), nil
	}
	return s, nil
}

// park keeps a reader that is in the middle of r, or else frees it. The first to come stay,
// since splits that take turns would each push out the next to be read.
func (s *session) park(split jobgraph.Split, r *Range, reader parkable) error {
	key := parking{string(split.Spec), string(reader.Position())}
	if cheap := r.Compression == "" && r.Format != Parquet && r.ETag == ""; cheap || len(s.parked) == maxParked || s.parked[key] != nil {
		return reader.free()
	}
	s.parked[key] = reader
	return nil
}

func (s *session) unpark(split jobgraph.Split, saved []byte) parkable {
	if len(s.parked) == 0 {
		return nil
	}
	key := parking{string(split.Spec), string(saved)}
	defer delete(s.parked, key)
	return s.parked[key]
}

func (s *session) Close() (err error) {
	for _, reader := range s.parked {
		err = errors.Join(err, reader.free())
	}
	return err
}

func damagedPosition(name string) error {
	return sql.Errorf(sql.DataCorrupted, `the saved position in file "%s" is damaged, or comes from a later release`, name)
}

// A rangeReader reads a split that ends.
type rangeReader struct {
	session *session
	split   jobgraph.Split
	r       Range
	at      position
	// file and reader are nil at the end of the range.
	file   place.File
	reader *reader
}

func (s *session) Open(split jobgraph.Split, saved []byte, _ func()) (driver.Reader, error) {
	if parked := s.unpark(split, saved); parked != nil {
		return parked, nil
	}
	made := &rangeReader{session: s, split: split, r: Range{Name: split.Name}}
	r := &made.r
	if err := driver.DecodeSpec(split, r); err != nil {
		return nil, err
	}
	if made.at = startOf(r); len(saved) > 0 {
		if _, err := binary.Decode(saved, binary.LittleEndian, &made.at.progress); err != nil {
			return nil, damagedPosition(r.Path)
		}
	}
	if r.Version != rangeVersion || made.at.Version != rangeVersion || made.at.Next < r.Start || made.at.Next > r.End {
		return nil, damagedPosition(r.Path)
	}
	if made.at.Next == r.End {
		return made, nil // A file that was read to its end may be gone.
	}
	if err := made.open(); err != nil {
		_ = made.free() // Nothing was written, and err says more.
		return nil, err
	}
	return made, nil
}

func (r *rangeReader) open() (err error) {
	var now place.Entry
	switch r.file, now, err = openFile(r.session.ctx, r.session.files, r.r.Path); {
	case place.Missing(err):
		return r.r.changed(sql.UndefinedFile, "has vanished")
	case err != nil:
		return err
	case now.ETag != r.r.ETag:
		return r.r.replaced()
	case now.ETag == "":
		if err := r.r.verify(r.file); err != nil {
			return err
		}
	}
	r.reader, err = r.session.newReader(r.file, &r.r, &r.at, r.split.Name)
	return err
}

func (r *rangeReader) Read() (*batch.Batch, []driver.BadRecord, error) {
	if r.reader == nil {
		return nil, nil, io.EOF
	}
	rows, bad, err := r.reader.read()
	if errors.Is(err, io.EOF) {
		err = cmp.Or(r.free(), io.EOF)
	}
	return rows, bad, err
}

func (r *rangeReader) Position() []byte {
	saved, _ := binary.Append(nil, binary.LittleEndian, r.at.progress) // It fails only for a type of no fixed size.
	return saved
}

// Close leaves the last batch valid.
func (r *rangeReader) Close() error {
	if r.reader == nil {
		return nil
	}
	return r.session.park(r.split, &r.r, r)
}

func (r *rangeReader) free() (err error) {
	if r.reader != nil {
		r.reader.records.close()
	}
	if r.file != nil {
		err = r.file.Close()
	}
	r.file, r.reader = nil, nil
	return err
}
