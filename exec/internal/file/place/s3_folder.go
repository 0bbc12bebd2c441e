package place

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
)

func (s s3) key(name string) string { return strings.TrimPrefix(path.Join(s.Prefix, name), "/") }

func (s s3) Create(ctx context.Context, name string, pieces ...[]byte) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	data := bytes.Join(pieces, nil)
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true}
	options.SetMatchETagExcept("*")
	_, err := s.Client.PutObject(ctx, s.Name, s.key(name), bytes.NewReader(data), int64(len(data)), options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
		return ErrExists
	}
	return s.Explain("write", s.key(name), err)
}

func (s s3) Read(ctx context.Context, name string) ([]byte, error) {
	f, err := s.Open(ctx, s.url(s.key(name)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(f, 0, f.(*object).info.Size))
}

func (s s3) Names(ctx context.Context, folder string) (names []string, _ error) {
	err := s.each(ctx, minio.ListObjectsOptions{Prefix: s.key(folder) + "/"}, func(info minio.ObjectInfo) {
		names = append(names, path.Base(info.Key))
	})
	return names, err
}

func (s s3) Move(ctx context.Context, from, to string) error {
	_, err := s.Client.CopyObject(ctx, minio.CopyDestOptions{Bucket: s.Name, Object: s.key(to)}, minio.CopySrcOptions{Bucket: s.Name, Object: s.key(from)})
	if err = s.Explain("write", s.key(to), err); Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Remove(ctx, from)
}

func (s s3) Remove(ctx context.Context, name string) error {
	return s.Explain("remove", s.key(name), s.Client.RemoveObject(ctx, s.Name, s.key(name), minio.RemoveObjectOptions{}))
}
