package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/sql"
)

// A Reader is a complete archive. It is a table.Objects that takes no Put, and is safe for concurrent use.
type Reader struct {
	url   string
	kind  Kind
	place objects.Store
	files map[string]string
}

// Open checks the manifest of the archive at url, and decodes its contents.
func Open(ctx context.Context, url string, kind Kind, contents any) (*Reader, error) {
	place, err := openPlace(ctx, url)
	if err != nil {
		return nil, err
	}
	data, err := place.Get(ctx, manifestName)
	if err != nil {
		return nil, err
	}
	r := &Reader{url: url, kind: kind, place: place}
	body, err := r.openManifest(data)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err = json.Unmarshal(body, &m); err == nil {
		err = json.Unmarshal(m.Contents, contents)
	}
	if err != nil {
		return nil, r.Damaged("its manifest cannot be decoded: %v", err)
	}
	r.files = m.Files
	return r, nil
}

func (r *Reader) openManifest(data []byte) (body []byte, _ error) {
	var kind, sum string
	var found int
	line, body, _ := bytes.Cut(data, []byte("\n"))
	_, err := fmt.Sscanf(string(line), "millrace %s %d %s", &kind, &found, &sum)
	switch {
	case err != nil || Kind(kind) != Savepoint && Kind(kind) != Backup:
		return nil, r.Damaged("its manifest does not start as millrace's do")
	case Kind(kind) != r.kind:
		return nil, sql.Errorf(sql.WrongObjectType, "%q holds a %s, not a %s", r.url, kind, r.kind)
	case found != version:
		return nil, sql.Errorf(sql.FeatureNotSupported, "%s %q has format version %d, but this release reads version %d", kind, r.url, found, version)
	case sum != checksum(body):
		return nil, r.Damaged("the checksum of its manifest does not match")
	}
	return body, nil
}

// Names lists the files.
func (r *Reader) Names() []string { return slices.Sorted(maps.Keys(r.files)) }

// Get returns a file that is as it was written.
func (r *Reader) Get(ctx context.Context, name string) ([]byte, error) {
	data, err := r.place.Get(ctx, filePrefix+name)
	switch {
	case err != nil && sql.AsError(err).Code == sql.UndefinedFile:
		return nil, r.Damaged("%v", err)
	case err != nil:
		return nil, err
	case checksum(data) != r.files[name]:
		return nil, r.Damaged("the checksum of file %q does not match", filePrefix+name)
	}
	return data, nil
}

// Put fails, since an archive is never changed.
func (r *Reader) Put(context.Context, string, []byte) error { return errors.ErrUnsupported }

// Damaged returns the error for a fault in the archive.
func (r *Reader) Damaged(format string, args ...any) error {
	return sql.Errorf(sql.DataCorrupted, "%s %q is damaged: %s", r.kind, r.url, fmt.Sprintf(format, args...))
}
