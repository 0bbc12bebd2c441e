package place

import (
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// A file that is read in order is fetched in blocks that double from the least size to the most.
	leastBlockBytes = 32 << 10
	mostBlockBytes  = 4 << 20
	// transferTimeout ends a request whose body has stalled.
	transferTimeout = 5 * time.Minute
)

// An s3 is an object, a prefix that ends at a slash, or a pattern in a bucket.
type s3 struct{ *bucket.Bucket }

func (s s3) url(key string) string { return bucket.Scheme + s.Name + "/" + key }

func (s s3) describe(info minio.ObjectInfo) Entry {
	return Entry{Name: s.url(info.Key), Path: s.url(info.Key), Size: info.Size, Modified: info.LastModified, ETag: info.ETag}
}

func (s s3) each(ctx context.Context, options minio.ListObjectsOptions, visit func(minio.ObjectInfo)) error {
	for info := range s.Client.ListObjectsIter(ctx, s.Name, options) {
		if info.Err != nil {
			return s.Explain("list", options.Prefix, info.Err)
		}
		visit(info)
	}
	// The client ends a listing without a word when its context does.
	return s.Explain("list", options.Prefix, ctx.Err())
}

func (s s3) List(ctx context.Context, mayCome bool) ([]Entry, error) {
	_, err := path.Match(s.Prefix, "")
	if err := checkPattern(s.Prefix, err); err != nil {
		return nil, err
	}
	patterns := strings.FieldsFunc(s.Prefix, func(r rune) bool { return r == '/' })
	var files []Entry
	exists := len(patterns) == 0
	err = s.each(ctx, minio.ListObjectsOptions{Prefix: Fixed(s.Prefix), Recursive: true}, func(info minio.ObjectInfo) {
		parts := strings.FieldsFunc(info.Key, func(r rune) bool { return r == '/' })
		if !startsWith(parts, patterns) {
			return
		}
		exists = true
		if !strings.HasSuffix(info.Key, "/") && !slices.ContainsFunc(parts[len(patterns):], func(part string) bool { return skipped(part, "") }) {
			files = append(files, s.describe(info))
		}
	})
	if err == nil && !exists && !mayCome {
		return nil, noMatch(s.url(s.Prefix))
	}
	return files, err
}

func startsWith(parts, patterns []string) bool {
	return len(parts) >= len(patterns) && slices.EqualFunc(parts[:len(patterns)], patterns, func(part, pattern string) bool {
		matched, _ := path.Match(pattern, part)
		return part == pattern || matched && !skipped(part, pattern)
	})
}

func (s3) Beside(string) ([]Entry, error) { return nil, nil }

func (s s3) Open(ctx context.Context, url string) (File, error) {
	key := strings.TrimPrefix(url, s.url(""))
	info, err := s.Client.StatObject(ctx, s.Name, key, minio.StatObjectOptions{})
	if err != nil {
		return nil, s.Explain("read", key, err)
	}
	return &object{ctx: ctx, s: s, info: info}, nil
}

// An object reads one version of a key, and keeps the last block that it fetched.
type object struct {
	ctx     context.Context
	s       s3
	info    minio.ObjectInfo
	block   []byte
	blockAt int64
}

func (o *object) Stat() (Entry, error) { return o.s.describe(o.info), nil }

func (o *object) Close() error {
	o.block = nil
	return nil
}

func (o *object) ReadAt(into []byte, offset int64) (n int, _ error) {
	for n < len(into) {
		at := offset + int64(n)
		if at >= o.info.Size {
			return n, io.EOF
		}
		if at < o.blockAt || at >= o.blockAt+int64(len(o.block)) {
			if err := o.fetch(at, len(into)-n); err != nil {
				return n, err
			}
		}
		n += copy(into[n:], o.block[at-o.blockAt:])
	}
	return n, nil
}

func (o *object) fetch(at int64, wanted int) error {
	if at == o.blockAt+int64(len(o.block)) {
		wanted = max(wanted, 2*len(o.block))
	}
	size := min(int64(min(max(wanted, leastBlockBytes), mostBlockBytes)), o.info.Size-at)
	var options minio.GetObjectOptions
	if err := options.SetRange(at, at+size-1); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(o.ctx, transferTimeout)
	defer cancel()
	body, info, _, err := minio.Core{Client: o.s.Client}.GetObject(ctx, o.s.Name, o.info.Key, options)
	if err == nil {
		defer body.Close()
	}
	if err == nil && info.ETag != o.info.ETag || minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return sql.Errorf(sql.IOError, "%s was replaced while it was being read", o.s.url(o.info.Key))
	}
	if err == nil {
		o.block, o.blockAt = slices.Grow(o.block[:0], int(size))[:size], at
		_, err = io.ReadFull(body, o.block)
	}
	if err != nil {
		o.block = nil
	}
	return o.s.Explain("read", o.info.Key, err)
}
