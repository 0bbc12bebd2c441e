// Package ownership ties metadata to a store of objects that is kept apart from it. The store's collector deletes
// every object that its metadata does not name, so a wrong pair would wipe out data. Each side records the other,
// and a pair that does not match is refused before anything is deleted.
package ownership

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// recordKey holds a record in the metadata.
	recordKey = "owner"
	// markPrefix starts the names of empty objects, owner/ID/STARTS, which mirror the record.
	markPrefix = "owner/"

	recordVersion = 1
	recordFormat  = "version %d, id %q, starts %d, objects at %q"
)

// A record is the metadata's side of a pair.
type record struct {
	id string
	// starts counts the claims that succeeded. It is raised here first, so a mark that is ahead reveals an old copy
	// of the metadata. At zero, the first mark may not have been written yet.
	starts uint64
	// location serves only messages: objects may be moved, with their mark.
	location string
}

func (r record) mark() string { return fmt.Sprintf("%s%s/%d", markPrefix, r.id, r.starts) }

func (r record) encode() []byte {
	text := fmt.Appendf(nil, recordFormat, recordVersion, r.id, r.starts, r.location)
	return fmt.Appendf(text, ", checksum %08x", crc32.ChecksumIEEE(text))
}

// readRecord returns the zero record if there is none.
func readRecord(ctx context.Context, metadata meta.Store) (r record, _ error) {
	stored, found, err := metadata.Get(ctx, recordKey)
	if !found {
		return r, err
	}
	version := recordVersion
	_, err = fmt.Sscanf(string(stored), recordFormat, &version, &r.id, &r.starts, &r.location)
	if version != recordVersion {
		return r, sql.Errorf(sql.FeatureNotSupported, "metadata key %q has format version %d, but this release reads version %d",
			recordKey, version, recordVersion)
	}
	if err != nil || !slices.Equal(stored, r.encode()) {
		return r, sql.Errorf(sql.DataCorrupted, "metadata key %q is damaged: its checksum does not match", recordKey)
	}
	return r, nil
}

func mismatch(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, format, args...)
}

// CheckUnpaired refuses metadata whose objects are not in the data folder.
func CheckUnpaired(ctx context.Context, metadata meta.Store) error {
	r, err := readRecord(ctx, metadata)
	if err == nil && r.id != "" {
		return mismatch("this data folder keeps its objects at %s", r.location).WithHint("Start with --store and that location.")
	}
	return err
}

// A Pair is metadata, and the objects at a location.
type Pair struct {
	Metadata meta.Store
	Objects  objects.Store
	Location string
}

// Check refuses a pair that Claim would refuse. It writes nothing, so a standby can find a mistake before it is needed.
func (p Pair) Check(ctx context.Context) error {
	if _, _, err := p.inspect(ctx); err == nil {
		return nil
	}
	// The leader may have made its first claim between two of the reads.
	_, _, err := p.inspect(ctx)
	return err
}

// inspect returns both sides if they match, or if both are unused.
func (p Pair) inspect(ctx context.Context) (r record, marks []string, err error) {
	if marks, err = p.Objects.List(ctx, markPrefix); err != nil {
		return r, nil, err
	}
	if r, err = readRecord(ctx, p.Metadata); err != nil {
		return r, nil, err
	}
	for _, mark := range marks {
		number, ours := strings.CutPrefix(mark, markPrefix+r.id+"/")
		starts, err := strconv.ParseUint(number, 10, 64)
		if !ours || err != nil {
			return r, nil, mismatch("the objects at %s belong to other metadata", p.Location).
				WithHint("Use the --etcd or --data-dir that they were written with, or give this cluster an empty location.")
		}
		if starts > r.starts {
			return r, nil, mismatch("the metadata is an old copy: the objects at %s were changed after it was taken", p.Location).
				WithHint("Use the present metadata, or restore a backup into empty metadata and an empty location.")
		}
	}
	switch {
	case r.starts == 0:
		err = p.checkUnused(ctx)
	case len(marks) == 0:
		err = mismatch("the metadata's objects are not at %s; they were last at %s", p.Location, r.location).
			WithHint("Correct --store and the S3 endpoint. To move the objects, copy all of them while millrace is stopped.")
	}
	return r, marks, err
}

func (p Pair) checkUnused(ctx context.Context) error {
	pairs, metaErr := hiddenRecord{p.Metadata}.List(ctx, "")
	names, objectsErr := hiddenMarks{p.Objects}.List(ctx, "")
	switch err := errors.Join(metaErr, objectsErr); {
	case err != nil:
		return err
	case len(pairs) > 0:
		return mismatch("the metadata was written without --store, so its objects are not at %s", p.Location).
			WithHint("Leave out --store, or move the data with BACKUP and \"millrace restore\".")
	case len(names) > 0:
		return mismatch("%s already holds objects, which this metadata does not know", p.Location).
			WithHint("Give a new cluster an empty location.")
	}
	return nil
}

// Claim checks the pair and records one more start on both sides. Only the leader may call it.
// It returns the same stores, with what it wrote hidden from their listings.
func (p Pair) Claim(ctx context.Context) (meta.Store, objects.Store, error) {
	epoch, err := p.Metadata.Lead(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, marks, err := p.inspect(ctx)
	if err != nil {
		return nil, nil, err
	}
	r.location = p.Location
	if r.starts == 0 {
		if r, err = p.claimFirst(ctx, epoch, r); err != nil {
			return nil, nil, err
		}
		marks = []string{r.mark()}
	}
	r.starts++
	if err := p.write(ctx, epoch, r); err != nil {
		return nil, nil, err
	}
	for _, old := range marks {
		if err := p.Objects.Delete(ctx, old); err != nil {
			return nil, nil, err
		}
	}
	return hiddenRecord{p.Metadata}, hiddenMarks{p.Objects}, nil
}

// claimFirst marks the objects and then looks again: of two clusters that start at once, at least one sees the other.
func (p Pair) claimFirst(ctx context.Context, epoch meta.Epoch, r record) (record, error) {
	if r.id == "" {
		r.id = rand.Text()
	}
	if err := p.write(ctx, epoch, r); err != nil {
		return r, err
	}
	if _, _, err := p.inspect(ctx); err != nil {
		return r, errors.Join(err, p.Objects.Delete(ctx, r.mark()))
	}
	return r, nil
}

func (p Pair) write(ctx context.Context, epoch meta.Epoch, r record) error {
	if err := p.Metadata.Commit(ctx, epoch, []meta.Op{meta.Put(recordKey, r.encode())}); err != nil {
		return err
	}
	return p.Objects.Put(ctx, r.mark(), nil)
}

type hiddenRecord struct{ meta.Store }

func (h hiddenRecord) List(ctx context.Context, prefix string) ([]meta.Pair, error) {
	pairs, err := h.Store.List(ctx, prefix)
	return slices.DeleteFunc(pairs, func(pair meta.Pair) bool { return pair.Key == recordKey }), err
}

type hiddenMarks struct{ objects.Store }

func (h hiddenMarks) List(ctx context.Context, prefix string) ([]string, error) {
	names, err := h.Store.List(ctx, prefix)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, markPrefix) }), err
}
