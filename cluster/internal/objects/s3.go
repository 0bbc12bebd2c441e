package objects

import (
	"bytes"
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/sql"
)

// transferTimeout ends a transfer that has stalled halfway, for callers that would wait for ever.
const transferTimeout = 5 * time.Minute

// An s3 is a Store under one prefix of a bucket. Its keys are a Folder's file names, so either can be copied to the other.
type s3 struct {
	bucket *bucket.Bucket
	// prefix is empty or ends in a slash.
	prefix string
}

func openS3(location string, policy confine.Policy) (Store, error) {
	location, query, _ := strings.Cut(location, "?")
	settings, err := parseSettings(query)
	if err != nil {
		return nil, err
	}
	if settings.Endpoint != "" && !policy.Allows(bucket.KeyVariable) {
		return nil, sql.Errorf(sql.InsufficientPrivilege, "permission denied to take the server's S3 credentials to another endpoint").
			WithHint("Leave out endpoint and set AWS_ENDPOINT_URL for the server, or start it with --allow-env 'AWS_*'.")
	}
	b, err := bucket.Open(location, settings)
	if err != nil {
		return nil, err
	}
	return &s3{bucket: b, prefix: strings.TrimPrefix(strings.Trim(b.Prefix, "/")+"/", "/")}, nil
}

// parseSettings takes no keys, because a location is logged, stored and sent to workers.
func parseSettings(query string) (settings bucket.Settings, _ error) {
	invalid := func(what string) error {
		return sql.Errorf(sql.InvalidParameterValue, "the S3 URL has %s", what).WithHint(
			"It takes endpoint=URL, region=NAME, path_style=true and role=true. Keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return settings, invalid("malformed settings")
	}
	for key := range values {
		switch value := values.Get(key); key {
		case "endpoint":
			settings.Endpoint = value
		case "region":
			settings.Region = value
		case "path_style":
			settings.PathStyle, err = strconv.ParseBool(value)
		case "role":
			settings.Role, err = strconv.ParseBool(value)
		default:
			return settings, invalid("the unknown setting " + strconv.Quote(key))
		}
		if err != nil {
			return settings, invalid("neither true nor false for " + key)
		}
	}
	return settings, nil
}

// Put implements table.Objects.
func (s *s3) Put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	key := s.prefix + fileName(name)
	// One request leaves no parts behind if it fails. The server checks the MD5, so a second hash would add nothing.
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true}
	_, err := s.bucket.Client.PutObject(ctx, s.bucket.Name, key, bytes.NewReader(data), int64(len(data)), options)
	return s.bucket.Explain("write", key, err)
}

// Get implements table.Objects.
func (s *s3) Get(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	key := s.prefix + fileName(name)
	body, info, _, err := minio.Core{Client: s.bucket.Client}.GetObject(ctx, s.bucket.Name, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, s.bucket.Explain("read", key, err)
	}
	defer body.Close()
	data := bytes.NewBuffer(make([]byte, 0, max(info.Size, 0)+bytes.MinRead))
	if _, err := io.Copy(data, body); err != nil {
		return nil, s.bucket.Explain("read", key, err)
	}
	return data.Bytes(), nil
}

// List implements Store. It leaves out keys that are not objects, and all that lie deeper than the prefix.
func (s *s3) List(ctx context.Context, prefix string) ([]string, error) {
	start := s.prefix + strings.TrimSuffix(fileName(prefix), objectSuffix)
	var names []string
	for info := range s.bucket.Client.ListObjectsIter(ctx, s.bucket.Name, minio.ListObjectsOptions{Prefix: start}) {
		if info.Err != nil {
			return nil, s.bucket.Explain("list", start, info.Err)
		}
		if name, ok := objectName(strings.TrimPrefix(info.Key, s.prefix)); ok && strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	// The client ends a listing without a word when its context does.
	if err := ctx.Err(); err != nil {
		return nil, s.bucket.Explain("list", start, err)
	}
	return names, nil
}

// Delete implements Store.
func (s *s3) Delete(ctx context.Context, name string) error {
	key := s.prefix + fileName(name)
	return s.bucket.Explain("delete", key, s.bucket.Client.RemoveObject(ctx, s.bucket.Name, key, minio.RemoveObjectOptions{}))
}
