// Package bucket makes every S3 client in millrace, so that all of them read the same settings and explain
// failures in the same words. It contacts nothing by itself, and asks a metadata service for credentials only
// when told to. What is stored, and under which keys, is left to the caller.
package bucket

import (
	"cmp"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/millrace-sql/millrace/sql"
)

// KeyVariable is the variable that SQL must be allowed, if it is to use the server's own credentials of any kind.
const KeyVariable = "AWS_ACCESS_KEY_ID"

// Scheme starts the URL of a bucket.
const Scheme = "s3://"

const (
	untrustedHint = "Give access_key and secret_key, or start the server with --allow-env 'AWS_*' to lend SQL its own credentials."
	amazon        = "https://s3.amazonaws.com"
	// A request is tried this often within about two seconds, which rides out throttling but reports an outage soon.
	attempts = 5
	// answerTimeout bounds the wait for a server that has taken a whole request and says nothing.
	answerTimeout = 15 * time.Second
)

// Settings say how to reach a bucket. All are optional.
type Settings struct {
	// Endpoint is http://HOST[:PORT] or https://HOST[:PORT]. The default is AWS_ENDPOINT_URL_S3,
	// then AWS_ENDPOINT_URL, then Amazon's.
	Endpoint string
	// Region defaults to AWS_REGION, then AWS_DEFAULT_REGION. With none, the server is asked.
	Region string
	// AccessKey and SecretKey default to the AWS_* variables, then the AWS credentials file.
	// With none anywhere, requests are anonymous.
	AccessKey, SecretKey string
	// PathStyle puts the bucket in the path, not in the host name. Endpoints other than the large clouds' always do.
	PathStyle bool
	// Role takes credentials from the role of the instance, task or pod instead.
	Role bool
	// Untrusted keeps the server's own credentials from whoever chose the settings. With no key, requests are anonymous.
	Untrusted bool
}

// A Bucket is a place in S3. It is safe for concurrent use, and needs no closing.
type Bucket struct {
	Client *minio.Client
	Name   string
	// Prefix is what follows "s3://NAME/" in the URL, as it was written. It may be empty.
	Prefix string
	// withheld reports that requests are anonymous because of Settings.Untrusted.
	withheld bool
}

// Open returns a client for s3://NAME[/PREFIX]. It makes no request. Errors are *sql.Error.
func Open(location string, settings Settings) (*Bucket, error) {
	rest, isS3 := strings.CutPrefix(location, Scheme)
	name, prefix, _ := strings.Cut(rest, "/")
	// The URL is not repeated in a message, since a mistaken one may hold a password.
	if !isS3 || strings.Contains(name, ":") || s3utils.CheckValidBucketName(name) != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "the S3 URL does not start with a valid bucket name").
			WithHint("Write s3://BUCKET/PREFIX. The endpoint and credentials are set apart from it.")
	}
	client, err := settings.client()
	if err != nil {
		return nil, err
	}
	return &Bucket{Client: client, Name: name, Prefix: prefix, withheld: settings.Untrusted && settings.AccessKey == ""}, nil
}

func (s Settings) client() (*minio.Client, error) {
	badEndpoint := sql.Errorf(sql.InvalidParameterValue, "the S3 endpoint must be http://HOST[:PORT] or https://HOST[:PORT]")
	endpoint, err := url.Parse(cmp.Or(s.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), amazon))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil ||
		strings.Trim(endpoint.Path, "/") != "" {
		return nil, badEndpoint
	}
	options := &minio.Options{
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(s.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: attempts,
	}
	if s.PathStyle {
		options.BucketLookup = minio.BucketLookupPath
	}
	if options.Creds, err = s.credentials(); err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(options.Secure)
	if err != nil {
		return nil, sql.AsError(err)
	}
	transport.ResponseHeaderTimeout = answerTimeout
	options.Transport = transport
	client, err := minio.New(endpoint.Host, options)
	if err != nil {
		return nil, badEndpoint
	}
	return client, nil
}

func (s Settings) credentials() (*credentials.Credentials, error) {
	switch hasKey := s.AccessKey != ""; {
	case hasKey != (s.SecretKey != ""):
		return nil, sql.Errorf(sql.InvalidParameterValue, "an S3 access key and its secret key must be given together")
	case hasKey && s.Role:
		return nil, sql.Errorf(sql.InvalidParameterValue, "S3 credentials come from an access key or from a role, not from both")
	case hasKey:
		return credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), nil
	case s.Untrusted && s.Role:
		return nil, sql.Errorf(sql.InsufficientPrivilege, "permission denied for the server's S3 role").WithHint(untrustedHint)
	case s.Untrusted:
		return credentials.NewStaticV4("", "", ""), nil
	case s.Role:
		return credentials.NewIAM(""), nil
	}
	return credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}), nil
}
