package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// minRangeBytes and minRangeRows are the least part of a file that is worth a subtask of its own.
	minRangeBytes = 1 << 20
	minRangeRows  = 16 << 10
	// inspectors is how many files are opened at once, which hides the delay of S3.
	inspectors = 16
)

// Probe implements driver.Connector.
func (c *Config) Probe(ctx context.Context) error {
	files, err := c.Reach()
	if err != nil {
		return err
	}
	entries, err := c.list(ctx, files)
	switch writable := place.Missing(err) && c.checkSinkPath() == nil; {
	case writable && c.meantForWriting():
		return nil // A query that writes the table makes its folder.
	case writable:
		missing := sql.AsError(err)
		return missing.WithHint("%s", strings.TrimSpace(missing.Hint+" If a query is to write the table, end the path with a slash, and it will make the folder."))
	case err != nil || len(c.Table.Columns) == 0:
		return err
	}
	ranges, err := c.inspectAll(ctx, files, entries, nil)
	for i := 0; i < len(ranges) && err == nil; i++ {
		_, err = c.newWidener(ranges[i], slices.Sorted(maps.Keys(ranges[i].Partition)))
	}
	return err
}

// meantForWriting tells a folder that is yet to be made from one whose name is mistyped.
func (c *Config) meantForWriting() bool {
	return strings.HasSuffix(c.Path, "/") || len(c.Table.Columns) == 0 || len(c.Table.PartitionedBy) > 0 || c.Compression != ""
}

// list lets a followed pattern or prefix match nothing yet. A local path that names nothing is more likely mistyped.
func (c *Config) list(ctx context.Context, files place.Place) ([]place.Entry, error) {
	return files.List(ctx, c.Follow != nil && (place.Fixed(c.Path) != c.Path || c.inS3()))
}

func (c *Config) inS3() bool { return strings.HasPrefix(c.Path, bucket.Scheme) }

// Plan implements driver.Source.
func (c *Config) Plan(ctx context.Context, read []int, subtasks int) (splits []jobgraph.Split, bounded bool, _ error) {
	files, err := c.Reach()
	if err != nil {
		return nil, false, err
	}
	entries, err := c.list(ctx, files)
	if err != nil {
		return nil, false, err
	}
	ranges, err := c.inspectAll(ctx, files, entries, read)
	if c.Follow != nil {
		for _, entry := range entries {
			var planned bookmark
			if len(ranges) > 0 && ranges[0].Name == entry.Name {
				planned, ranges = bookmark{Range: ranges[0], Inode: entry.Inode, At: startOf(ranges[0])}, ranges[1:]
			}
			splits = append(splits, followedSplit(entry, planned))
		}
		return splits, false, err
	}
	if err == nil && len(ranges) > 0 {
		least := int64(minRangeBytes)
		if ranges[0].Format == Parquet {
			least = minRangeRows
		}
		ranges, err = Cut(ctx, files, ranges, subtasks, least)
	}
	splits = make([]jobgraph.Split, len(ranges))
	for i := 0; i < len(ranges) && err == nil; i++ {
		splits[i], err = driver.NewSplit(ranges[i].Name, ranges[i].Size(), ranges[i])
	}
	return splits, true, err
}

// inspectAll returns a range for each file that has records. read holds the columns that will be read.
func (c *Config) inspectAll(ctx context.Context, files place.Place, entries []place.Entry, read []int) ([]*Range, error) {
	ranges, faults := make([]*Range, len(entries)), make([]error, len(entries))
	var group errgroup.Group
	group.SetLimit(inspectors)
	for i, entry := range entries {
		group.Go(contain.Task(func() error {
			ranges[i], faults[i] = c.inspectEntry(ctx, files, entry, read)
			return nil
		}))
	}
	// The fault of the first file is reported, whichever was found first.
	if err := cmp.Or(group.Wait(), cmp.Or(faults...)); err != nil {
		return nil, err
	}
	ranges = slices.DeleteFunc(ranges, func(r *Range) bool { return r == nil || r.Size() == 0 })
	for _, r := range ranges {
		if r.Format != ranges[0].Format {
			return nil, sql.Errorf(sql.InvalidParameterValue, `files "%s" and "%s" have different formats`, ranges[0].Name, r.Name).
				WithHint("Choose the files of one format with a pattern such as 'data/*.csv'.")
		}
	}
	return ranges, nil
}

// inspectEntry returns nil for a followed file that is gone, or has no records yet.
func (c *Config) inspectEntry(ctx context.Context, files place.Place, entry place.Entry, read []int) (*Range, error) {
	f, now, err := openFile(ctx, files, entry.Path)
	if place.Missing(err) && c.Follow != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := c.inspect(f, entry.Name, now, c.mayGrow(now))
	if errors.Is(err, errUnfinished) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r, c.checkColumns(r, read)
}

// mayGrow reports whether the end of a file may be half-written.
func (c *Config) mayGrow(now place.Entry) bool {
	return c.Follow != nil && now.ETag == "" && (c.Follow.LastLineAfter == 0 || time.Since(now.Modified) < c.Follow.LastLineAfter)
}

func openFile(ctx context.Context, files place.Place, path string) (place.File, place.Entry, error) {
	f, err := files.Open(ctx, path)
	if err != nil {
		return nil, place.Entry{}, err
	}
	now, err := f.Stat()
	if err != nil {
		return nil, now, errors.Join(err, f.Close())
	}
	return f, now, nil
}

// checkColumns reports what would make every record of a file a bad one.
func (c *Config) checkColumns(r *Range, read []int) error {
	table, stored := r.stored(c.Table, read)
	for _, position := range stored {
		if column := table.Columns[position]; column.NotNull && r.CSV != nil && !slices.Contains(r.CSV.Columns, position) {
			return sql.Errorf(sql.UndefinedColumn, `the header of file "%s" lacks column %q, which is NOT NULL`, r.Name, column.Name).
				WithHint("Name the column as the header does, or declare it without NOT NULL.")
		}
	}
	_, err := c.newWidener(r, read)
	return err
}

// Cut divides ranges further, so that consecutive runs of them make that many even shares.
// It makes no piece shorter than about least, and leaves a file whole where it cannot prove that a record starts.
func Cut(ctx context.Context, files place.Place, ranges []*Range, shares int, least int64) ([]*Range, error) {
	var total, passed int64
	for _, r := range ranges {
		total += r.Size()
	}
	var pieces []*Range
	share := 1
	for _, r := range ranges {
		rest := *r
		for ; share < shares; share++ {
			target := r.Start + total*int64(share)/int64(shares) - passed
			if target >= r.Start+r.Size() {
				break
			}
			if target-rest.Start < least || r.End-target < least || r.Encoding != "" || r.BareCR || r.Compression != "" {
				continue
			}
			at, err := r.recordAfter(ctx, files, target)
			if err != nil {
				return nil, err
			}
			if at > rest.Start && at < r.End {
				piece := rest
				piece.End, rest.Start = at, at
				pieces = append(pieces, &piece)
			}
		}
		pieces, passed = append(pieces, &rest), passed+r.Size()
	}
	return pieces, nil
}

// recordAfter returns the start of the first line or row group after target if a record is sure to start there, or else End.
func (r *Range) recordAfter(ctx context.Context, files place.Place, target int64) (int64, error) {
	if r.Format == Parquet {
		group, _ := slices.BinarySearch(r.groups, target)
		return append(r.groups, r.End)[group], nil
	}
	f, err := files.Open(ctx, r.Path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	t, err := openText(f, r, target)
	if err != nil {
		return 0, err
	}
	defer t.close()
	if _, err := t.skipLine(); err != nil {
		return 0, err
	}
	at := t.fileOffset(t.offset)
	if r.CSV == nil || at == r.End {
		return at, nil
	}
	from := max(r.Start, at-format.MaxRecordBytes-1)
	before := make([]byte, at-from)
	if err := r.readAt(f, before, from); err != nil {
		return 0, err
	}
	if from > r.Start {
		before = before[bytes.IndexByte(before, '\n')+1:]
	}
	if r.CSV.OpensQuote(before) {
		return r.End, nil
	}
	return at, nil
}
