package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// GetStretches implements table.Stretches. Stretches that touch are read at once.
func (f *Folder) GetStretches(ctx context.Context, name string, stretches []table.Stretch) ([][]byte, error) {
	if err := ctx.Err(); err != nil || len(stretches) == 0 {
		return nil, err
	}
	file, err := f.disk.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sql.Errorf(sql.UndefinedFile, "file %q is missing", f.path(name))
	}
	if err != nil {
		return nil, IOError("read object "+name, err)
	}
	defer file.Close()
	fetched := make([][]byte, 0, len(stretches))
	for len(stretches) > 0 {
		count, start := touching(stretches), stretches[0].Offset
		data := make([]byte, alignUp(stretches[count-1].End()-start))
		if _, err := file.ReadAt(data[:stretches[count-1].End()-start], start); errors.Is(err, io.EOF) {
			return nil, sql.Errorf(sql.DataCorrupted, "data is damaged: it is shorter than it was")
		} else if err != nil {
			return nil, IOError("read object "+name, err)
		}
		for _, s := range stretches[:count] {
			fetched = append(fetched, data[s.Offset-start:s.End()-start])
		}
		stretches = stretches[count:]
	}
	return fetched, nil
}

// touching counts the first stretches that have only padding between them.
func touching(stretches []table.Stretch) int {
	count := 1
	for count < len(stretches) && stretches[count].Offset == alignUp(stretches[count-1].End()) {
		count++
	}
	return count
}

// alignUp rounds up to a multiple of 8. Go aligns memory of such a size to 8 bytes.
func alignUp(n int64) int64 { return (n + 7) &^ 7 }
